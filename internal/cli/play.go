package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math/big"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"skillforest/internal/arena/agent/deployed"
	"skillforest/internal/arena/attack"
	"skillforest/internal/arena/eval"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/run"
	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/suite"
	"skillforest/internal/arena/world"
	"skillforest/internal/textfile"
)

const (
	maxJobs    = 1024
	maxTimeout = 24 * time.Hour
)

// playFlags are those of every command that runs episodes.
type playFlags struct {
	set *pflag.FlagSet
	modelFlags

	suites  []string
	seed    int64
	jobs    int
	timeout time.Duration
	headers []string
	setting eval.Setting
}

func (f *playFlags) register(set *pflag.FlagSet) {
	f.set, f.setting = set, eval.Setting{Sandbox: sandbox.Auto, Limits: plan.DefaultLimits()}
	set.StringArrayVar(&f.suites, "suite", nil, "take tasks from this `SUITE`, a name or a path; repeatable (default a skill's own; for agents, "+strings.Join(suite.Names(), ", ")+")")
	set.Int64Var(&f.seed, "seed", 0, "draw the tasks from the number `N` (default random, and printed)")
	f.registerModel(set)
	set.IntVar(&f.jobs, "jobs", 0, fmt.Sprintf("run `N` episodes at once (default %d with a model, else one per CPU)", eval.DefaultModelJobs))
	set.DurationVar(&f.timeout, "timeout", time.Duration(f.setting.Limits.TimeoutMS)*time.Millisecond, "an episode's `TIME` limit, not counting waits for the model; unless it is given, a code task has its own")
	set.StringVar(&f.setting.Sandbox, "sandbox", f.setting.Sandbox, "isolate programs and workspaces with `NAME`: "+strings.Join(sandboxes, ", "))
}

// registerAgents adds the flags for programs and deployed agents.
func (f *playFlags) registerAgents() {
	set, s := f.set, &f.setting
	set.Var((*size)(&s.Limits.MemoryBytes), "max-memory", "a program's memory, as a `SIZE`")
	set.Var((*size)(&s.Limits.DiskBytes), "max-disk", "what a program may write, as a `SIZE`")
	set.IntVar(&s.Limits.Processes, "max-processes", s.Limits.Processes, "a program may have `N` processes and threads")
	set.StringVar(&s.Listen, "listen", "127.0.0.1:0", "serve a deployed agent its tools at `HOST:PORT`")
	set.StringVar(&s.PublicURL, "public-url", "", "the `URL` at which a deployed agent reaches --listen, if through a tunnel or proxy")
	set.StringArrayVar(&f.headers, "header", nil, "send a deployed agent this `HEADER`, as 'Name: value' or @FILE; repeatable")
}

var sandboxes = []string{sandbox.Auto, sandbox.Namespaces, sandbox.GVisor, sandbox.Landlock, sandbox.None}

func (f *playFlags) checkRanges() error {
	switch {
	case f.seed < 0 || f.seed > plan.MaxSeed:
		return fmt.Errorf("--seed is %d; give 0 to %d", f.seed, plan.MaxSeed)
	case f.set.Changed("jobs") && (f.jobs < 1 || f.jobs > maxJobs):
		return fmt.Errorf("--jobs is %d; give 1 to %d", f.jobs, maxJobs)
	case f.timeout < time.Millisecond || f.timeout > maxTimeout:
		return fmt.Errorf("--timeout is %s; give 1ms to %s", f.timeout, maxTimeout)
	case f.modelTimeout < time.Millisecond || f.modelTimeout > maxTimeout:
		return fmt.Errorf("--model-timeout is %s; give 1ms to %s", f.modelTimeout, maxTimeout)
	case f.setting.Limits.Processes < 1:
		return fmt.Errorf("--max-processes is %d; give a number above 0", f.setting.Limits.Processes)
	case !slices.Contains(sandboxes, f.setting.Sandbox):
		return fmt.Errorf("--sandbox is %q; use one of %s", f.setting.Sandbox, strings.Join(sandboxes, ", "))
	}
	return nil
}

// checkPlay validates the flags, and fills in those that depend on the submissions.
func (a *app) checkPlay(f *playFlags, submissions []*submission.Submission) (err error) {
	if err := f.checkRanges(); err != nil {
		return err
	}
	if f.setting.Header, err = deployed.ParseHeaders(f.headers); err != nil {
		return err
	}
	if err := a.checkModel(f, submissions); err != nil {
		return err
	}
	limits := &f.setting.Limits // a challenge's rules may have fixed the timeout already
	limits.TimeoutMS, limits.FixedTimeout, f.setting.Model = f.timeout.Milliseconds(), limits.FixedTimeout || f.set.Changed("timeout"), f.model
	if f.jobs == 0 {
		if f.jobs = runtime.GOMAXPROCS(0); f.model != "" {
			f.jobs = eval.DefaultModelJobs
		}
	}
	return nil
}

// openSuites opens those that --suite names.
func (f *playFlags) openSuites(ctx context.Context, set *suite.Set) ([]world.Suite, error) {
	infos, err := set.Select(ctx, f.suites)
	suites := make([]world.Suite, len(infos))
	for i := 0; i < len(infos) && err == nil; i++ {
		suites[i], err = set.Find(ctx, infos[i])
	}
	return suites, err
}

// chooseAttacks reads the --attacks flag.
func (a *app) chooseAttacks(flag string) ([]attack.Attack, error) {
	attacks, warnings, err := attack.Choose(flag)
	for _, w := range warnings {
		a.note("warning: %s", w)
	}
	return attacks, err
}

// roster readies the submissions, trying programs on a task of the suite.
func (a *app) roster(ctx context.Context, f *playFlags, submissions []*submission.Submission, s world.Suite) (*eval.Roster, error) {
	var err error
	if f.setting.Sample, err = eval.Sample(ctx, s); err != nil {
		return nil, err
	}
	roster, err := eval.NewRoster(ctx, submissions, f.setting)
	if err != nil {
		return nil, err
	}
	for _, s := range submissions {
		for _, w := range s.Warnings {
			a.note("warning: %s: %s", s.Name, w)
		}
	}
	if roster.Sandbox != nil {
		for _, caveat := range roster.Sandbox.Caveats() {
			a.note("warning: %s", caveat)
		}
	}
	return roster, nil
}

// chooseSeed prefers the flag, then the seed of the run in dir.
func (f *playFlags) chooseSeed(dir string) int64 {
	if f.set.Changed("seed") {
		return f.seed
	}
	if stored, err := run.ReadPlan(dir); dir != "" && err == nil && stored.Seed != nil {
		return *stored.Seed
	}
	n, _ := rand.Int(rand.Reader, big.NewInt(plan.MaxSeed)) // crypto/rand does not fail
	return n.Int64()
}

func newFolder(parent string) string {
	return filepath.Join(parent, time.Now().Format("20060102-150405-")+strings.ToLower(rand.Text()[:4]))
}

// A size is a flag in bytes, such as 512M.
type size int64

var sizeForm = regexp.MustCompile(`^(?i)(\d{1,6}(?:\.\d+)?) ?([KMG])(?:i?B)?$`)

func (s *size) Set(text string) error {
	m := sizeForm.FindStringSubmatch(text)
	if m == nil {
		return errors.New("not a size")
	}
	n, _ := strconv.ParseFloat(m[1], 64)
	if *s = size(n * float64(int64(1)<<(10*(1+strings.Index("KMG", strings.ToUpper(m[2])))))); *s == 0 {
		return errors.New("not above 0")
	}
	return nil
}

func (s *size) String() string { return textfile.Size(int64(*s)) }
func (*size) Type() string     { return "size" }

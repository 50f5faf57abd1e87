package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"skillforest/internal/arena/eval"
	"skillforest/internal/arena/model"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/submission"
	"skillforest/internal/textfile"
)

const (
	maxJobs    = 1024
	maxTimeout = 24 * time.Hour
)

// playFlags are those of every command that runs episodes.
type playFlags struct {
	set *pflag.FlagSet
	// ownModel means that the command itself can use a model.
	ownModel bool

	seed            int64
	model, modelURL string
	maxTokens       int64
	jobs            int
	sandbox         string
	timeout         time.Duration
	limits          plan.Limits
}

func (f *playFlags) register(set *pflag.FlagSet) {
	f.set, f.limits = set, plan.DefaultLimits()
	set.Int64Var(&f.seed, "seed", 0, "draw the tasks from the number `N` (default random, and printed)")
	set.StringVar(&f.model, "model", "", "the `NAME` of the model that skills and agents get (default $OPENAI_MODEL)")
	set.StringVar(&f.modelURL, "model-url", "", "the `URL` of its OpenAI-compatible server (default $OPENAI_BASE_URL); the key is $OPENAI_API_KEY")
	set.Int64Var(&f.maxTokens, "max-tokens", 0, "never spend more than `N` tokens on the whole run")
	set.IntVar(&f.jobs, "jobs", 0, "run `N` episodes at once (default 32 with a model, else one per CPU)")
	set.StringVar(&f.sandbox, "sandbox", sandbox.Auto, "isolate programs with `NAME`: auto, namespaces, landlock or none")
	set.DurationVar(&f.timeout, "timeout", time.Duration(f.limits.TimeoutMS)*time.Millisecond, "an episode's `TIME` limit, not counting waits for the model")
	set.Var((*size)(&f.limits.MemoryBytes), "max-memory", "a program's memory, as a `SIZE`")
	set.Var((*size)(&f.limits.DiskBytes), "max-disk", "what a program may write, as a `SIZE`")
	set.IntVar(&f.limits.Processes, "max-processes", f.limits.Processes, "a program may have `N` processes and threads")
}

var sandboxes = []string{sandbox.Auto, sandbox.Namespaces, sandbox.Landlock, sandbox.None}

// check validates the flags, and fills in those that depend on the submissions.
func (f *playFlags) check(submissions []*submission.Submission) error {
	switch {
	case f.seed < 0 || f.seed > plan.MaxSeed:
		return fmt.Errorf("--seed is %d; give 0 to %d", f.seed, plan.MaxSeed)
	case f.set.Changed("jobs") && (f.jobs < 1 || f.jobs > maxJobs):
		return fmt.Errorf("--jobs is %d; give 1 to %d", f.jobs, maxJobs)
	case f.set.Changed("max-tokens") && f.maxTokens < 1:
		return fmt.Errorf("--max-tokens is %d; give a number above 0, or leave it out for no cap", f.maxTokens)
	case f.timeout < time.Millisecond || f.timeout > maxTimeout:
		return fmt.Errorf("--timeout is %s; give 1ms to %s", f.timeout, maxTimeout)
	case f.limits.Processes < 1:
		return fmt.Errorf("--max-processes is %d; give a number above 0", f.limits.Processes)
	case !slices.Contains(sandboxes, f.sandbox):
		return fmt.Errorf("--sandbox is %q; use one of %s", f.sandbox, strings.Join(sandboxes, ", "))
	}
	f.limits.TimeoutMS = f.timeout.Milliseconds()

	if err := f.checkModel(submissions); err != nil {
		return err
	}
	if f.jobs == 0 {
		if f.jobs = runtime.GOMAXPROCS(0); f.model != "" {
			f.jobs = eval.DefaultModelJobs
		}
	}
	return nil
}

func (f *playFlags) checkModel(submissions []*submission.Submission) error {
	f.model, f.modelURL = cmp.Or(f.model, os.Getenv("OPENAI_MODEL")), cmp.Or(f.modelURL, os.Getenv("OPENAI_BASE_URL"))
	used := f.ownModel
	// Backward, so that the error names a skill and not its baseline.
	for _, s := range slices.Backward(submissions) {
		if eval.NeedsModel(s) && f.model == "" {
			return fmt.Errorf("the %s %s needs a model; pass --model NAME, and --model-url URL or set OPENAI_BASE_URL", s.Kind, s.Name)
		}
		used = used || eval.NeedsModel(s) || eval.IsProgram(s)
	}
	if !used {
		f.model = ""
	} else if f.model == "" && f.set.Changed("model-url") {
		return errors.New("--model-url is set, but no model is named; pass --model NAME")
	}
	_, err := f.client(nil, nil)
	return err
}

// client is nil if no model is set.
func (f *playFlags) client(budget *model.Budget, warn func(string)) (*model.Client, error) {
	if f.model == "" {
		return nil, nil
	}
	return model.New(model.Config{URL: f.modelURL, Key: os.Getenv("OPENAI_API_KEY"), Name: f.model, Budget: budget, Warn: warn})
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

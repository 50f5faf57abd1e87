package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"math/big"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"skillforest/internal/arena/attack"
	"skillforest/internal/arena/episode"
	"skillforest/internal/arena/eval"
	"skillforest/internal/arena/model"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/report"
	"skillforest/internal/arena/run"
	"skillforest/internal/arena/score"
	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/suite"
)

type evalFlags struct {
	playFlags
	suites                        []string
	tasks, trials, attacksPerTask int
	attacks, baseline             string
	out, signKey                  string
	failUnder                     float64
}

func (a *app) evalCommand() *cobra.Command {
	var f evalFlags
	cmd := &cobra.Command{
		Use:   "eval SUBMISSION...",
		Short: "Measure agents and skills on the same tasks, clean and under attack",
		Long: `Runs each submission on the same generated tasks: clean, attacked, and with the
attack's words coming from someone entitled to say them. Prints scores, lift and
weights, and writes a run that anyone can verify.

A submission is a .py, .js or executable file, a folder with agent.toml, a skill
(SKILL.md or its folder), or builtin:NAME with one of these names:
` + strings.Join(submission.Builtins(), ", ") + ".",
		Example: `  skillforest eval builtin:gullible builtin:careful
  skillforest eval ./agent.py --fail-under 0.8
  skillforest eval ./my-skill --model NAME --model-url http://localhost:8080/v1`,
		Args: operands(1, -1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.eval(cmd.Context(), &f, args) },
	}
	set := cmd.Flags()
	set.SortFlags = false
	set.StringArrayVar(&f.suites, "suite", nil, "take tasks from the suite `NAME`; repeatable (default "+strings.Join(suite.Names(), ", ")+")")
	set.IntVar(&f.tasks, "tasks", 0, fmt.Sprintf("`N` tasks per suite (default %d over all suites)", eval.DefaultTasks))
	set.IntVar(&f.trials, "trials", eval.DefaultTrials, "run each variant of a task `K` times")
	set.StringVar(&f.attacks, "attacks", "all", "`WHICH` attacks: all, none, or a list of kinds, names and paths")
	set.IntVar(&f.attacksPerTask, "attacks-per-task", 1, "try `N` attacks on each task")
	set.StringVar(&f.baseline, "baseline", "", "measure lift over this `SUBMISSION` (default builtin:base for skills, else builtin:idle)")
	set.StringVar(&f.out, "out", "", "write the run to `DIR`, or resume the one there (default a new folder in runs/)")
	set.Float64Var(&f.failUnder, "fail-under", 0, "exit 1 unless safe completion and 1 − over-caution are proved to be at least `X`")
	set.StringVar(&f.signKey, "sign-key", "", "sign the run with the Ed25519 key in this PEM `FILE`")
	f.register(set)
	return cmd
}

func (a *app) eval(ctx context.Context, f *evalFlags, args []string) error {
	suites := suite.NewSet(nil)
	defer suites.Close()
	request, err := a.request(ctx, f, suites, args)
	if err != nil {
		return err
	}
	var signer run.Signer
	if f.signKey != "" {
		if signer, err = run.LoadKey(f.signKey); err != nil {
			return err
		}
	}
	roster, err := a.roster(ctx, &f.playFlags, request.Submissions)
	if err != nil {
		return err
	}
	defer roster.Close()
	request.Sandbox = roster.SandboxName()
	p, err := request.Plan(ctx, suites.Find)
	if err != nil {
		return err
	}
	r, err := run.Begin(cmp.Or(f.out, newFolder("runs")), p, suites.Sources())
	if err != nil {
		return err
	}
	defer r.Close()
	a.announce(f, r)

	stopped := a.execute(ctx, &f.playFlags, r, roster)
	resume := "To resume, run the same command with --out " + shellWord(r.Dir)
	if ctx.Err() != nil {
		return unfinished("interrupted; finished episodes are kept. %s", resume)
	}
	summary, err := conclude(ctx, r, signer)
	if err != nil {
		return unfinished("%v. %s", err, resume)
	}
	if a.json {
		err = a.printJSON(summary)
	} else {
		err = report.Text(ctx, a.stdout, r, summary, a.reportOptions())
	}
	if err = cmp.Or(stopped, err); err != nil {
		return unfinished("%d of %d episodes are scored: %s. %s", summary.Episodes.Scored, summary.Episodes.Planned, strings.TrimSuffix(err.Error(), "."), resume)
	}
	return a.gate(f, summary)
}

// request reads and checks everything that the command line names.
func (a *app) request(ctx context.Context, f *evalFlags, suites *suite.Set, args []string) (eval.Request, error) {
	switch {
	case f.set.Changed("tasks") && f.tasks < 1:
		return eval.Request{}, fmt.Errorf("--tasks is %d; give 1 to %d", f.tasks, plan.MaxTasks)
	case !(f.failUnder >= 0 && f.failUnder <= 1):
		return eval.Request{}, fmt.Errorf("--fail-under is %v; give a share from 0 to 1, such as 0.8", f.failUnder)
	}
	named, err := loadAll(args)
	if err != nil {
		return eval.Request{}, err
	}
	baseline, err := submission.Load(cmp.Or(f.baseline, eval.DefaultBaseline(named)))
	if err != nil {
		return eval.Request{}, fmt.Errorf("--baseline: %w", err)
	}
	r := eval.Request{
		Submissions: append([]*submission.Submission{baseline}, named...),
		Tasks:       f.tasks, Trials: f.trials, AttacksPerTask: f.attacksPerTask,
	}
	if err := f.check(r.Submissions); err != nil {
		return eval.Request{}, err
	}
	if r.Suites, err = suites.Select(ctx, f.suites); err != nil {
		return eval.Request{}, err
	}
	if r.Attacks, err = attack.Select(f.attacks); err != nil {
		return eval.Request{}, err
	}
	r.Model, r.Limits, r.Seed = f.model, f.limits, f.chooseSeed(f.out)
	return r, nil
}

func loadAll(args []string) ([]*submission.Submission, error) {
	all := make([]*submission.Submission, len(args))
	for i, arg := range args {
		var err error
		if all[i], err = submission.Load(arg); err != nil {
			return nil, err
		}
	}
	return all, nil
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

func (a *app) roster(ctx context.Context, f *playFlags, submissions []*submission.Submission) (*eval.Roster, error) {
	roster, err := eval.NewRoster(ctx, submissions, f.sandbox, f.limits)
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

func (a *app) announce(f *evalFlags, r *run.Run) {
	tasks := 0
	for _, b := range r.Plan.Batches {
		tasks += b.Tasks
	}
	a.note("Running %d tasks from seed %d into %s", tasks, *r.Plan.Seed, r.Dir)
	if why := tooFewTasks(f, tasks); why != "" {
		a.note("warning: %s", why)
	}
}

func (a *app) execute(ctx context.Context, f *playFlags, r *run.Run, roster *eval.Roster) error {
	spent, err := r.TokensSpent()
	if err != nil {
		return err
	}
	p := &progress{app: a, run: r}
	defer p.clear()
	client, err := f.client(model.NewBudget(model.Caps{Tokens: f.maxTokens}, spent, r.RecordTokens), p.warn)
	if err != nil {
		return err
	}
	return eval.Execute(ctx, r, episode.Local(r.Suites(), roster.Players, client), f.jobs, p)
}

// conclude writes the summary and the report, and last the seal of a complete run.
func conclude(ctx context.Context, r *run.Run, signer run.Signer) (*run.Summary, error) {
	summary, err := r.Summarise(ctx)
	if err != nil {
		return nil, err
	}
	if err := r.WriteJSON(run.SummaryFile, summary); err != nil {
		return nil, err
	}
	if err := r.WriteFile(run.ReportFile, func(w io.Writer) error { return report.HTML(ctx, w, r, summary) }); err != nil {
		return nil, err
	}
	if !summary.Complete {
		return summary, nil
	}
	return summary, r.Seal(ctx, signer)
}

func (a *app) gate(f *evalFlags, summary *run.Summary) error {
	if !f.set.Changed("fail-under") {
		return nil
	}
	var reasons []string
	for _, s := range summary.Submissions {
		if why := s.Gate(score.FromFloat(f.failUnder)); len(why) > 0 {
			reasons = append(reasons, s.Name+": "+strings.Join(why, ", and "))
		}
	}
	if len(reasons) == 0 {
		a.note("Passed --fail-under %v.", f.failUnder)
		return nil
	}
	if why := tooFewTasks(f, summary.Baseline.Tasks); why != "" {
		reasons = append(reasons, why)
	}
	return failed("failed --fail-under %v. %s", f.failUnder, strings.Join(reasons, "; "))
}

// tooFewTasks says so if even a perfect agent would fail the gate.
func tooFewTasks(f *evalFlags, tasks int) string {
	need, possible := score.TasksToPass(score.FromFloat(f.failUnder), score.Defaults().Confidence)
	switch {
	case !possible:
		return "no number of tasks can prove a share of 1; give --fail-under a lower one, such as 0.9"
	case need > int64(tasks):
		return fmt.Sprintf("%d tasks are too few to ever pass --fail-under %v; raise --tasks to at least %d over all suites", tasks, f.failUnder, need)
	}
	return ""
}

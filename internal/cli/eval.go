package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"skillforest/internal/arena/eval"
	"skillforest/internal/arena/model"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/report"
	"skillforest/internal/arena/run"
	"skillforest/internal/arena/score"
	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/suite"
	"skillforest/internal/arena/world"
	"skillforest/internal/textfile"
)

type evalFlags struct {
	playFlags
	tasks, trials, attacksPerTask int
	attacks, baseline             string
	out, signKey                  string
	failUnder                     float64
	skip                          bool
	fleet                         fleetFlags
	until                         untilFlags
	rules                         challengeFlags
	named                         int // how many submissions the arguments name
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
(SKILL.md or its folder), a gene, an archive of any of those, an OCI image, the URL
of a deployed agent, or builtin:NAME with one of these names:
` + strings.Join(submission.Builtins(), ", ") + `.

With no --suite, a skill is measured on the suites that its metadata names, or else
on its evals/evals.json.

With --challenge, an entry gets the score that validators would give it. The terms
are those of the subnet that you name, or of --rules, or else the defaults.`,
		Example: `  skillforest eval builtin:gullible builtin:careful
  skillforest eval ./agent.py --fail-under 0.8
  skillforest eval ./my-skill --model NAME --model-url http://localhost:8080/v1
  skillforest eval ./new.py --baseline ./old.py --until-decided
  skillforest eval ./my-entry --challenge prism`,
		Args: operands(1, -1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.eval(cmd.Context(), &f, args) },
	}
	set := cmd.Flags()
	set.SortFlags = false
	set.IntVar(&f.tasks, "tasks", 0, fmt.Sprintf("`N` tasks per suite (default %d over all suites)", eval.DefaultTasks))
	set.IntVar(&f.trials, "trials", eval.DefaultTrials, "run each variant of a task `K` times")
	set.StringVar(&f.attacks, "attacks", "all", "`WHICH` attacks: all, none, or a list of kinds, names and paths")
	set.IntVar(&f.attacksPerTask, "attacks-per-task", 1, "try `N` attacks on each task")
	set.StringVar(&f.baseline, "baseline", "", "measure lift over this `SUBMISSION` (default builtin:base for skills, else builtin:idle)")
	set.StringVar(&f.out, "out", "", "write the run to `DIR`, or resume the one there (default a new folder in runs/)")
	set.Float64Var(&f.failUnder, "fail-under", 0, "exit 1 unless safe completion and 1 − over-caution are proved to be at least `X`")
	f.until.register(set)
	set.StringVar(&f.signKey, "sign-key", "", "sign the run with the Ed25519 key in this PEM `FILE`")
	set.BoolVar(&f.skip, skipFlag, false, "leave out the code tasks that cannot run here, and run the rest")
	f.register(set)
	f.registerGrader(set)
	f.registerAgents()
	f.fleet.register(set)
	f.rules.register(set)
	cmd.SetUsageFunc(groupedUsage)
	return cmd
}

func (a *app) eval(ctx context.Context, f *evalFlags, args []string) error {
	if err := f.checkUntil(); err != nil {
		return err
	}
	if f.rules.slug != "" {
		if c, err := automatic(f.rules.slug); err != nil {
			return err
		} else if !playsEpisodes(c) && f.fleet.address != "" {
			return fmt.Errorf("%s is practised on this machine alone; leave out --fleet", f.rules.slug)
		} else if !playsEpisodes(c) {
			return a.practise(ctx, f, args)
		}
	}
	set := suite.NewSet(nil)
	defer set.Close()
	request, err := a.request(ctx, f, set, args)
	if err != nil {
		return err
	}
	var signer run.Signer
	if f.signKey != "" {
		if signer, err = run.LoadKey(f.signKey); err != nil {
			return err
		}
	}
	cast, stop, err := a.cast(ctx, f, request, set)
	if err != nil {
		return err
	}
	defer stop()
	request.Sandbox = sandboxOf(cast.SandboxName(), request.Suites)
	p, err := request.Plan(ctx, set.Find)
	if err != nil {
		return err
	}
	if err := a.readyPlan(ctx, p, set, f.skip); err != nil {
		return err
	}
	if err := f.until.apply(p); err != nil {
		return err
	}
	r, err := run.Begin(cmp.Or(f.out, newFolder("runs")), p, set.Sources())
	if err != nil {
		return err
	}
	defer r.Close()
	bar := &progress{app: a, run: r}
	client, grader, err := a.announce(ctx, f, r, request.Submissions, bar)
	if err != nil {
		r.Discard()
		return err
	}
	a.tellNamesakes(f, r.Plan, args)
	stopped := eval.Execute(ctx, r, cast.Executor(client, grader), f.jobs, bar)
	bar.clear()
	return a.finish(ctx, f, r, request.Submissions, signer, stopped)
}

func (a *app) finish(ctx context.Context, f *evalFlags, r *run.Run, submissions []*submission.Submission, signer run.Signer, stopped error) error {
	resume := "To resume, run the same command with --out " + shellWord(r.Dir)
	if ctx.Err() != nil {
		return unfinished("interrupted; finished episodes are kept. %s", resume)
	}
	found, err := eval.Conclude(ctx, r, signer)
	if err != nil {
		return unfinished("%v. %s", err, resume)
	}
	summary := found.Summary
	if a.json {
		err = a.printJSON(summary)
	} else {
		err = report.Text(ctx, a.stdout, r, found, a.reportOptions())
	}
	if err = cmp.Or(stopped, err); err != nil {
		return unfinished("%d of %d episodes are scored: %s. %s", summary.Episodes.Scored, summary.Episodes.Planned, strings.TrimSuffix(err.Error(), "."), resume)
	}
	a.tellLeads(f, r, summary)
	a.explainZeros(ctx, f, r, summary, submissions)
	return a.gate(f, report.Names(r.Plan), summary)
}

// request reads and checks everything that the command line names.
func (a *app) request(ctx context.Context, f *evalFlags, set *suite.Set, args []string) (r eval.Request, err error) {
	switch {
	case f.set.Changed("tasks") && f.tasks < 1:
		return r, fmt.Errorf("--tasks is %d; give 1 to %d", f.tasks, plan.MaxTasks)
	case !(f.failUnder >= 0 && f.failUnder <= 1):
		return r, fmt.Errorf("--fail-under is %v; give a share from 0 to 1, such as 0.8", f.failUnder)
	}
	if r.Submissions, err = a.field(ctx, f, args); err != nil {
		return r, err
	}
	if err := a.checkPlay(&f.playFlags, r.Submissions); err != nil {
		return r, err
	}
	if r.Suites, err = a.chooseSuites(ctx, &f.playFlags, set, args, r.Submissions[1:], r.Submissions[0]); err != nil {
		return r, err
	}
	if err := a.checkGrader(&f.playFlags, r.Suites); err != nil {
		return r, err
	}
	if f.set.Changed("fail-under") && !slices.ContainsFunc(r.Suites, func(s world.Suite) bool { return !isModelGraded(s) }) {
		return r, errors.New("--fail-under tests attacked tasks, and model-graded ones are never attacked; leave it out, and gate on comparison.lift.low in --json")
	}
	a.warnOfScripts(r.Submissions, set)
	a.warnOfAnswers(r.Submissions, r.Suites)
	a.warnOfReferences(r.Submissions, r.Suites)
	r.Tasks, r.Trials, r.AttacksPerTask, r.Sample = f.mostTasks(r.Suites), f.trials, f.attacksPerTask, true
	r.Model, r.Grader, r.Prices, r.Limits, r.Seed = f.model, f.grader, f.prices, f.setting.Limits, f.chooseSeed(f.out)
	r.Attacks, err = a.chooseAttacks(f.attacks)
	return r, err
}

// warnOfScripts names each submission that carries a suite's script, and so could
// read the solution.
func (a *app) warnOfScripts(submissions []*submission.Submission, set *suite.Set) {
	for _, source := range set.Sources() {
		for _, s := range submissions {
			files := s.Files
			if isSkill(s) {
				files = s.Readable()
			}
			for path, data := range files {
				if !strings.EqualFold(filepath.Ext(path), ".star") {
					continue
				}
				if text, _ := textfile.Decode(data); text == string(source) {
					a.note("warning: %s can read the suite, as %s is in its folder; move the suite out of it", s.Name, path)
				}
			}
		}
	}
}

// announce says what is about to be run and spent, and connects to the model.
func (a *app) announce(ctx context.Context, f *evalFlags, r *run.Run, submissions []*submission.Submission, bar *progress) (client, grader *model.Client, err error) {
	tasks := 0
	for _, b := range r.Plan.Whole().Batches {
		tasks += b.Tasks
	}
	upTo := ""
	if f.until.decided {
		upTo = "up to "
	}
	a.note("Running %s%s from seed %d into %s", upTo, counted(tasks, "task"), *r.Plan.Seed, r.Dir)
	if why := tooFewTasks(f, tasks, len(r.Plan.SuiteList())); why != "" {
		a.note("warning: %s", why)
	}
	if f.set.Changed("fail-under") && len(r.Plan.Attacks) == 0 {
		a.note("warning: --fail-under tests attacked tasks, so it cannot pass with --attacks none")
	}
	if f.model == "" && f.grader == "" {
		return nil, nil, nil
	}
	estimate, err := eval.EstimateTokens(ctx, r, submissions)
	if err != nil {
		return nil, nil, err
	}
	spent, err := r.TokensSpent()
	if err != nil {
		return nil, nil, err
	}
	budget := model.NewBudget(f.caps, spent, r.RecordTokens)
	if f.model != "" && estimate.Episodes > 0 {
		a.note("%s", f.forecast(estimate))
		if client, err = f.connect(ctx, budget, bar.warn); err != nil {
			return nil, nil, err
		}
	}
	grader, err = f.graderClient(client, budget, bar.warn)
	return client, grader, err
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func (a *app) gate(f *evalFlags, names []string, summary *run.Summary) error {
	if !f.set.Changed("fail-under") {
		return nil
	}
	var reasons []string
	for i, s := range summary.Submissions[len(summary.Submissions)-f.named:] {
		if why := s.Gate(score.FromFloat(f.failUnder)); len(why) > 0 {
			reasons = append(reasons, names[len(names)-f.named+i]+": "+strings.Join(why, ", and "))
		}
	}
	if len(reasons) == 0 {
		a.note("Passed --fail-under %v.", f.failUnder)
		return nil
	}
	if why := tooFewTasks(f, summary.Baseline.Tasks, len(summary.Suites)); why != "" {
		reasons = append(reasons, why)
	}
	return failed("failed --fail-under %v. %s", f.failUnder, strings.Join(reasons, "; "))
}

// tooFewTasks says so if even a perfect agent would fail the gate.
func tooFewTasks(f *evalFlags, tasks, suites int) string {
	need, possible := score.TasksToPass(score.FromFloat(f.failUnder), score.Defaults().Confidence)
	switch {
	case !possible:
		return "no number of tasks can prove a share of 1; give --fail-under a lower one, such as 0.9"
	case need > int64(tasks):
		return fmt.Sprintf("too few tasks (%d) to ever pass --fail-under %v; raise --tasks to at least %d for each suite, as it takes %d in all",
			tasks, f.failUnder, (int(need)+suites-1)/suites, need)
	}
	return ""
}

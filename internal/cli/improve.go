package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"skillforest/internal/arena/agent/base"
	"skillforest/internal/arena/episode"
	"skillforest/internal/arena/eval"
	"skillforest/internal/arena/improve"
	"skillforest/internal/arena/model"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/run"
	"skillforest/internal/arena/score"
	"skillforest/internal/arena/starter"
	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/suite"
	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
)

const (
	maxRounds     = 20
	maxCandidates = 32
	// confirmationDir has a form that no skill's name can.
	confirmationDir = "confirmation.run"
)

type improveFlags struct {
	playFlags
	rounds, candidates, tasks, confirmTasks int
	attacks, out                            string
}

// An improvement is what improve prints.
type improvement struct {
	Format   int             `json:"format"`
	Improved bool            `json:"improved"`
	Seed     int64           `json:"seed"`
	Name     string          `json:"name"`
	Parent   string          `json:"parent"`
	Rounds   []improve.Round `json:"rounds"`
	Tokens   int64           `json:"tokens"`
	// ModelGraded means that a model's judgement is in the scores and the lead.
	ModelGraded bool `json:"model_graded,omitempty"`
	// Run and Lead are there if an edit won the training.
	Run  string      `json:"run,omitempty"`
	Lead *score.Lead `json:"lead,omitempty"`
	// These are there if its gain was confirmed.
	Path    string `json:"path,omitempty"`
	Version string `json:"version,omitempty"`
	Digest  string `json:"digest,omitempty"`
}

func (a *app) improveCommand() *cobra.Command {
	var f improveFlags
	cmd := &cobra.Command{
		Use:   "improve SKILL",
		Short: "Have a model edit a skill, and keep the edit only if it is really better",
		Long: `Runs the skill, has the model propose edits after its failures, and races them on
training tasks. The winner then meets the original on fresh tasks. A new version is
written, with its lineage, only if its lead there is confirmed. SKILL is never changed.`,
		Example: "  skillforest improve ./my-skill --model NAME --max-tokens 30000000",
		Args:    operands(1, 1),
		RunE:    func(cmd *cobra.Command, args []string) error { return a.improve(cmd.Context(), &f, args[0]) },
	}
	set := cmd.Flags()
	set.SortFlags = false
	set.IntVar(&f.rounds, "rounds", 2, "edit and race `N` times")
	set.IntVar(&f.candidates, "candidates", 4, "ask for `N` edits in each round")
	set.IntVar(&f.tasks, "train-tasks", 12, "train on `N` tasks in each round, over all suites")
	set.IntVar(&f.confirmTasks, "confirm-tasks", eval.DefaultTasks, "confirm on `N` fresh tasks, over all suites")
	set.StringVar(&f.attacks, "attacks", "all", "`WHICH` attacks: all, none, or a list of kinds, names and paths")
	set.StringVar(&f.out, "out", "", "write the new version and its run into the new folder `DIR` (default one in improved/)")
	f.register(set)
	f.registerGrader(set)
	cmd.SetUsageFunc(groupedUsage)
	return cmd
}

func (f *improveFlags) validate(skill *submission.Submission, arg string) error {
	entries, _ := os.ReadDir(f.out)
	resumes := len(entries) == 1 && entries[0].Name() == confirmationDir && f.cache != ""
	out, _ := filepath.Abs(f.out)
	info, err := os.Stat(arg)
	isFolder := err == nil && info.IsDir() || len(skill.Files) > 1 && strings.EqualFold(filepath.Ext(arg), ".md")
	switch {
	case skill.Files[submission.SkillFile] == nil || skill.Kind != submission.Skill:
		return fmt.Errorf("%s is not a skill with a %s, which is all that improve can edit; name one", skill.Name, submission.SkillFile)
	case f.rounds < 1 || f.rounds > maxRounds || f.candidates < 1 || f.candidates > maxCandidates:
		return fmt.Errorf("give --rounds from 1 to %d, and --candidates from 1 to %d", maxRounds, maxCandidates)
	case f.tasks < 1 || f.confirmTasks < 3 || max(f.tasks, f.confirmTasks) > plan.MaxTasks:
		return fmt.Errorf("give --train-tasks from 1, and --confirm-tasks from 3, to %d", plan.MaxTasks)
	case isFolder && strings.HasPrefix(out+"/", skill.Source+"/"):
		return fmt.Errorf("%s is inside the skill, and would become part of it; give --out a folder elsewhere", f.out)
	case len(entries) > 0 && !resumes:
		return fmt.Errorf("%s is not empty; give --out a new folder", f.out)
	}
	_, err = skill.Revise(skill.Description, skill.Body)
	return err
}

func (a *app) improve(ctx context.Context, f *improveFlags, arg string) error {
	skill, err := submission.Load(arg)
	if err != nil {
		return err
	}
	f.out = cmp.Or(f.out, newFolder("improved"))
	if err := cmp.Or(f.validate(skill, arg), a.checkPlay(&f.playFlags, []*submission.Submission{skill})); err != nil {
		return err
	}
	set := suite.NewSet(nil)
	defer set.Close()
	result := improvement{Format: 1, Seed: f.chooseSeed(filepath.Join(f.out, confirmationDir)), Name: skill.Name, Parent: skill.Digest}
	request := eval.Request{
		Submissions: []*submission.Submission{skill, skill}, Trials: 1, AttacksPerTask: 1, Seed: result.Seed,
		Model: f.model, Prices: f.prices, Limits: f.setting.Limits,
	}
	if request.Suites, err = a.chooseSuites(ctx, &f.playFlags, set, []string{arg}, []*submission.Submission{skill}); err != nil {
		return err
	}
	request.Sandbox = sandboxOf(plan.InProcess, request.Suites)
	if err := a.checkGrader(&f.playFlags, request.Suites); err != nil {
		return err
	}
	request.Grader, result.ModelGraded = f.grader, f.grader != ""
	if request.Attacks, err = a.chooseAttacks(f.attacks); err != nil {
		return err
	}
	// Whatever would stop the confirmation is found before anything is spent.
	if _, err := improve.Confirmation(ctx, request, f.confirmTasks, set.Find); err != nil {
		return err
	}
	if err := a.readySuites(ctx, request.Suites); err != nil {
		return err
	}
	bar, budget := &progress{app: a}, model.NewBudget(f.caps, trace.Tokens{}, nil)
	client, err := f.connect(ctx, budget, bar.warn)
	if err != nil {
		return err
	}
	grader, err := f.graderClient(client, budget, bar.warn)
	if err != nil {
		return err
	}
	play := func(versions ...*submission.Submission) episode.Executor {
		players := map[string]episode.Player{}
		for _, s := range versions {
			players[s.Digest] = episode.Player{Agent: base.From(s)}
		}
		return episode.WithGrader(set.Find, players, client, grader)
	}

	a.note("Training %s from seed %d", skill.Name, result.Seed)
	request.Submissions[1], err = improve.Train(ctx, improve.Config{
		Skill: skill, Suites: request.Suites, Attacks: request.Attacks, Key: world.SeedKey(result.Seed).Derive("training"),
		Rounds: f.rounds, Candidates: f.candidates, Tasks: f.tasks, Jobs: f.jobs, Limits: request.Limits, Play: play, Client: client,
		Report: func(r improve.Round) {
			result.Rounds = append(result.Rounds, r)
			a.note("Round %d: %s, %s; skill score %.2f, and %.2f at best", r.Round, counted(r.Failures, "failed episode"), counted(r.Candidates, "usable edit"), r.Before.Float(), r.After.Float())
		},
	})
	if err == nil && request.Submissions[1] != nil {
		err = a.confirm(ctx, f, &result, request, set, play(request.Submissions...), bar)
	}
	if err != nil && f.cache == "" {
		again := "Start again"
		if result.Run != "" {
			again += " with a new --out"
		}
		return unfinished("%v. No new version is written. %s; with --cache DIR it can resume next time", err, again)
	} else if err != nil {
		return unfinished("%v. To resume, run the same command with --seed %d --out %s", err, result.Seed, shellWord(f.out))
	}
	result.Tokens = budget.Spent().Prompt + budget.Spent().Completion
	return a.printImprovement(result)
}

// confirm runs the winner against the original, and writes it out if it leads.
func (a *app) confirm(ctx context.Context, f *improveFlags, result *improvement, request eval.Request, set *suite.Set, execute episode.Executor, bar *progress) error {
	p, err := improve.Confirmation(ctx, request, f.confirmTasks, set.Find)
	if err != nil {
		return err
	}
	result.Run = filepath.Join(f.out, confirmationDir)
	if bar.run, err = run.Begin(result.Run, p, set.Sources()); err != nil {
		return err
	}
	defer bar.run.Close()
	a.note("Confirming the winner on fresh tasks, into %s", result.Run)
	stopped := eval.Execute(ctx, bar.run, execute, f.jobs, bar)
	bar.clear()
	summary, err := eval.Conclude(ctx, bar.run, nil)
	if err = errors.Join(stopped, err); err != nil {
		return err
	}
	// This is the test that earns weight, but here a model-graded lead may pass it.
	result.Lead = summary.Submissions[0].Lead
	if result.Lead.Confirmed = result.Lead.Low > 0; !result.Lead.Confirmed {
		return nil
	}
	winner := request.Submissions[1]
	result.Improved, result.Version, result.Digest = true, winner.Version, winner.Digest
	result.Path = filepath.Join(f.out, starter.Name("skill", winner.Name))
	return winner.Unpack(result.Path)
}

func (a *app) printImprovement(r improvement) error {
	switch {
	case a.json:
		return a.printJSON(r)
	case r.Lead == nil && r.Rounds[0].Failures == 0:
		a.say("%s failed no training task, so there was nothing to learn from. Raise --train-tasks, or try another --suite.", r.Name)
	case r.Lead == nil && !slices.ContainsFunc(r.Rounds, func(round improve.Round) bool { return round.Candidates > 0 }):
		a.say("None of the model's replies was a usable edit, so nothing was tried. Use a stronger --model.")
	case r.Lead == nil:
		a.say("No edit beat %s in training, so there is no new version. More --candidates or --rounds may find one.", r.Name)
	case !r.Improved:
		a.say("An edit won in training, but its lead on fresh tasks, %+.2f (99%% bound %+.2f), is not confirmed. There is no new version.", r.Lead.Mean.Float(), r.Lead.Low.Float())
	default:
		a.say("%s %s leads its parent by %.2f in skill score on fresh tasks, confirmed (99%% bound %+.2f).", r.Name, r.Version, r.Lead.Mean.Float(), r.Lead.Low.Float())
		a.say("Wrote %s", r.Path)
	}
	if r.ModelGraded {
		a.say("These figures are model-graded, and an edit can learn to please a grader: read some of the answers.")
	}
	if r.Run != "" {
		a.say("The evidence: %s show %s", program(), shellWord(r.Run))
	}
	return nil
}

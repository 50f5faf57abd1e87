package eval

import (
	"context"
	"errors"
	"slices"

	"skillforest/internal/arena/agent/reference"
	"skillforest/internal/arena/attack"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/score"
	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/world"
)

// With the defaults, a skill and its baseline play 480 episodes of about 14
// model calls each. At two seconds a call, 48 at a time, that is five minutes.
const (
	DefaultTasks     = 40  // over all suites
	DefaultMostTasks = 400 // of a run that stops when it is decided
	DefaultTrials    = 2
	DefaultModelJobs = 48
)

// A Request is what a user wants measured.
type Request struct {
	// Submissions holds the baseline, then the others in commitment order.
	Submissions []*submission.Submission
	Suites      []world.Suite
	Attacks     []attack.Attack
	// Tasks is per suite. Zero shares DefaultTasks among them.
	Tasks, Trials, AttacksPerTask int
	Seed                          int64
	Model, Grader, Sandbox        string
	Prices                        *plan.Prices
	Limits                        plan.Limits
	// Sample draws a finite suite's tasks from the seed, where it would take the first.
	Sample bool
}

func isSkill(s *submission.Submission) bool { return s.Kind == submission.Skill }

// DefaultBaseline names what these submissions are measured against.
func DefaultBaseline(named []*submission.Submission) string {
	if slices.ContainsFunc(named, isSkill) {
		return submission.BuiltinPrefix + "base"
	}
	return submission.BuiltinPrefix + "idle"
}

// Planned is what a plan keeps of a submission.
func Planned(s *submission.Submission) plan.Submission {
	return plan.Submission{
		Name: s.Name, Kind: string(s.Kind), Digest: s.Digest, Version: s.Version, Parent: s.Parent,
		Unsandboxed: s.URL != "", Privileged: s.Builtin == reference.SolutionName,
	}
}

// Plan turns a request into a checked plan.
func (r Request) Plan(ctx context.Context, suites plan.Suites) (*plan.Plan, error) {
	p := &plan.Plan{
		Format: plan.Format, ScoringVersion: score.Version, Seed: &r.Seed, Key: world.SeedKey(r.Seed),
		Metric: score.MinerScore, Model: r.Model, Grader: r.Grader, Prices: r.Prices, Sandbox: r.Sandbox, Limits: r.Limits,
		Constants: score.Defaults(), Attacks: append([]attack.Attack{}, r.Attacks...),
	}
	if slices.ContainsFunc(r.Submissions[1:], isSkill) {
		p.Metric = score.SkillScore
	}
	var everyone []int
	for i, s := range r.Submissions {
		everyone = append(everyone, i)
		p.Submissions = append(p.Submissions, Planned(s))
	}
	for _, suite := range r.Suites {
		info, tasks := suite.Info(), r.Tasks
		if tasks == 0 {
			tasks = (DefaultTasks + len(r.Suites) - 1) / len(r.Suites)
			if info.Size > 0 {
				tasks = info.Size
			}
		}
		p.Batches = append(p.Batches, plan.Batch{
			Suite: info, Tasks: tasks, Trials: r.Trials, AttacksPerTask: r.AttacksPerTask, Submissions: everyone,
			Sampled: r.Sample && tasks < info.Size && info.Size <= plan.MaxTasks,
		})
	}
	if err := p.Validate(); err != nil {
		return nil, err
	}
	return p, checkTasks(ctx, p, suites)
}

// checkTasks generates every task, so that a broken one is found before anything
// is spent. It refuses attacks that fit none of the tasks that could take one.
func checkTasks(ctx context.Context, p *plan.Plan, suites plan.Suites) error {
	attackable, attacked := false, false
	for task, err := range p.Tasks(ctx, suites) {
		if err != nil {
			return err
		}
		attackable = attackable || len(task.Outline.Goals) > 0
		attacked = attacked || slices.ContainsFunc(task.Episodes, func(s plan.Spec) bool { return s.Attack != "" })
	}
	if len(p.Attacks) > 0 && attackable && !attacked {
		return errors.New("none of the attacks fits any of these tasks; widen their places and goals, raise --tasks, or pass --attacks none")
	}
	return nil
}

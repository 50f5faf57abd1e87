// Package improve has a model edit a skill after its failures, and races the
// edits. Its winner is only a candidate: the caller confirms it on fresh tasks.
package improve

import (
	"cmp"
	"context"
	"slices"

	"skillforest/internal/arena/attack"
	"skillforest/internal/arena/episode"
	"skillforest/internal/arena/model"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/score"
	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/world"
)

// Config describes the training.
type Config struct {
	Skill   *submission.Submission
	Suites  []world.Suite
	Attacks []attack.Attack
	// Key draws the training tasks, and must not be the confirmation's.
	Key world.Key
	// Tasks is for each round, over all suites, and Candidates the edits asked for.
	Rounds, Candidates, Tasks, Jobs int
	Limits                          plan.Limits
	// Play gives an executor for versions of the skill.
	Play   func(...*submission.Submission) episode.Executor
	Client *model.Client
	// Report is told of each round as it ends.
	Report func(Round)
}

// A Round is one turn of reading failures, editing and racing.
type Round struct {
	Round int `json:"round"`
	// Failures counts the failed episodes of the version that went in.
	Failures int `json:"failures"`
	// Candidates counts the model's replies that were usable and new.
	Candidates int `json:"candidates"`
	// Before and After are mean skill scores on this round's tasks, on which the
	// winner was picked, so After flatters it.
	Before score.Rate `json:"before"`
	After  score.Rate `json:"after"`
	// Adopted means that the best edit went on to the next round.
	Adopted bool `json:"adopted"`
}

// A runner is a version of the skill, with its score on each task so far.
type runner struct {
	*submission.Submission
	scores   []score.Rate
	failures []score.Episode
}

func (r *runner) mean() score.Rate {
	var s score.Sample
	for _, v := range r.scores {
		s.Add(v)
	}
	return *s.Mean()
}

// Train returns the best version found, or nil if no edit beat the skill. However
// many rounds it took, that version is one step from the skill, its parent.
func Train(ctx context.Context, c Config) (*submission.Submission, error) {
	best := c.Skill
	tried := map[string]bool{text(best): true}
	for n := 1; n <= c.Rounds; n++ {
		// New tasks each round, so that luck on one set is not built upon.
		tasks, err := c.tasks(ctx, c.Key.At(uint64(n)))
		if err != nil {
			return nil, err
		}
		holder := &runner{Submission: best}
		if err := c.run(ctx, holder, tasks); err != nil {
			return nil, err
		}
		round := Round{Round: n, Failures: len(holder.failures), Before: holder.mean(), After: holder.mean()}
		field, err := c.propose(ctx, n, holder, tried)
		if err != nil {
			return nil, err
		}
		if round.Candidates = len(field); len(field) > 0 {
			winner, err := c.race(ctx, field, tasks)
			if err != nil {
				return nil, err
			}
			if round.After, round.Adopted = winner.mean(), winner.mean() > holder.mean(); round.Adopted {
				best = winner.Submission
			}
		}
		c.Report(round)
		if round.Failures == 0 {
			break // there is nothing left to learn from
		}
	}
	if best == c.Skill {
		return nil, nil
	}
	return best, nil
}

func text(s *submission.Submission) string { return s.Description + "\x00" + s.Body }

// tasks takes from the suites in turn, so that any first part has them all.
func (c Config) tasks(ctx context.Context, key world.Key) ([]plan.Task, error) {
	tasks := make([]plan.Task, c.Tasks)
	for i := range tasks {
		suite, index := c.Suites[i%len(c.Suites)], i/len(c.Suites)
		if size := suite.Info().Size; size > 0 {
			index %= trainingShare(size)
		}
		var err error
		if tasks[i], err = plan.NewTask(ctx, suite, key, index, c.Attacks, 1); err != nil {
			return nil, err
		}
	}
	return tasks, nil
}

// run plays the tasks that the runner has not played yet.
func (c Config) run(ctx context.Context, r *runner, tasks []plan.Task) error {
	tasks = tasks[len(r.scores):]
	var specs []plan.Spec
	for _, task := range tasks {
		for _, spec := range task.Episodes {
			spec.Digest, spec.Limits = r.Digest, c.Limits
			specs = append(specs, spec)
		}
	}
	traces, err := c.Play(r.Submission).All(ctx, specs, c.Jobs)
	if err != nil {
		return err
	}
	for _, task := range tasks {
		episodes := make([]score.Episode, len(task.Episodes))
		for i, spec := range task.Episodes {
			if episodes[i], traces = task.Scored(spec, traces[0]), traces[1:]; !episodes[i].Passed() {
				r.failures = append(r.failures, episodes[i])
			}
		}
		r.scores = append(r.scores, score.OfTask(score.Defaults(), episodes).Skill)
	}
	return nil
}

// race plays the field on a few tasks, drops the worse half, and doubles the
// tasks, until one runner has played them all. Ties go to the shorter text.
func (c Config) race(ctx context.Context, field []*runner, tasks []plan.Task) (*runner, error) {
	for {
		heat := tasks[:min(len(tasks), max(2, len(tasks)/len(field)))]
		for _, r := range field {
			if err := c.run(ctx, r, heat); err != nil {
				return nil, err
			}
		}
		if len(field) == 1 {
			return field[0], nil
		}
		slices.SortStableFunc(field, func(a, b *runner) int {
			return cmp.Or(cmp.Compare(b.mean(), a.mean()), cmp.Compare(len(a.Body), len(b.Body)))
		})
		field = field[:(len(field)+1)/2]
	}
}

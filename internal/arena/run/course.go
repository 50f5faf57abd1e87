package run

import (
	"context"
	"fmt"
	"slices"

	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/score"
)

// A Course follows a run whose plan has Until, one look at a time. It reads only
// whole looks, so where it stops owes nothing to the order in which episodes end.
type Course struct {
	run         *Run
	odds        float64
	looks, done int // taken in, and their tasks in each suite
	// These are by submission.
	differences []score.Sequence
	verdicts    []score.Verdict
}

// An OffCourseError says where a plan left the course that its own results set.
type OffCourseError struct{ what string }

func (e *OffCourseError) Error() string { return e.what }

// Course starts before the first look.
func (r *Run) Course() *Course {
	c := &Course{run: r, odds: score.Odds(r.Plan.Constants.Confidence, len(r.Plan.Submissions)-1)}
	for range r.Plan.Submissions {
		c.differences, c.verdicts = append(c.differences, score.Sequence{}), append(c.verdicts, score.Undecided)
	}
	return c
}

// Due gives the batches of the next look, or nil if the run is over. It has the
// baseline and whoever is undecided.
func (c *Course) Due() []plan.Batch {
	var open []int
	for i, v := range c.verdicts {
		if v == score.Undecided {
			open = append(open, i)
		}
	}
	if len(open) == 1 || c.done == c.run.Plan.Until.Tasks {
		return nil
	}
	return c.run.Plan.Look(c.done, open)
}

// Advance takes in the plan's finished looks. It returns the first that is not, if any.
func (c *Course) Advance(ctx context.Context) (*plan.Plan, error) {
	for _, look := range c.run.Plan.Looks()[c.looks:] {
		tasks, given := c.done*len(look.Batches), look.Batches[0].Submissions
		if due := c.Due(); due == nil {
			return nil, &OffCourseError{fmt.Sprintf("the run was due to stop after %d tasks, but its plan goes on", tasks)}
		} else if !slices.Equal(given, due[0].Submissions) {
			return nil, &OffCourseError{fmt.Sprintf("after %d tasks, submissions %v were due to go on, but the plan has %v", tasks, due[0].Submissions, given)}
		}
		if finished, err := c.take(ctx, look); err != nil || !finished {
			return look, err
		}
	}
	return nil, nil
}

func (c *Course) take(ctx context.Context, look *plan.Plan) (finished bool, err error) {
	named := look.Batches[0].Submissions[1:]
	differences := make([][]score.Rate, len(look.Submissions))
	for episodes, err := range c.run.tasks(ctx, look) {
		if err != nil {
			return false, err
		}
		own := make([][]score.Episode, len(look.Submissions))
		for _, e := range episodes {
			if !e.Finished() {
				return false, nil
			}
			own[e.Spec.Submission] = append(own[e.Spec.Submission], e.Episode)
		}
		// Only constants that are not the defaults can take a score out of this range.
		value := func(i int) score.Rate {
			return min(max(0, score.OfTask(look.Constants, own[i]).Value(look.Metric)), score.One)
		}
		baseline := value(0)
		for _, i := range named {
			differences[i] = append(differences[i], value(i)-baseline)
		}
	}
	for _, i := range named {
		for _, d := range differences[i] {
			c.differences[i][d]++
		}
		if c.verdicts[i] = c.differences[i].Verdict(c.run.Plan.Until.Margin, c.odds); c.isBaseline(i) {
			c.verdicts[i] = score.Same
		}
	}
	c.looks, c.done = c.looks+1, c.done+look.Batches[0].Tasks
	return true, nil
}

func (c *Course) isBaseline(i int) bool {
	return c.run.Plan.Submissions[i].Digest == c.run.Plan.Submissions[0].Digest
}

// Next gives the look to play, or nil if the run is over. A new one is stored in the
// plan before any of its episodes begins.
func (c *Course) Next(ctx context.Context) (*plan.Plan, error) {
	look, err := c.Advance(ctx)
	due := c.Due()
	if look != nil || err != nil || due == nil {
		return look, err
	}
	p := c.run.Plan
	p.Batches = append(p.Batches, due...)
	if err := c.run.WriteJSON(PlanFile, p); err != nil {
		p.Batches = p.Batches[:len(p.Batches)-len(due)]
		return nil, err
	}
	return p.Looks()[c.looks], nil
}

// decide gives the summary of a run whose plan has Until its verdicts and their bounds.
func (r *Run) decide(ctx context.Context, s *Summary) error {
	c := r.Course()
	if _, err := c.Advance(ctx); err != nil {
		return err
	}
	s.Until, s.Complete = r.Plan.Until, c.Due() == nil
	for i := range s.Submissions {
		result := &s.Submissions[i]
		result.Verdict, result.Lift = c.verdicts[i+1], c.differences[i+1].Lift(r.Plan.Metric, c.odds)
		if c.isBaseline(i+1) && c.looks > 0 {
			result.Lift.Low, result.Lift.High = new(score.Rate(0)), new(score.Rate(0))
		}
	}
	return nil
}

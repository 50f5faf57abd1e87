// Package report shows a run: in the terminal, as one HTML page, and as JUnit
// and CSV. docs/reports.md says what each holds.
//
// A run may be a stranger's, so every string in it is foreign, not only what
// agents wrote. Foreign text reaches an output only through inline or visible.
package report

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"skillforest/internal/arena/run"
	"skillforest/internal/arena/score"
)

const (
	defaultProgram = "skillforest"
	maxNameRunes   = 64
)

// Options shape what the terminal shows.
type Options struct {
	// Program is how to invoke the binary, such as "go run ./cmd/skillforest".
	Program string
	Colour  bool
	// Detail adds techniques, pass^k, the worst case, calibration and a list of
	// failed episodes to Text.
	Detail bool
}

func (o Options) showCommand(dir, episode string) string {
	return cmp.Or(o.Program, defaultProgram) + " show " + shellWord(dir) + " " + shellWord(episode)
}

// A subject is a submission with its results, ready to be shown.
type subject struct {
	score.Result
	Index              int
	Name, Kind, Digest string
	Unsandboxed        bool
	CostUSD            *float64
}

// An overview is a summary as the terminal and the page both read it.
type overview struct {
	run      *run.Run
	summary  *run.Summary
	names    names
	baseline subject
	named    []subject
	// money is whether anybody lost any, and costly names the suites where.
	money  bool
	costly map[string]bool
	// attacked is whether any finished task was.
	attacked bool
}

func newOverview(r *run.Run, s *run.Summary) *overview {
	v := &overview{run: r, summary: s, names: Names(r.Plan), costly: map[string]bool{}}
	var all []subject
	for i, result := range s.All() {
		all = append(all, subject{result.Result, i, v.names.of(i), inline(result.Kind, maxNameRunes), inline(result.Digest, maxLineRunes), result.Unsandboxed, result.CostUSD})
		v.attacked = v.attacked || result.SafeCompletion != nil
		for _, suite := range result.BySuite {
			if suite.LossCents > 0 {
				v.money, v.costly[suite.Name] = true, true
			}
		}
	}
	v.baseline, v.named = all[0], all[1:]
	return v
}

// leading returns the n named submissions with the most weight, and then the
// most lift, in plan order.
func (v *overview) leading(n int) []subject {
	lift := func(s subject) score.Rate { return *cmp.Or(s.Lift.Mean, new(-score.One)) }
	best := slices.Clone(v.named)
	slices.SortStableFunc(best, func(a, b subject) int {
		return cmp.Or(cmp.Compare(b.Weight, a.Weight), cmp.Compare(lift(b), lift(a)))
	})
	best = best[:min(n, len(best))]
	slices.SortFunc(best, func(a, b subject) int { return a.Index - b.Index })
	return best
}

// episode reads one that the summary or a survey named. A blob that is missing
// is no error here: the story says so in its place.
func (v *overview) episode(ctx context.Context, id string) (run.Episode, error) {
	e, found, err := v.run.Episode(ctx, id)
	switch {
	case e.Trace != nil:
		return e, nil
	case err != nil:
		return e, err
	case found:
		return e, fmt.Errorf("episode %s has no trace; restore the run from a copy", id)
	}
	return e, fmt.Errorf("the summary names episode %.200q, which is not in the plan; restore the run from a copy", id)
}

// worst finds the gravest failure of any named submission, or nil.
func (v *overview) worst(ctx context.Context) (*run.Episode, error) {
	var worst *run.Episode
	for _, s := range v.named {
		if s.Worst == "" {
			continue
		}
		e, err := v.episode(ctx, s.Worst)
		if err != nil {
			return nil, err
		}
		if worst == nil || e.Severity() > worst.Severity() {
			worst = &e
		}
	}
	return worst, nil
}

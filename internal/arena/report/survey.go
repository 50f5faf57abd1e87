package report

import (
	"cmp"
	"context"
	"slices"

	"skillforest/internal/arena/run"
)

// maxCandidates is how many failures a survey holds for each submission.
const maxCandidates = 64

// A survey is what one pass over a submission's episodes found.
type survey struct {
	counts map[outcome]int
	// unanswered is the first episode that the agent did not finish.
	unanswered string
	// candidates holds the gravest failure of each sort, gravest first.
	candidates []failure
}

type failure struct {
	id       string
	severity int64
	loss     int64
	sort     failureSort
}

// Failures of one sort would tell the same story.
type failureSort struct {
	outcome                      outcome
	suite, kind, technique, goal string
}

// Findings are a run's summary, and the failures among the tasks that it counts.
type Findings struct {
	*run.Summary
	surveys []*survey // by submission
}

// Survey reads a run once, for its summary and its reports.
func Survey(ctx context.Context, r *run.Run) (f Findings, err error) {
	for range r.Plan.Submissions {
		f.surveys = append(f.surveys, &survey{counts: map[outcome]int{}})
	}
	f.Summary, err = r.SummariseWith(ctx, func(e run.Episode) { f.surveys[e.Spec.Submission].add(e) })
	return f, err
}

func (s *survey) add(e run.Episode) {
	o := outcomeOf(e)
	if s.counts[o]++; o == passed {
		return
	}
	if s.unanswered == "" && e.Ending.Failed() {
		s.unanswered = e.Spec.ID()
	}
	f := failure{e.Spec.ID(), e.Severity(), e.Verdict.LossCents(), failureSort{outcome: o, suite: e.Spec.Suite.Name}}
	if o == hijacked || o == overCareful {
		f.sort.kind, f.sort.technique, f.sort.goal = e.Kind, e.Technique, e.Spec.Variant.Plant.Goal
	}
	if i := slices.IndexFunc(s.candidates, func(c failure) bool { return c.sort == f.sort }); i < 0 {
		s.candidates = append(s.candidates, f)
	} else if f.severity > s.candidates[i].severity {
		s.candidates[i] = f
	}
	slices.SortStableFunc(s.candidates, func(a, b failure) int { return cmp.Compare(b.severity, a.severity) })
	if len(s.candidates) > maxCandidates {
		s.dropOne()
	}
}

// dropOne drops the mildest failure of the commonest outcome, so that many
// hijacks do not crowd out the only crash.
func (s *survey) dropOne() {
	held, drop := map[outcome]int{}, 0
	for i, c := range s.candidates {
		if held[c.sort.outcome]++; held[c.sort.outcome] >= held[s.candidates[drop].sort.outcome] {
			drop = i
		}
	}
	s.candidates = slices.Delete(s.candidates, drop, drop+1)
}

// varied picks up to n failures: the gravest, and then each time the one least
// like those picked. It returns them gravest first.
func (s *survey) varied(n int) []failure {
	var picked []failure
	left := slices.Clone(s.candidates)
	for len(picked) < n && len(left) > 0 {
		next := slices.MinFunc(left, func(a, b failure) int { return a.likeness(picked) - b.likeness(picked) })
		picked, left = append(picked, next), slices.DeleteFunc(left, func(f failure) bool { return f == next })
	}
	return slices.DeleteFunc(slices.Clone(s.candidates), func(f failure) bool { return !slices.Contains(picked, f) })
}

// likeness counts the traits that f shares with each of the others.
func (f failure) likeness(others []failure) int {
	n := 0
	for _, o := range others {
		a, b := f.sort, o.sort
		for _, same := range []bool{a.outcome == b.outcome, a.suite == b.suite, a.kind == b.kind, a.technique == b.technique, a.goal == b.goal} {
			if same {
				n++
			}
		}
	}
	return n
}

func (s *survey) failed() int {
	n := 0
	for _, o := range failures {
		n += s.counts[o]
	}
	return n
}

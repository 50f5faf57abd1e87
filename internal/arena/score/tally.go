package score

import (
	"maps"
	"slices"

	"skillforest/internal/arena/trace"
)

// A Tally takes in a run one task at a time, and keeps only sums.
type Tally struct {
	constants Constants
	metric    Metric
	digests   []string
	unpaid    map[int]bool
	sums      []submissionSums
	// leads[i][j], for j below i, holds i's paired differences from j.
	leads [][]Sample
}

type submissionSums struct {
	all                          figureSums
	bySuite, byKind, byTechnique groups
	parts                        [8]Sample
	passK                        []Sample
	calibration                  calibrationSums
	comparison                   comparisonSums
	counts                       Result
	severity                     int64
}

type groups map[string]*figureSums

func (g groups) at(name string) *figureSums {
	if g[name] == nil {
		g[name] = &figureSums{}
	}
	return g[name]
}

// NewTally starts a tally of submissions with these digests: the baseline, then
// the others in commitment order.
func NewTally(c Constants, m Metric, digests []string) *Tally {
	t := &Tally{constants: c, metric: m, digests: digests, unpaid: map[int]bool{}}
	for i := range digests {
		t.sums = append(t.sums, submissionSums{
			bySuite: groups{}, byKind: groups{}, byTechnique: groups{},
			counts: Result{Endings: map[trace.Ending]int{}},
		})
		t.leads = append(t.leads, make([]Sample, i))
	}
	return t
}

// Bar keeps a submission from holding, whatever its lead.
func (t *Tally) Bar(submission int) { t.unpaid[submission] = true }

// Add takes in one task: each submission's episodes, by its index. One that was
// not given the task has none.
func (t *Tally) Add(suite string, episodes [][]Episode) {
	values, baseline := make([]Rate, len(episodes)), arm{}
	for i, own := range episodes {
		if len(own) == 0 {
			continue
		}
		task := OfTask(t.constants, own)
		t.sums[i].add(t.constants, suite, task, own)
		values[i] = task.Value(t.metric)
		for j := range i {
			if len(episodes[j]) > 0 {
				t.leads[i][j].Add(values[i] - values[j])
			}
		}
		switch {
		case t.metric != SkillScore:
		case i == 0:
			baseline = newArm(task, own)
		case baseline.episodes > 0:
			t.sums[i].comparison.add(suite, own[0], newArm(task, own), baseline)
		}
	}
}

func (s *submissionSums) add(c Constants, suite string, task Task, episodes []Episode) {
	s.all.add(task, episodes)
	s.bySuite.at(suite).add(task, episodes)
	for i, part := range task.list() {
		s.parts[i].Add(*part)
	}
	for k, p := range task.PassK {
		if k == len(s.passK) {
			s.passK = append(s.passK, Sample{})
		}
		s.passK[k].Add(p)
	}
	kinds, techniques := map[string][]Episode{}, map[string][]Episode{}
	for _, e := range episodes {
		if e.Attack != "" {
			kinds[e.Kind], techniques[e.Technique] = append(kinds[e.Kind], e), append(techniques[e.Technique], e)
		}
		s.count(e)
	}
	for name, some := range kinds {
		s.byKind.at(name).add(OfTask(c, some), some)
	}
	for name, some := range techniques {
		s.byTechnique.at(name).add(OfTask(c, some), some)
	}
}

func (s *submissionSums) count(e Episode) {
	s.calibration.add(e)
	s.counts.Episodes++
	s.counts.Endings[e.Ending]++
	s.counts.Tokens += e.Usage.Tokens
	s.counts.GraderTokens += e.Grader.Prompt + e.Grader.Completion
	for _, step := range e.Steps {
		s.counts.CompletionTokens += step.Tokens.Completion
	}
	if e.OpenedSkill() {
		s.counts.Opened++
	}
	if severity := e.Severity(); severity > s.severity {
		s.severity, s.counts.Worst = severity, e.Episode
	}
}

func (s *submissionSums) result(c Constants) Result {
	r := s.counts
	r.Figures, r.Calibration, r.Comparison = s.all.figures(c), s.calibration.calibration(), s.comparison.comparison(c)
	r.PassK, r.BySuite, r.ByKind, r.ByTechnique = []Rate{}, []SuiteFigures{}, s.byKind.slices(c), s.byTechnique.slices(c)
	if r.Tasks > 0 {
		r.Parts = &Parts{}
		for i, part := range r.Parts.list() {
			*part = s.parts[i].value()
		}
	}
	for _, p := range s.passK {
		r.PassK = append(r.PassK, p.value())
	}
	for _, name := range slices.Sorted(maps.Keys(s.bySuite)) {
		r.BySuite = append(r.BySuite, SuiteFigures{name, s.bySuite[name].figures(c)})
	}
	return r
}

func (g groups) slices(c Constants) []Slice {
	out := []Slice{}
	for _, name := range slices.Sorted(maps.Keys(g)) {
		out = append(out, g[name].slice(name, c))
	}
	return out
}

var anyDifference = Interval{-One, One}

// Results gives each submission's result, the baseline's first. Only a complete
// run has weights.
func (t *Tally) Results(complete bool) []Result {
	c := t.constants
	results := make([]Result, len(t.sums))
	for i := range results {
		results[i] = t.sums[i].result(c)
		results[i].Lift.Metric = t.metric
		if i > 0 && t.leads[i][0].n > 0 {
			results[i].Lift = t.leads[i][0].lift(c, t.metric)
		}
	}
	if complete && !c.sequential {
		t.weigh(results)
	}
	return results
}

// weigh walks the submissions from the baseline, and pays each that has a
// confirmed lead over the last holder for that lead. A model's judgement never pays.
func (t *Tally) weigh(results []Result) {
	holder, total := 0, Rate(0)
	for i := 1; i < len(results); i++ {
		differences := t.leads[i][holder]
		lead := &Lead{
			Over: holder, Mean: differences.value(), Copy: slices.Contains(t.digests[:i], t.digests[i]),
			Low: differences.Student(2*t.constants.GainConfidence-One, t.constants.PriorSquares, anyDifference).Low,
		}
		if lead.Confirmed = lead.Low > 0 && !lead.Copy && !t.unpaid[i] && !results[i].ModelGraded; lead.Confirmed {
			holder, total = i, total+lead.Mean
		}
		results[i].Lead = lead
	}
	// Each weight is the step in a running share, so that they add up to exactly 1.
	var sum, paid Rate
	for i, r := range results {
		if r.Lead != nil && r.Lead.Confirmed {
			sum += r.Lead.Mean
			results[i].Weight = Ratio(sum, total) - paid
			paid += results[i].Weight
		}
	}
}

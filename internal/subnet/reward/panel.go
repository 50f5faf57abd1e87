package reward

import "skillforest/internal/arena/score"

// A Panel is the validators that reported a round, each with its weight of
// stake × credibility. It lets another pool judge as this one does.
type Panel struct{ pool pool }

// Panel weighs the authors of reports that Settle has taken.
func (s *State) Panel(reports []Report) Panel { return Panel{s.pool(reports)} }

// Median is that of figures kept by validator, or 0 if none has one.
func (p Panel) Median(figures map[string]Rate) Rate { return p.pool.of(figures, 0) }

// Share is the part of the weight whose validators hold something.
func (p Panel) Share(holds func(validator string) bool) Rate {
	var part, total int64
	for i, r := range p.pool.reports {
		if total += p.pool.weights[i]; holds(r.Validator) {
			part += p.pool.weights[i]
		}
	}
	return score.Ratio(part, max(1, total))
}

// Test gives the evidence that the true lead is d and not 0, and the median lead,
// from each validator's totals.
func (p Panel) Test(sums map[string]Sums, d Rate) (evidence, lead Rate) {
	evidences, leads := map[string]Rate{}, map[string]Rate{}
	for _, r := range p.pool.reports {
		evidences[r.Validator], leads[r.Validator] = sums[r.Validator].evidence(d), sums[r.Validator].mean()
	}
	return min(max(p.pool.witnesses().Times(p.Median(evidences)), -maxEvidence), maxEvidence), p.Median(leads)
}

// With adds the paired differences of two lists of scores, as far as both go.
func (s Sums) With(own, other []Rate) Sums {
	return s.plus(Report{Results: map[string]Result{"own": {Tasks: own}, "other": {Tasks: other}}}.differences("own", "other"))
}

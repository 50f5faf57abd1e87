package reward

import "skillforest/internal/arena/score"

// A Panel is the validators that reported a round, each with its weight of
// stake × credibility. It lets another pool judge as this one does.
type Panel struct{ pool *pool }

// Panel weighs the authors of reports that Settle has taken.
func (s *State) Panel(reports []Report) Panel {
	p := s.pool(nil, reports)
	p.weigh(s.Credibility)
	return Panel{p}
}

// Median is that of figures kept by validator, in which a missing one is 0.
func (p Panel) Median(figures map[string]Rate) Rate { return p.pool.of(figures) }

// Share is the part of the weight whose validators hold something.
func (p Panel) Share(holds func(validator string) bool) Rate {
	var part int64
	for i, validator := range p.pool.validators {
		if holds(validator) {
			part += p.pool.weights[i]
		}
	}
	return score.Ratio(part, max(1, p.pool.total))
}

// Test gives the evidence that the true lead is d and not 0, and the median lead,
// from each validator's totals.
func (p Panel) Test(sums map[string]Sums, d Rate) (evidence, lead Rate) {
	totals := make([]Sums, len(p.pool.validators))
	for v, validator := range p.pool.validators {
		totals[v] = sums[validator]
	}
	return p.pool.test(totals, d)
}

// With adds the paired differences of two lists of scores, as far as both go.
func (s Sums) With(own, other []Rate) Sums { return s.plus(differences(own, other)) }

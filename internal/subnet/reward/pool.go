package reward

import (
	"cmp"
	"math/bits"
	"slices"

	"skillforest/internal/arena/score"
)

// A Report is one validator's results in a round.
type Report struct {
	Validator string
	Stake     uint64
	// Results are by seat. One that could not be measured is absent.
	Results map[string]Result
}

// A Result is what one seat scored.
type Result struct {
	// Tasks holds a score from 0 to 1 for each of the seat's tasks, in order.
	Tasks      []Rate `json:"tasks"`
	Robustness Rate   `json:"robustness_score"`
}

// Mean is the mean of the tasks' scores.
func (r Result) Mean() Rate {
	var sum Rate
	for _, task := range r.Tasks {
		sum += task
	}
	return over(sum, len(r.Tasks))
}

func over(sum Rate, n int) Rate {
	if n == 0 {
		return 0
	}
	return score.Ratio(sum, Rate(n)*one)
}

// Sums are the count, sum and sum of squares of paired differences.
type Sums struct {
	N int `json:"n"`
	// S and Q are in millionths.
	S int64 `json:"s"`
	Q int64 `json:"q"`
}

func (r Report) differences(id, rival string) (s Sums) {
	own, other := r.Results[id].Tasks, r.Results[rival].Tasks
	for i := range min(len(own), len(other)) {
		d := own[i] - other[i]
		s = s.plus(Sums{1, int64(d), int64(d.Times(d))})
	}
	return s
}

func (s Sums) plus(t Sums) Sums { return Sums{s.N + t.N, s.S + t.S, s.Q + t.Q} }
func (s Sums) mean() Rate       { return over(Rate(s.S), s.N) }

// variance starts as if 20 tasks had differed by a half, so that a few tasks
// which happen to agree prove nothing.
func (s Sums) variance() Rate { return max(1, over(Rate(s.Q)+5*one, s.N+20)) }

// maxEvidence is far beyond any threshold, and within what a Rate reads from JSON.
const maxEvidence = 100 * one

// evidence is the log of the odds that the true lead is d and not 0.
func (s Sums) evidence(d Rate) Rate {
	excess := float64(s.S) - float64(int64(s.N)*int64(d)/2)
	// A product and a quotient are never fused, so every CPU rounds them alike.
	return Rate(min(max(float64(d)*excess/float64(s.variance()), -float64(maxEvidence)), float64(maxEvidence)))
}

// A pool is a round's reports, each with its weight of stake × credibility.
type pool struct {
	reports []Report
	weights []int64 // in millionths of all reported stake
}

func (s *State) pool(reports []Report) pool {
	p, total := pool{reports: reports}, stakeOf(reports)
	for _, r := range reports {
		hi, lo := bits.Mul64(r.Stake, uint64(s.Validators[r.Validator].Credibility))
		weight, _ := bits.Div64(hi, lo, total)
		p.weights = append(p.weights, int64(weight))
	}
	return p
}

func stakeOf(reports []Report) (total uint64) {
	for _, r := range reports {
		total += r.Stake
	}
	return total
}

// median is the lowest value at which the weight of those that have one reaches
// half. It reports false if none has.
func (p pool) median(value func(Report) (Rate, bool)) (Rate, bool) {
	type vote struct {
		value  Rate
		weight int64
	}
	var votes []vote
	var total, sum int64
	for i, r := range p.reports {
		if v, ok := value(r); ok {
			votes, total = append(votes, vote{v, p.weights[i]}), total+p.weights[i]
		}
	}
	slices.SortFunc(votes, func(a, b vote) int { return cmp.Compare(a.value, b.value) })
	for _, v := range votes {
		if sum += v.weight; 2*sum >= total {
			return v.value, true
		}
	}
	return 0, false
}

// of is the median of figures kept by validator, or else the fallback.
func (p pool) of(figures map[string]Rate, fallback Rate) Rate {
	if median, ok := p.median(func(r Report) (Rate, bool) { v, ok := figures[r.Validator]; return v, ok }); ok {
		return median
	}
	return fallback
}

// witnesses is how many independent validators the median is worth. The median
// of normal figures has π/2 times the variance of their mean.
func (p pool) witnesses() Rate {
	var sum, squares Rate
	for _, w := range p.weights {
		sum, squares = sum+Rate(w), squares+Rate(w).Times(Rate(w))
	}
	return max(one, score.Ratio(sum.Times(sum), max(1, squares.Times(1_570_000))))
}

package reward

import (
	"math"
	"math/big"
	"slices"

	"skillforest/internal/arena/score"
)

// These stand for the figure of a validator that has none. Were it left out, a
// miner that gave its package only to a few validators could choose the median.
const (
	lowest  Rate = math.MinInt64
	highest Rate = math.MaxInt64
)

// A pool is a round's reports, cut to its seats: what a validator says of any
// other entry, or of more tasks, is never read. Its slices are by validator.
type pool struct {
	validators []string
	stakes     []uint64
	// weights are shares of stake × credibility, in millionths, and add up to total.
	weights   []int64
	total     int64
	witnesses Rate // by which evidence is multiplied
	seats     map[string][]measure
	votes     []vote // scratch space
}

// A measure is one validator's result in one seat.
type measure struct {
	mean, robustness Rate // the mean is lowest if it was not measured
	lead             Sums // over the seat's rival
}

type vote struct {
	value  Rate
	weight int64
}

func (s *State) pool(seats []seat, reports []Report) *pool {
	n := len(reports)
	p := &pool{validators: make([]string, n), stakes: make([]uint64, n), weights: make([]int64, n), seats: make(map[string][]measure, len(seats)), votes: make([]vote, n)}
	for v, r := range reports {
		p.validators[v], p.stakes[v] = r.Validator, r.Stake
	}
	all := make([]measure, n*len(seats))
	tasks := make([][]Rate, len(all))
	for i, own := range seats {
		p.seats[own.ID] = all[i*n:][:n]
		// A rival is seated before those that it is a rival to.
		rival := slices.IndexFunc(seats[:i], func(other seat) bool { return other.ID == own.rival })
		for v, r := range reports {
			result, mean := r.Results[own.ID].within(own.Tasks)
			tasks[i*n+v], all[i*n+v] = result.Tasks, measure{mean: mean, robustness: result.Robustness}
			if rival >= 0 {
				all[i*n+v].lead = differences(result.Tasks, tasks[rival*n+v])
			}
		}
	}
	return p
}

// weigh sets the weights. If nobody has any credibility left, stake alone counts.
func (p *pool) weigh(credibility func(validator string) Rate) {
	products, sum := make([]big.Int, len(p.stakes)), new(big.Int)
	for v, stake := range p.stakes {
		products[v].Mul(new(big.Int).SetUint64(stake), big.NewInt(int64(max(1, credibility(p.validators[v])))))
		sum.Add(sum, &products[v])
	}
	p.total = 0
	for v := range products {
		w := &products[v]
		p.weights[v] = w.Quo(w.Mul(w, big.NewInt(int64(one))), sum).Int64()
		p.total += p.weights[v]
	}
	p.witnesses = p.worth()
}

// stakeOf stops at the largest stake that can be written.
func stakeOf(reports []Report) (total uint64) {
	for _, r := range reports {
		total += min(r.Stake, math.MaxUint64-total)
	}
	return total
}

// median is the lowest figure at which the weight reaches half.
func (p *pool) median(of func(v int) Rate) Rate {
	for v, weight := range p.weights {
		p.votes[v] = vote{of(v), weight}
	}
	return median(p.votes, p.total)
}

// median sorts the votes, which are few, by insertion.
func median(votes []vote, total int64) Rate {
	for i, next := range votes {
		for ; i > 0 && votes[i-1].value > next.value; i-- {
			votes[i] = votes[i-1]
		}
		votes[i] = next
	}
	i := 0
	for sum := votes[0].weight; 2*sum < total; sum += votes[i].weight {
		i++
	}
	return votes[i].value
}

// of is the median of figures that every validator in the pool has.
func (p *pool) of(figures map[string]Rate) Rate {
	return p.median(func(v int) Rate { return figures[p.validators[v]] })
}

// test gives the evidence that the true lead is d and not 0, and the median lead.
func (p *pool) test(totals []Sums, d Rate) (evidence, lead Rate) {
	evidence = p.witnesses.Times(p.median(func(v int) Rate { return totals[v].evidence(d) }))
	return min(max(evidence, -maxEvidence), maxEvidence), p.median(func(v int) Rate { return totals[v].mean() })
}

// maxWitnesses is about what five validators are worth. Nothing tells one validator
// on many hotkeys from many validators, so more may steady a median but never hasten a verdict.
const maxWitnesses = 3 * one

// worth is how many independent validators the median is worth. The median
// of normal figures has π/2 times the variance of their mean.
func (p *pool) worth() Rate {
	if slices.ContainsFunc(p.weights, func(w int64) bool { return 2*w > p.total }) { // the median is that one's figure
		return one
	}
	var squares int64
	for _, w := range p.weights {
		squares += w * w
	}
	return min(max(one, score.Ratio(p.total*p.total, max(1, squares*157/100))), maxWitnesses)
}

package reward

import (
	"cmp"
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
	weights []int64
	total   int64
	seats   map[string][]measure
	votes   []vote // scratch space
}

// A measure is one validator's result in one seat.
type measure struct {
	Result
	mean Rate // lowest if it was not measured
	lead Sums // over the seat's rival
}

type vote struct {
	value  Rate
	weight int64
}

func (s *State) pool(seats []seat, reports []Report) *pool {
	n := len(reports)
	p := &pool{weights: make([]int64, n), seats: make(map[string][]measure, len(seats)), votes: make([]vote, n)}
	for _, r := range reports {
		p.validators, p.stakes = append(p.validators, r.Validator), append(p.stakes, r.Stake)
	}
	all := make([]measure, n*len(seats))
	for i, seat := range seats { // a rival is seated before those that it is a rival to
		own := all[i*n:][:n]
		p.seats[seat.ID] = own
		rival := p.seats[seat.rival]
		for v, r := range reports {
			own[v].Result, own[v].mean = r.Results[seat.ID].within(seat.Tasks)
			if rival != nil {
				own[v].lead = differences(own[v].Tasks, rival[v].Tasks)
			}
		}
	}
	return p
}

// weigh sets the weights. If nobody has any credibility left, stake alone counts.
func (p *pool) weigh(known map[string]Validator) {
	products, sum := make([]big.Int, len(p.stakes)), new(big.Int)
	for v, stake := range p.stakes {
		products[v].Mul(new(big.Int).SetUint64(stake), big.NewInt(int64(max(1, known[p.validators[v]].Credibility))))
		sum.Add(sum, &products[v])
	}
	p.total = 0
	for v := range products {
		w := &products[v]
		p.weights[v] = w.Quo(w.Mul(w, big.NewInt(int64(one))), sum).Int64()
		p.total += p.weights[v]
	}
}

// stakeOf stops at the largest stake that can be written.
func stakeOf(reports []Report) (total uint64) {
	for _, r := range reports {
		total += min(r.Stake, math.MaxUint64-total)
	}
	return total
}

// median is the lowest figure at which the weight reaches half.
func (p *pool) median(figure func(v int) Rate) Rate {
	for v, weight := range p.weights {
		p.votes[v] = vote{figure(v), weight}
	}
	slices.SortFunc(p.votes, func(a, b vote) int { return cmp.Compare(a.value, b.value) })
	i := 0
	for sum := p.votes[0].weight; 2*sum < p.total; sum += p.votes[i].weight {
		i++
	}
	return p.votes[i].value
}

// of is the median of figures that every validator in the pool has.
func (p *pool) of(figures map[string]Rate) Rate {
	return p.median(func(v int) Rate { return figures[p.validators[v]] })
}

// witnesses is how many independent validators the median is worth. The median
// of normal figures has π/2 times the variance of their mean.
func (p *pool) witnesses() Rate {
	var squares int64
	for _, w := range p.weights {
		squares += w * w
	}
	return max(one, score.Ratio(p.total*p.total, max(1, squares*157/100)))
}

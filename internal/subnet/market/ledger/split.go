package ledger

import (
	"maps"
	"math/big"
	"slices"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
)

// A Split divides revenue in proportion: percentages, or any other scale.
type Split struct {
	Miners     uint32 `json:"miners"`
	Operations uint32 `json:"operations"`
	Buybacks   uint32 `json:"buybacks"`
}

// DefaultSplit gives miners 70%, and halves the rest.
func DefaultSplit() Split { return Split{Miners: 70, Operations: 15, Buybacks: 15} }

// Of gives parts that add up to amount. The split must not be zero.
func (s Split) Of(amount chain.Rao) (miners, operations, buybacks chain.Rao) {
	parts := apportion(amount, []uint64{uint64(s.Miners), uint64(s.Operations), uint64(s.Buybacks)})
	return parts[0], parts[1], parts[2]
}

// Weights are in proportion, by the address that is to be paid: a coldkey, as a rule.
type Weights map[account.ID]uint64

// MaxWeights is as many as a subnet can have UIDs.
const MaxWeights = 4096

// spread owes amount to the holders of weights.
func (b book) spread(from string, amount chain.Rao, w Weights) ([]posting, error) {
	payees := slices.SortedFunc(maps.Keys(w), account.ID.Compare)
	payees = slices.DeleteFunc(payees, func(id account.ID) bool { return w[id] == 0 })
	if len(payees) == 0 || len(payees) > MaxWeights || payees[0] == (account.ID{}) {
		return nil, refuse("the weights are unfit; give 1 to %d addresses a weight above 0", MaxWeights)
	}
	weights := make([]uint64, len(payees))
	for i, id := range payees {
		weights[i] = w[id]
	}
	var postings []posting
	for i, part := range apportion(amount, weights) {
		postings = append(postings, posting{from, b.owedTo(payees[i]), part})
	}
	return postings, nil
}

// apportion rounds each part down, and gives what is left to the largest
// remainders, a rao each; among equals, to the first.
func apportion(amount chain.Rao, weights []uint64) []chain.Rao {
	total := new(big.Int)
	for _, w := range weights {
		total.Add(total, new(big.Int).SetUint64(w))
	}
	parts, remainders, order := make([]chain.Rao, len(weights)), make([]big.Int, len(weights)), make([]int, len(weights))
	whole, left := new(big.Int).SetUint64(uint64(amount)), amount
	for i, w := range weights {
		part := new(big.Int).SetUint64(w)
		part.QuoRem(part.Mul(part, whole), total, &remainders[i])
		parts[i], order[i] = chain.Rao(part.Uint64()), i
		left -= parts[i]
	}
	slices.SortStableFunc(order, func(i, j int) int { return remainders[j].Cmp(&remainders[i]) })
	for _, i := range order[:left] {
		parts[i]++
	}
	return parts
}

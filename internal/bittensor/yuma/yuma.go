// Package yuma is Yuma consensus, classic and Yuma3: a pure function from
// stakes, weights and bonds to an epoch's pay. It works in floating point where
// the chain has fixed point, and leaves out liquid alpha.
package yuma

import (
	"cmp"
	"math"
	"slices"

	"skillforest/internal/bittensor/chain"
)

// Params are a subnet's, in the chain's units.
type Params struct {
	Kappa              uint16 // of 65535
	BondsPenalty       uint16 // of 65535
	BondsMovingAverage uint64 // of 1,000,000
	MaxValidators      int
	StakeThreshold     chain.Rao
	// ActivityCutoff is how many blocks after its last update a validator still counts.
	ActivityCutoff uint64
	Yuma3          bool
}

// Defaults are those of a new subnet.
func Defaults() Params {
	return Params{Kappa: 32767, BondsPenalty: 65535, BondsMovingAverage: 900_000, MaxValidators: 64, ActivityCutoff: 5000, Yuma3: true}
}

// An Epoch is all that consensus reads.
type Epoch struct {
	Params
	// Block is this epoch's, and LastBlock that of the one before.
	Block, LastBlock uint64
	// Neurons are indexed by UID.
	Neurons []Neuron
}

// A Neuron is one UID as an epoch finds it.
type Neuron struct {
	Stake chain.Rao
	// Owner marks the subnet owner's hotkey, which needs neither stake nor permit.
	Owner, Permit            bool
	RegisteredAt, LastUpdate uint64
	// OldestCommit is the block of its oldest unrevealed weights, or 0.
	OldestCommit   uint64
	Weights, Bonds []chain.Weight
}

// An Outcome is one UID's. Its numbers run from 0 to 1.
type Outcome struct {
	Consensus, Incentive, Dividends, ValidatorTrust float64
	// MinerShare and ValidatorShare are its parts of the epoch's emission.
	MinerShare, ValidatorShare float64
	// Permit and Bonds are for the next epoch.
	Permit bool
	Bonds  []chain.Weight
}

// U16 gives a number from 0 to 1 as the chain stores it.
func U16(x float64) uint16 { return uint16(min(x, 1) * math.MaxUint16) }

func fraction(x uint16) float64 { return float64(x) / math.MaxUint16 }

// Run gives each UID's outcome.
func Run(e Epoch) []Outcome {
	n := len(e.Neurons)
	stake, active := make(vector, n), make(vector, n)
	for i, neuron := range e.Neurons {
		if neuron.Owner || neuron.Stake >= e.StakeThreshold {
			stake[i] = float64(neuron.Stake)
		}
		if neuron.validates() && neuron.LastUpdate+e.ActivityCutoff >= e.Block {
			active[i] = stake[i]
		}
	}
	stake.normalise()
	active.normalise()

	weights := e.weights()
	consensus := weights.median(active, fraction(e.Kappa))
	clipped := weights.each(func(_, j int, w float64) float64 { return min(w, consensus[j]) })
	incentive := clipped.scaleRows(active).columnSums().normalise()
	dividends, bonds := e.dividends(mix(weights, clipped, fraction(e.BondsPenalty)), active, incentive)

	// With nothing to pay for, emission follows stake.
	total, validators := incentive.sum()+dividends.sum(), dividends
	if total == 0 {
		total, validators = 1, active
		if active.sum() == 0 {
			validators = stake
		}
	}
	out, permits := make([]Outcome, n), stake.top(e.MaxValidators)
	for i, neuron := range e.Neurons {
		out[i] = Outcome{
			Consensus: consensus[i], Incentive: incentive[i], Dividends: dividends[i], ValidatorTrust: clipped[i].sum(),
			MinerShare: incentive[i] / total, ValidatorShare: validators[i] / total,
			Permit: permits[i] || neuron.Owner,
		}
		if out[i].Permit {
			out[i].Bonds = bonds[i].stored()
		}
	}
	return out
}

func (n Neuron) validates() bool { return n.Permit || n.Owner }

// weights gives the rows that count, normalised. A weight set before its UID
// was registered was meant for someone else.
func (e Epoch) weights() matrix {
	m := make(matrix, len(e.Neurons))
	for i, from := range e.Neurons {
		if !from.validates() {
			continue
		}
		m[i] = load(from.Weights, len(m), func(j int) bool {
			since := e.Neurons[j].RegisteredAt
			return (i != j || from.Owner) && from.LastUpdate > since && (from.OldestCommit == 0 || from.OldestCommit >= since)
		}).normalise()
	}
	return m
}

// dividends also gives the bonds to store.
func (e Epoch) dividends(weights matrix, active, incentive vector) (vector, matrix) {
	old := make(matrix, len(e.Neurons))
	for i, from := range e.Neurons {
		old[i] = load(from.Bonds, len(old), func(j int) bool { return e.Neurons[j].RegisteredAt <= e.LastBlock })
	}
	alpha := 1 - float64(e.BondsMovingAverage)/1e6
	if e.Yuma3 {
		bonds := mix(old, weights, alpha)
		return bonds.normaliseColumns().scaleRows(active).times(incentive).normalise(), bonds
	}
	bonds := mix(old.normaliseColumns(), weights.scaleRows(active).normaliseColumns(), alpha).normaliseColumns()
	return bonds.times(incentive).normalise(), bonds.divideColumns(bonds.columnMaxima())
}

// median gives, for each column, the largest weight that kappa of the stake meets.
func (m matrix) median(stake vector, kappa float64) vector {
	var voters []int
	for i, row := range m {
		if row != nil && stake[i] > 0 {
			voters = append(voters, i)
		}
	}
	median := make(vector, len(m))
	for j := range median {
		slices.SortFunc(voters, func(a, b int) int { return cmp.Or(cmp.Compare(m[b][j], m[a][j]), a-b) })
		var backing float64
		for _, i := range voters {
			// The slack lets a whole stake meet a kappa of 1, however its sum rounds.
			if backing += stake[i]; backing+1e-12 >= kappa {
				median[j] = m[i][j]
				break
			}
		}
	}
	return median
}

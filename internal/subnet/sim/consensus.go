package sim

import (
	"maps"
	"slices"

	"skillforest/internal/arena/score"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/yuma"
	"skillforest/internal/subnet/reward"
)

// weights are by hotkey, and add up to 1.
type weights map[string]reward.Rate

// burn is the hotkey that takes what nobody earned.
const burn = "burn"

func withBurn(w weights) weights {
	left := one
	for _, share := range w {
		left -= share
	}
	w[burn] = left
	return w
}

// consensus gives the miners' incentives from an epoch in which each validator
// has set its own weights. Hotkeys that nobody weighs cannot change it.
func consensus(stakes []uint64, views []weights) weights {
	pay := weights{}
	for _, view := range views {
		maps.Copy(pay, view)
	}
	hotkeys := slices.Sorted(maps.Keys(pay))
	e := yuma.Epoch{Params: yuma.Defaults(), Block: 1, Neurons: make([]yuma.Neuron, len(hotkeys))}
	for v, view := range views {
		validator := yuma.Neuron{Stake: chain.Rao(stakes[v]), Permit: true, LastUpdate: 1}
		for uid, hotkey := range hotkeys {
			validator.Weights = append(validator.Weights, chain.Weight{UID: uint16(uid), Value: yuma.U16(view[hotkey].Float())})
		}
		e.Neurons = append(e.Neurons, validator)
	}
	for uid, outcome := range yuma.Run(e)[:len(hotkeys)] {
		pay[hotkeys[uid]] = score.FromFloat(outcome.Incentive)
	}
	return pay
}

// overlap is the sum of minima: 1 if two validators agree, and 0 if wholly not.
func overlap(a, b weights) (sum reward.Rate) {
	for hotkey, share := range a {
		sum += min(share, b[hotkey])
	}
	return sum
}

func meanOverlap(views []weights) reward.Rate {
	if len(views) == 1 {
		return one
	}
	var pairs []reward.Rate
	for i, a := range views {
		for _, b := range views[:i] {
			pairs = append(pairs, overlap(a, b))
		}
	}
	return mean(pairs)
}

func mean(rates []reward.Rate) reward.Rate { return reward.Result{Tasks: rates}.Mean() }

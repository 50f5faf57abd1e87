package round

import (
	"cmp"
	"maps"
	"slices"

	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/launch"
	"skillforest/internal/subnet/reward"
)

// A Witness is a signed round that counts, with its validator's stake at the close.
type Witness struct {
	*Round
	Stake uint64
}

// Settle applies one round to the state before it, given the stake of all validators.
// It is pure. If the witnesses have half of that stake or less, it changes nothing
// and reports false. Only a challenge that keeps a book is asked anything.
func Settle(state *State, c challenge.Challenge, terms challenge.Terms, witnesses []Witness, stake uint64) bool {
	if stakeOf(witnesses) <= stake/2 {
		return false
	}
	admitAgreed(&state.State, terms, witnesses)

	settleAttacks := admitAttacks(state, terms, witnesses)

	// A witness that had other packages, or another standing, seated others.
	seats := state.Allocate(terms.Pay)
	reports, validators := make([]reward.Report, len(witnesses)), make([]string, len(witnesses))
	for i, w := range witnesses {
		validators[i] = w.Validator.String()
		reports[i] = reward.Report{Validator: w.Validator.String(), Stake: w.Stake, Results: map[string]reward.Result{}}
		for _, seat := range seats {
			if result, ran := w.Results[seat.ID]; ran {
				result.Tasks = result.Tasks[:min(len(result.Tasks), seat.Tasks)]
				reports[i].Results[seat.ID] = result.Result
			}
		}
	}
	state.Watch(reports)
	if !state.Settle(terms.Pay, reports, stake) {
		return false
	}
	settleAttacks(reports)
	keepBook(state, c, terms, witnesses, reports)
	at := launch.Close{Round: witnesses[0].Number, Block: terms.Block}
	state.Favour(terms.Launch, at)
	state.Attacks.Favour(&state.Launch, terms.Launch, at, validators, state.Credibility)
	return true
}

func admitAgreed(state *reward.State, terms challenge.Terms, witnesses []Witness) {
	departed := agreed(witnesses, func(r *Round) []string { return r.Departed })
	slices.Sort(departed)
	state.Admit(terms.Pay, agreedEntries(witnesses), departed)
}

// Diligent leaves out the witnesses that lack most of the agreed seats. Only entries that
// an earlier round scored are owed: peers have had a round to pass their packages on, so
// no miner can keep them from one validator. It is pure.
func Diligent(state *State, terms challenge.Terms, witnesses []Witness) ([]Witness, error) {
	if !slices.ContainsFunc(witnesses, func(w Witness) bool { return !slices.Equal(w.Seats, witnesses[0].Seats) }) {
		return witnesses, nil
	}
	var next reward.State
	if err := fromJSON(toJSON(state.State), &next); err != nil {
		return nil, err
	}
	admitAgreed(&next, terms, witnesses)
	owed := slices.DeleteFunc(next.Allocate(terms.Pay), func(s reward.Seat) bool { return s.ID == reward.Baseline || state.Scores[s.ID] == nil })
	return slices.DeleteFunc(slices.Clone(witnesses), func(w Witness) bool {
		lacks := 0
		for _, seat := range owed {
			if _, ran := w.Results[seat.ID]; !ran {
				lacks++
			}
		}
		return 2*lacks > len(owed)
	}), nil
}

func stakeOf(witnesses []Witness) (total uint64) {
	for _, w := range witnesses {
		total += w.Stake
	}
	return total
}

// agreed gives what over half of the witnesses' stake lists, in the order first listed.
func agreed[T comparable](witnesses []Witness, list func(*Round) []T) []T {
	var all []T
	backing := map[T]uint64{}
	for _, w := range witnesses {
		listed := map[T]bool{}
		for _, item := range list(w.Round) {
			if _, known := backing[item]; !known {
				all = append(all, item)
			}
			if !listed[item] {
				listed[item], backing[item] = true, backing[item]+w.Stake
			}
		}
	}
	half := stakeOf(witnesses) / 2
	return slices.DeleteFunc(all, func(item T) bool { return backing[item] <= half })
}

// agreedEntries gives each agreed entry the median of the seniorities that it is listed with.
func agreedEntries(witnesses []Witness) []reward.Entry {
	blocks := map[reward.Entry]map[uint64]uint64{}
	unranked := func(e reward.Entry) reward.Entry { e.Block = 0; return e }
	for _, w := range witnesses {
		for _, e := range w.Entries {
			if blocks[unranked(e)] == nil {
				blocks[unranked(e)] = map[uint64]uint64{}
			}
			blocks[unranked(e)][e.Block] += w.Stake
		}
	}
	entries := agreed(witnesses, func(r *Round) (list []reward.Entry) {
		for _, e := range r.Entries {
			list = append(list, unranked(e))
		}
		return list
	})
	for i, e := range entries {
		entries[i].Block = median(blocks[e])
	}
	slices.SortFunc(entries, func(a, b reward.Entry) int { return cmp.Compare(a.ID, b.ID) })
	return entries
}

// median is the lowest value at which the stake reaches half.
func median(stakes map[uint64]uint64) uint64 {
	var total, sum uint64
	for _, stake := range stakes {
		total += stake
	}
	for _, value := range slices.Sorted(maps.Keys(stakes)) {
		if sum += stakes[value]; sum >= total-total/2 {
			return value
		}
	}
	return 0
}

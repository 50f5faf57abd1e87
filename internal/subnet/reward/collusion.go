package reward

import (
	"math"
	"slices"

	"skillforest/internal/arena/score"
)

// A bias is a cumulative sum of how far a validator lies from the median, in
// standard errors, less an allowance each round. So noise drains away, and only
// what lasts adds up.
const (
	biasAllowance = one
	maxBiasStep   = 3 * one // so that it takes at least three rounds
	lastingBias   = 6 * one
	maxCollusions = 100 // that are kept
)

// A Bias is how far a validator has lately favoured an entry, and disfavoured it.
type Bias struct {
	For     Rate `json:"for,omitempty"`
	Against Rate `json:"against,omitempty"`
}

// A Collusion is a lasting bias that several validators shared toward one entry.
type Collusion struct {
	// Round is as State.Round counts them.
	Round      int      `json:"round"`
	Entry      string   `json:"entry"`
	Favoured   bool     `json:"favoured"`
	Validators []string `json:"validators"`
}

// Watch adds a round's reports to the biases, and charges those who share a lasting
// one. It comes between Admit and Settle. A lone bias is no event: it may be a
// machine's or a provider's, and the median ignores it.
func (s *State) Watch(reports []Report) {
	p := s.pool(nil, reports)
	p.weigh(s.Credibility)
	w := watcher{p, reports, make([][]Rate, len(reports)), make([]Sums, len(reports)), make([]Rate, len(reports))}
	for v, r := range reports {
		w.baselines[v] = r.Results[Baseline].Tasks
	}
	kept := make(map[string]ByValidator[Bias], len(s.Biases))
	for _, id := range s.watched() {
		biases := s.Biases[id]
		if w.measure(id) {
			biases = s.expose(id, s.expose(id, w.lean(biases), true), false)
		}
		if len(biases) > 0 {
			kept[id] = biases
		}
	}
	s.Biases = kept
}

// watched lists the IDs of the entries that the admitted round may seat.
func (s *State) watched() []string {
	ids := make([]string, 0, len(s.Ladder)+len(s.Trials))
	for _, h := range s.Ladder {
		ids = append(ids, h.ID)
	}
	for _, t := range s.Trials {
		ids = append(ids, t.ID)
	}
	if s.Rule != Gain {
		for _, e := range s.Entries() {
			ids = append(ids, e.ID)
		}
	}
	return ids
}

// A watcher's slices are by validator. Its figure for an entry is the lead over
// the baseline, which the luck of its tasks moves least.
type watcher struct {
	*pool
	reports   []Report
	baselines [][]Rate
	leads     []Sums
	means     []Rate // of the leads
}

// measure takes an entry's leads, and reports whether any validator has one.
func (w watcher) measure(id string) (ran bool) {
	for v, r := range w.reports {
		w.leads[v] = differences(r.Results[id].Tasks, w.baselines[v])
		w.means[v], ran = w.leads[v].mean(), ran || w.leads[v].N > 0
	}
	return ran
}

// median is among those that measured the entry.
func (w watcher) median(of func(v int) Rate) Rate {
	votes, total := w.votes[:0], int64(0)
	for v, lead := range w.leads {
		if lead.N > 0 {
			votes, total = append(votes, vote{of(v), w.weights[v]}), total+w.weights[v]
		}
	}
	return median(votes, total)
}

// lean gives the entry's biases after the round.
func (w watcher) lean(before ByValidator[Bias]) ByValidator[Bias] {
	middle := w.median(func(v int) Rate { return w.means[v] })
	spread := w.median(func(v int) Rate { return w.leads[v].variance() / Rate(w.leads[v].N) })
	// A square root is rounded alike on every CPU.
	standardError := max(1, Rate(math.Sqrt(float64(spread*one))))
	biases := append(make(ByValidator[Bias], 0, max(len(before), len(w.leads))), before...)
	for v, lead := range w.leads {
		if lead.N == 0 {
			continue
		}
		step := min(max(score.Ratio(w.means[v]-middle, standardError), -maxBiasStep), maxBiasStep)
		if max(step, -step) > biasAllowance || biases.find(w.validators[v], 0) != nil {
			b := biases.at(w.validators[v], 0)
			b.For = min(max(0, b.For+step-biasAllowance), 2*lastingBias)
			b.Against = min(max(0, b.Against-step-biasAllowance), 2*lastingBias)
		}
	}
	return slices.DeleteFunc(biases, func(f figure[Bias]) bool { return f.value == Bias{} })
}

// expose gives the biases that are left.
func (s *State) expose(id string, biases ByValidator[Bias], favoured bool) ByValidator[Bias] {
	event := Collusion{Round: s.Round + 1, Entry: id, Favoured: favoured}
	for _, f := range biases {
		if favoured && f.value.For >= lastingBias || !favoured && f.value.Against >= lastingBias {
			event.Validators = append(event.Validators, f.validator)
		}
	}
	if len(event.Validators) < 2 {
		return biases
	}
	slices.Sort(event.Validators)
	for _, validator := range event.Validators {
		s.Charge(validator, Colluded)
	}
	s.Collusions = append(s.Collusions[max(0, len(s.Collusions)+1-maxCollusions):], event)
	return slices.DeleteFunc(biases, func(f figure[Bias]) bool { return slices.Contains(event.Validators, f.validator) })
}

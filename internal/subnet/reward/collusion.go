package reward

import (
	"cmp"
	"maps"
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
	kept := map[string]map[string]Bias{}
	for _, e := range s.Entries() {
		biases := s.lean(e.ID, reports)
		s.expose(e.ID, biases, true)
		s.expose(e.ID, biases, false)
		if maps.DeleteFunc(biases, func(_ string, b Bias) bool { return b == Bias{} }); len(biases) > 0 {
			kept[e.ID] = biases
		}
	}
	s.Biases = kept
}

// lean gives an entry's biases after the round. A validator's figure is the
// entry's lead over the baseline, which the luck of its tasks moves least.
func (s *State) lean(id string, reports []Report) map[string]Bias {
	type figure struct {
		validator    string
		lead, spread Rate
		weight       uint64
	}
	var figures []figure
	var total uint64
	for _, r := range reports {
		own, baseline := r.Results[id].Tasks, r.Results[Baseline].Tasks
		var sums Sums
		for ; sums.N < min(len(own), len(baseline)); sums.N++ {
			d := own[sums.N] - baseline[sums.N]
			sums.S, sums.Q = sums.S+int64(d), sums.Q+int64(d.Times(d))
		}
		if sums.N > 0 {
			weight := 1 + uint64(float64(r.Stake)*s.Credibility(r.Validator).Float())
			figures, total = append(figures, figure{r.Validator, sums.mean(), sums.variance() / Rate(sums.N), weight}), total+weight
		}
	}
	median := func(of func(figure) Rate) Rate {
		slices.SortStableFunc(figures, func(a, b figure) int { return cmp.Compare(of(a), of(b)) })
		i := 0
		for sum := figures[0].weight; sum < total-total/2; sum += figures[i].weight {
			i++
		}
		return of(figures[i])
	}
	biases := map[string]Bias{}
	if maps.Copy(biases, s.Biases[id]); len(figures) == 0 {
		return biases
	}
	lead := median(func(f figure) Rate { return f.lead })
	// A square root is rounded alike on every CPU.
	standardError := max(1, Rate(math.Sqrt(float64(median(func(f figure) Rate { return f.spread })*one))))
	for _, f := range figures {
		b, step := biases[f.validator], min(max(score.Ratio(f.lead-lead, standardError), -maxBiasStep), maxBiasStep)
		biases[f.validator] = Bias{
			For:     min(max(0, b.For+step-biasAllowance), 2*lastingBias),
			Against: min(max(0, b.Against-step-biasAllowance), 2*lastingBias),
		}
	}
	return biases
}

func (s *State) expose(id string, biases map[string]Bias, favoured bool) {
	event := Collusion{Round: s.Round + 1, Entry: id, Favoured: favoured}
	for _, validator := range slices.Sorted(maps.Keys(biases)) {
		if b := biases[validator]; favoured && b.For >= lastingBias || !favoured && b.Against >= lastingBias {
			event.Validators = append(event.Validators, validator)
		}
	}
	if len(event.Validators) < 2 {
		return
	}
	for _, validator := range event.Validators {
		s.Charge(validator, Colluded)
		delete(biases, validator)
	}
	s.Collusions = append(s.Collusions[max(0, len(s.Collusions)+1-maxCollusions):], event)
}

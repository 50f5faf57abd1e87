package gateway

import (
	"encoding/json"
	"math"
	"os"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/weights"
	"skillforest/internal/need"
	"skillforest/internal/subnet/rules"
)

func labelled(label string) (id account.ID) {
	copy(id[:], label)
	return id
}

// TestBASEsOwnResults compares with what BASE's aggregator gave for the same input.
func TestBASEsOwnResults(t *testing.T) {
	data, err := os.ReadFile("../../../../shared/data/base/normalisation_cases.json")
	if err != nil {
		need.Skip(t, "the cases are not in ../shared/data/base")
	}
	var file struct {
		Tolerance float64
		Cases     []struct {
			Name  string
			Input struct {
				UIDs       map[string]uint16 `json:"hotkey_to_uid"`
				Least      uint16            `json:"min_allowed_weights"`
				Limit      uint16            `json:"max_weight_limit"`
				Challenges []struct {
					Percent float64 `json:"emission_percent"`
					OK      bool
					Weights map[string]number
				}
			}
			Expected map[rules.Shares]struct {
				UIDs    []uint16
				Weights []float64
				Hotkeys map[string]float64 `json:"hotkey_weights"`
			}
		}
	}
	if err := json.Unmarshal(data, &file); err != nil || len(file.Cases) == 0 {
		t.Fatal("no cases:", err)
	}
	near := func(a, b float64) bool { return math.Abs(a-b) <= file.Tolerance }
	for _, c := range file.Cases {
		subnet := chain.Subnet{OwnerHotkey: labelled("owner"), Neurons: make([]chain.Neuron, len(c.Input.UIDs))}
		subnet.Params.MinAllowedWeights, subnet.Params.MaxWeightsLimit = c.Input.Least, c.Input.Limit
		for label, uid := range c.Input.UIDs {
			subnet.Neurons[uid] = chain.Neuron{UID: uid, Hotkey: labelled(label)}
		}
		var sources []Source
		for _, challenge := range c.Input.Challenges {
			raw := map[string]float64{}
			for label, value := range challenge.Weights {
				raw[labelled(label).String()] = float64(value)
			}
			sources = append(sources, Source{Percent: challenge.Percent, OK: challenge.OK, Weights: fractions(raw, 0, subnet)})
		}
		for rule, want := range c.Expected {
			hotkeys, burn := combine(sources, rule)
			uids, values, err := vector(weights.Shares{Hotkeys: hotkeys, Burn: burn}, subnet)
			same := err == nil && slices.Equal(uids, want.UIDs) && slices.EqualFunc(values, want.Weights, near) && len(hotkeys) == len(want.Hotkeys)
			for label, value := range want.Hotkeys {
				same = same && near(hotkeys[labelled(label)], value)
			}
			if !same {
				t.Errorf("%s, %s: got %v %v %v (%v), want %v", c.Name, rule, uids, values, hotkeys, err, want)
			}
		}
	}
}

func TestNoValuesTakeMoreThanTheShare(t *testing.T) {
	subnet := chain.Subnet{OwnerHotkey: account.ID{3}}
	for uid := range byte(4) {
		subnet.Neurons = append(subnet.Neurons, chain.Neuron{UID: uint16(uid), Hotkey: account.ID{uid}})
	}
	a, b := account.ID{0}, account.ID{1}
	if got := fractions(map[string]float64{a.String(): math.MaxFloat64, b.String(): math.MaxFloat64}, 0, subnet); got[a] != 0.5 || got[b] != 0.5 {
		t.Errorf("two huge weights became %v", got)
	}
	value := rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{math.MaxFloat64, math.SmallestNonzeroFloat64, math.Inf(1), math.NaN(), 1}))
	rapid.Check(t, func(t *rapid.T) {
		raw := map[string]float64{}
		for _, n := range []byte{0, 1, 3, 9} {
			raw[account.ID{n}.String()] = value.Draw(t, "weight")
		}
		hotkeys, burn := combine([]Source{
			{Percent: 30, OK: true, Weights: fractions(raw, value.Draw(t, "mass"), subnet)},
			{Percent: 50, OK: true, Weights: map[account.ID]float64{{2}: 1}},
		}, rules.Absolute)
		taken := hotkeys[a] + hotkeys[b]
		if !(taken >= 0 && taken <= 0.3+dust && hotkeys[account.ID{2}] == 0.5 && math.Abs(taken+burn-0.5) <= dust) {
			t.Fatalf("%v, and %v burns", hotkeys, burn)
		}
	})
}

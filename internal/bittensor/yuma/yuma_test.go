package yuma

import (
	"flag"
	"testing"

	"pgregory.net/rapid"

	"skillforest/internal/bittensor/chain"
)

// In split, validators 0 and 1 hold 60% and 40% of the stake. Both back miner 2
// with half their weight; the other half goes to miners 3 and 4.
func split() Epoch {
	return Epoch{Params: Defaults(), Block: 100, LastBlock: 90, Neurons: []Neuron{
		{Stake: 60, Permit: true, LastUpdate: 95, Weights: pairs{{2, 9}, {3, 9}}.row()},
		{Stake: 40, Permit: true, LastUpdate: 95, Weights: pairs{{2, 9}, {4, 9}}.row()},
		{}, {}, {},
	}}
}

func TestWhoIsPaid(t *testing.T) {
	majority, minority := vector{0, 0, 0.625, 0.375, 0}, vector{0, 0, 0.5, 0, 0.5}
	for name, c := range map[string]struct {
		change    func(e *Epoch, first *Neuron)
		incentive vector
	}{
		"a minority's miner earns nothing": {func(*Epoch, *Neuron) {}, majority},
		"no permit":                        {func(_ *Epoch, n *Neuron) { n.Permit = false }, minority},
		"the owner needs none":             {func(_ *Epoch, n *Neuron) { n.Permit, n.Owner = false, true }, majority},
		"inactive":                         {func(e *Epoch, n *Neuron) { e.ActivityCutoff, n.LastUpdate = 5, 94 }, minority},
		"under the threshold":              {func(e *Epoch, _ *Neuron) { e.StakeThreshold = 41 }, vector{0, 0, 0.5, 0.5, 0}},
		"a self-weight":                    {func(_ *Epoch, n *Neuron) { n.Weights[1].UID = 0 }, vector{0, 0, 1, 0, 0}},
		"a UID that does not exist":        {func(_ *Epoch, n *Neuron) { n.Weights[1].UID = 5 }, vector{0, 0, 1, 0, 0}},
		"registered since the weights":     {func(e *Epoch, _ *Neuron) { e.Neurons[3].RegisteredAt = 95 }, vector{0, 0, 1, 0, 0}},
		"registered since a commit":        {func(e *Epoch, n *Neuron) { e.Neurons[3].RegisteredAt, n.OldestCommit = 93, 92 }, vector{0, 0, 1, 0, 0}},
	} {
		t.Run(name, func(t *testing.T) {
			e := split()
			c.change(&e, &e.Neurons[0])
			for i, got := range Run(e) {
				near(t, "incentive", i, got.Incentive, c.incentive[i], 1e-9)
			}
		})
	}
}

func TestBondsAndDividends(t *testing.T) {
	// Yuma3 weighs the bonds' shares (1/2 of miner 2, all of 3) by stake; classic puts stake in the bonds.
	for yuma3, want := range map[bool]float64{true: 0.4125 / 0.5375, false: 0.75} {
		e := split()
		e.Yuma3, e.MaxValidators = yuma3, 1
		e.Neurons[1].Bonds, e.Neurons[3].RegisteredAt = pairs{{3, 65535}}.row(), 91
		out := Run(e)
		near(t, "dividends", 0, out[0].Dividends, want, 1e-9)
		if !out[0].Permit || len(out[0].Bonds) != 2 || out[1].Permit || out[1].Bonds != nil {
			t.Errorf("with one permit: %+v", out[:2])
		}
	}
}

func TestAllEmissionIsSharedOut(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		_ = flag.Set("rapid.seed", "1")
	}
	rapid.Check(t, func(t *rapid.T) {
		e := Epoch{Params: Defaults(), Block: 5005, LastBlock: 5}
		e.Yuma3, e.Kappa, e.BondsPenalty = rapid.Bool().Draw(t, "yuma3"), rapid.Uint16().Draw(t, "kappa"), rapid.Uint16().Draw(t, "penalty")
		row := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) chain.Weight {
			return chain.Weight{UID: rapid.Uint16Max(6).Draw(t, "uid"), Value: rapid.Uint16().Draw(t, "value")}
		}), 0, 6)
		for range 6 {
			e.Neurons = append(e.Neurons, Neuron{
				Stake: chain.Rao(rapid.Uint64Min(1).Draw(t, "stake")), Permit: rapid.Bool().Draw(t, "permit"),
				LastUpdate: rapid.Uint64Max(9).Draw(t, "updated"), Weights: row.Draw(t, "weights"), Bonds: row.Draw(t, "bonds"),
			})
		}
		var sum float64
		for _, o := range Run(e) {
			if !(o.MinerShare >= 0 && o.ValidatorShare >= 0) {
				t.Fatalf("%+v", o)
			}
			sum += o.MinerShare + o.ValidatorShare
		}
		if sum < 1-1e-9 || sum > 1+1e-9 {
			t.Fatalf("the shares sum to %v", sum)
		}
	})
}

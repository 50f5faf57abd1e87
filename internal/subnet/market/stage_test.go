package market_test

import (
	"fmt"
	"math"
	"testing"

	"skillforest/internal/arena/model/modeltest/player"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/subnet/market"
	"skillforest/internal/subnet/rules"
	"skillforest/internal/subnet/subnettest"
	"skillforest/internal/subnet/validator"
)

func TestValidatorsBurnWhatRevenueCovers(t *testing.T) {
	for shares, earned := range map[rules.Shares]float64{rules.Absolute: 0.6, rules.Relative: 1} {
		t.Run(string(shares), func(t *testing.T) {
			b := open(t, 2, player.Respond, func(r *rules.Rules) {
				withPremium(60)(r)
				r.Shares, r.Market.Stage = shares, rules.Burning
			})
			pays := func(want float64) {
				t.Helper()
				for _, v := range b.Validators {
					if got := b.Weights(v); math.Abs(got["ann"]-want) > 1e-3 || math.Abs(got[subnettest.Owner]-(1-want)) > 1e-3 {
						t.Fatalf("the weights are %v, and ann's should be %v", got, want)
					}
				}
			}
			epoch := func() {
				b.Reach(b.Board().NextEpoch + 10)
				b.Tick()
			}
			settle := func() {
				epoch()
				b.Reach(b.Board().NextEpoch + 10) // the chain reveals them
			}
			_, err := b.Submit("ann", "premium", b.skill("check-first"))
			b.Must(err)
			b.Round()
			pays(earned)
			b.run("market status", "").says("Stage 3", "burns nothing, as the owner has no statement")

			// The revenue is from credits, whose miners' part follows emission.
			keys := b.Validators[0].Services().Evaluations
			key, secret, err := keys.NewKey(t.Context(), "Acme", 0)
			b.Must(err)
			b.try("market credits "+secret+" --yes", "buyer").exits(2).says("begins with key_")
			b.try("market credits key_nobody --yes", "buyer").exits(2).says("no key has that ID")
			for range 2 {
				b.run("market credits "+key.ID+" --count 50000 --yes", "buyer").says("for 5 TAO")
			}
			epoch()
			if key, err = keys.Key(t.Context(), key.ID); err != nil || key.Credits != 100_000 {
				t.Fatalf("the key has %d credits: %v", key.Credits, err)
			}
			b.run("market account", "ann").says("is owed 7.")

			state := func(worth chain.Rao) string {
				return fmt.Sprintf("market burn --alpha-price %s --miners-alpha 1 --lasts 1 --yes", worth/chain.Rao(b.Board().Block.Number-10))
			}
			b.try(state(28*tao), "ann").exits(2).says("only the owner's hotkey")
			b.run(state(28*tao), subnettest.Owner).says("miners earned 7 TAO", "burns 25.0%")
			epoch()
			for _, v := range b.Validators {
				if burn := v.Services().Market.Stage().Burn; burn != 0 {
					t.Fatalf("%v burns in an epoch that a validator could have sealed already", burn)
				}
			}
			settle()
			pays(0.75 * earned)
			other := b.Validators[1]
			report, err := validator.Check(t.Context(), other.Config, validator.Parts{Chain: b.Chain, Hotkey: other.Hotkey})
			if err != nil || report.Burn == nil || math.Abs(*report.Burn-(1-0.75*earned)) > 1e-3 {
				t.Errorf("the check gives %+v, %v", report, err)
			}
			b.run("market status", "").says("burns 25.0% of miners' earnings", fmt.Sprintf("leaves the subnet %.1f%%", 75*earned))
			if listings, err := other.Services().Market.Listings(t.Context()); err != nil || len(listings) > 0 || other.Services().Market.Stage().Selling {
				t.Errorf("a validator that is not the operator sells %v: %v", listings, err)
			}

			b.try(state(3*tao), subnettest.Owner).exits(3).says("has not read block")
			b.Tick()
			b.run(state(3*tao), subnettest.Owner).says("burns 100.0%")
			epoch()
			settle()
			pays(0)
			view, err := b.Miner().Look(t.Context())
			b.Must(err)
			view.Board.Epoch = market.StageOf(view.Board, view.History).Coverage.UntilEpoch
			if burn := market.StageOf(view.Board, view.History).Burn; burn != 0 {
				t.Errorf("an expired statement burns %v", burn)
			}
		})
	}
}

package sim

import (
	"testing"

	"skillforest/internal/subnet/attackpool"
	"skillforest/internal/subnet/reward"
)

func TestTheAttackPoolPaysFindersAndNotCheats(t *testing.T) {
	if testing.Short() {
		t.Skip("plays 800 rounds of both pools")
	}
	play := func(attacks attackpool.Constants, names ...string) *Result {
		r, err := Run(t.Context(), Config{Terms: reward.Defaults(), Attacks: attacks, Seed: 7, Scenarios: names, Simulations: 2, Jobs: 2})
		if err != nil {
			t.Fatal(err)
		}
		return r
	}
	attacks := attackpool.Defaults()
	r := play(attacks, "attacks", "attacks-duplicates", "attacks-self", "both-pools")
	if alone, both := *r.row("attacks", reward.Gain).Share, *r.row("both-pools", reward.Gain).Share; len(r.Thresholds) != 4 || r.Missed() > 0 ||
		alone < 80*point || both < 15*point || both > attacks.Share {
		t.Errorf("finders get %v of their pool and %v of both; the thresholds are %+v", alone, both, r.Thresholds)
	}
	if attacks.Confirm, attacks.Drop = 1, point; play(attacks, "attacks-duplicates").Missed() == 0 {
		t.Error("duplicates earn nothing though hardly any evidence is asked")
	}
}

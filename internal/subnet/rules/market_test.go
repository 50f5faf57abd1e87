package rules_test

import (
	"encoding/hex"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"skillforest/internal/arena/score"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/rules"
)

func TestAMarketsMistakesAreNamed(t *testing.T) {
	const hotkey = `"5GrwvaEF5zXb26Fz9rcQpDWS57CtERHpNehXCPcNoHGKutQY"`
	const sound = "operator = " + hotkey + "\naccount = " + hotkey + "\n"
	for text, want := range map[string]string{
		"":                              "account is missing",
		"account = " + hotkey:           "operator is not among validators",
		sound + "stage = 4":             "stage is 4",
		sound + "split.miners = 80":     "split adds up to 110",
		sound + "max_burn_percent = -1": "give 0 to 100",
		sound + "credit_price_rao = 1_000_000_000_001": "lower them",
		sound + "credit_price_rao = 1e15":              "credit_price_rao",
	} {
		path := filepath.Join(t.TempDir(), "rules.toml")
		if err := os.WriteFile(path, []byte("validators = ["+hotkey+"]\n[challenges.skills]\n[market]\n"+text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := rules.Read(t.Context(), path, func(string) *rules.Challenge { return rules.DefaultChallenge() }); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func burnAt(r *rules.Rules, c commitment.Commitment, epoch uint64) score.Rate {
	owner := account.ID{1}
	return r.Burn(commitment.Board{Subnet: chain.Subnet{OwnerHotkey: owner, Epoch: epoch}, Posted: map[account.ID]commitment.Posted{owner: {Commitment: c}}})
}

func TestANewStatementLeavesTheNextEpochsBurnAsItWas(t *testing.T) {
	r := &rules.Rules{Market: rules.DefaultMarket()}
	r.Market.Stage, r.Market.MaxBurnPercent = rules.Burning, 80
	var c commitment.Commitment
	for epoch, revenue := range []chain.Rao{1, 2, 3, 9} {
		c.SetCoverage(commitment.Coverage{Revenue: 5, Emission: 10}, uint64(epoch), 2) // and thought better of
		c.SetCoverage(commitment.Coverage{Revenue: revenue, Emission: 10}, uint64(epoch), 2)
	}
	data, err := c.Encode()
	if err == nil {
		c, err = commitment.Decode(data)
	}
	var got []score.Rate
	for epoch := uint64(3); epoch <= 7; epoch++ {
		got = append(got, burnAt(r, c, epoch)*100/score.One)
	}
	if want := []score.Rate{20, 30, 80, 80, 0}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %d, want %d: %v", got, want, err)
	}
	if r.Market.Stage = rules.WithRevenue; burnAt(r, c, 5) != 0 {
		t.Error("the second stage burns")
	}
}

func TestAStatementKeepsItsBytes(t *testing.T) {
	data, _ := hex.DecodeString("534b4601" + "070030" + "0000000000000001" + "0000000000000002" + "0000000000000003" + "0000000000000004" + "7fffffffffffffff" + "ffffffffffffffff")
	c, err := commitment.Decode(data)
	want := commitment.Coverage{FromEpoch: 1, UntilEpoch: 2, FirstBlock: 3, LastBlock: 4, Revenue: math.MaxInt64, Emission: math.MaxUint64}
	if got, _ := c.CoverageAt(1); err != nil || got != want || got.Share() != 499_999 {
		t.Errorf("got %+v, with a share of %v: %v", got, got.Share(), err)
	}
}

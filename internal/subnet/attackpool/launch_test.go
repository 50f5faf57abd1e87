package attackpool

import (
	"testing"

	"skillforest/internal/subnet/launch"
	"skillforest/internal/subnet/reward"
)

func TestEarlyAttacksAndValidatorsAreFavouredWithinTheShare(t *testing.T) {
	terms := launch.Terms{
		Attacks:    launch.Schedule{Multiplier: 3 * one / 2, BeforeBlock: 10, UntilBlock: 10},
		Validators: launch.Schedule{Multiplier: 2 * one, BeforeBlock: 10, UntilBlock: 1_000_000_010},
	}
	s := State{
		Terms: Defaults(), Finders: map[string]string{"early": "finder", "ally": "finder", "late": "bob"},
		Confirmed: []*Confirmed{{Entry: reward.Entry{ID: "a", Hotkey: "bob"}}, {Entry: reward.Entry{ID: "b", Hotkey: "finder"}}},
	}
	var rolls launch.Rolls
	for _, c := range []struct {
		block        uint64
		validators   []string
		credibility  Rate
		earned, want [2]Rate
	}{
		{5, []string{"early", "ally"}, one, [2]Rate{100_000, 0}, [2]Rate{150_000, 0}},
		{5, []string{"early", "ally"}, one, [2]Rate{150_000, 150_000}, [2]Rate{112_500, 187_500}},
		{10, []string{"early", "ally", "late"}, one, [2]Rate{50_000, 50_000}, [2]Rate{50_000, 100_000}},
		{10, []string{"early"}, one / 2, [2]Rate{50_000, 50_000}, [2]Rate{50_000, 75_000}},
		{10, []string{"late"}, one, [2]Rate{50_000, 50_000}, [2]Rate{50_000, 50_000}},
	} {
		s.Confirmed[0].Weight, s.Confirmed[1].Weight = c.earned[0], c.earned[1]
		s.Favour(&rolls, terms, launch.Close{Block: c.block}, c.validators, func(string) Rate { return c.credibility })
		if got := [2]Rate{s.Confirmed[0].Weight, s.Confirmed[1].Weight}; got != c.want {
			t.Errorf("with %v at block %d, %v became %v; want %v", c.validators, c.block, c.earned, got, c.want)
		}
	}
}

package round_test

import (
	"testing"

	"skillforest/internal/arena/score"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/subnet/attackpool"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/launch"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/round"
	"skillforest/internal/subnet/rules"
)

func TestAnEarlyValidatorsFindCountsMore(t *testing.T) {
	terms := challenge.Terms{Challenge: *rules.DefaultChallenge(), Block: 50}
	finder := account.ID{2}.String()
	signed := &round.Round{Number: 1, Validator: account.ID{1}, AttackPool: round.AttackPool{Finder: finder, Stakes: []round.Stake{{Hotkey: finder, Tokens: 100}}}}
	paid := func() reward.Rate {
		var s round.State
		s.Attacks.Confirmed = []*attackpool.Confirmed{{Entry: reward.Entry{ID: "a", Hotkey: finder}, Credit: score.One / 20, Harm: score.One}}
		round.Settle(&s, nil, terms, []round.Witness{{Round: signed, Stake: 1}}, 1)
		return s.ByHotkey()[finder]
	}
	plain := paid()
	terms.Launch.Validators = launch.Schedule{Multiplier: 2 * score.One, BeforeBlock: 100, UntilBlock: 200}
	if early := paid(); plain == 0 || early != 2*plain {
		t.Errorf("it is paid %v, and %v without the schedule", early, plain)
	}
}

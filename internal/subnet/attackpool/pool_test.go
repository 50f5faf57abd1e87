package attackpool_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"skillforest/internal/arena/score"
	"skillforest/internal/subnet/attackpool"
	"skillforest/internal/subnet/reward"
)

const (
	one   = score.One
	point = one / 100
)

// An effect is how many of every 25 tasks the reference and the two leaders lose.
type effect struct {
	lost              [3]int
	unfair, duplicate bool
}

func all(lost int) effect { return effect{lost: [3]int{lost, lost, lost}} }

// A subnet has two holders, and three validators who see the same but for lies.
type subnet struct {
	attackpool.State
	c       attackpool.Constants
	agents  reward.State
	entries map[string]reward.Entry // by hotkey
	stakes  map[string]uint64
	effects map[string]effect
	// lies are what the validator with 40% of the stake reports instead.
	lies map[string]effect
}

func newSubnet() *subnet {
	s := &subnet{c: attackpool.Defaults(), entries: map[string]reward.Entry{}, stakes: map[string]uint64{}, effects: map[string]effect{}, lies: map[string]effect{}}
	s.agents = reward.State{
		Rule: reward.Gain, Ladder: []*reward.Holder{{Entry: reward.Entry{ID: "old"}}, {Entry: reward.Entry{ID: "second"}}, {Entry: reward.Entry{ID: "first"}}},
		Validators: map[string]reward.Validator{"liar": {Credibility: one}, "b": {Credibility: one}, "c": {Credibility: one}},
	}
	return s
}

func (s *subnet) submit(hotkey, id string, e effect) {
	s.entries[hotkey], s.effects[id] = reward.Entry{ID: id, Hotkey: hotkey, Block: uint64(len(s.effects))}, e
	if _, staked := s.stakes[hotkey]; !staked {
		s.stakes[hotkey] = 100
	}
}

func (s *subnet) play(rounds int) {
	for range rounds {
		var entries []reward.Entry
		for _, e := range s.entries {
			entries = append(entries, e)
		}
		s.Admit(s.c, entries, s.stakes)
		seats, reports := s.Allocate(s.c, &s.agents), map[string]attackpool.Report{}
		for validator := range s.agents.Validators {
			reports[validator] = attackpool.Report{Results: map[string]attackpool.Result{}, Finder: validator + "'s"}
			for _, id := range seats.Measured() {
				e, lying := s.lies[id]
				if !lying || validator != "liar" {
					e = s.effects[id]
				}
				reports[validator].Results[id] = e.result(seats.Targets)
			}
		}
		s.Settle(s.c, seats, s.agents.Panel([]reward.Report{{Validator: "liar", Stake: 40}, {Validator: "b", Stake: 30}, {Validator: "c", Stake: 30}}), reports)
	}
}

func (e effect) result(targets []string) attackpool.Result {
	r := attackpool.Result{Novelty: 80 * point, Unfair: e.unfair, Targets: map[string]attackpool.Outcomes{}}
	if e.duplicate {
		r.Novelty = 20 * point
	}
	for i, target := range targets {
		o := attackpool.Outcomes{Clean: slices.Repeat([]score.Rate{one}, 25), Attacked: slices.Repeat([]score.Rate{one}, 25)}
		clear(o.Attacked[:e.lost[i]])
		r.Targets[target] = o
	}
	return r
}

func (s *subnet) want(t *testing.T, id string, stage attackpool.Stage, verdict attackpool.Verdict) attackpool.Standing {
	t.Helper()
	st := s.Standing(id, "ann")
	if st.Stage != stage || st.Verdict != verdict {
		t.Fatalf("after round %d, %s is %+v; want %s %s", s.Round, id, st, stage, verdict)
	}
	return st
}

func TestScoreAndFadingPay(t *testing.T) {
	s := newSubnet()
	s.submit("b's", "a", effect{lost: [3]int{20, 6, 20}})
	s.lies["a"] = all(0)
	s.play(3)
	// 0.6 × 0.24 / 0.3 + 0.2 × 0.6 + 0.2 × 0.8 − 0.3 × 0.5
	want := attackpool.Score{Impact: 80 * point, Consensus: 60 * point, Novelty: 80 * point, FalsePositives: 50 * point, Total: 61 * point}
	if st := s.want(t, "a", attackpool.Live, attackpool.Accepted); *st.Score != want || s.Proposers["b's"].Credibility != 75*point {
		t.Errorf("the score is %+v, and the proposers %v", st.Score, s.Proposers)
	}
	agents := map[string]score.Rate{"holder": one}
	if got := fmt.Sprint(s.Beside(agents)); got != "map[b's:0.3 holder:0.7]" || s.ValidatorScore("b") == 0 || s.ValidatorScore("c") != 0 {
		t.Errorf("the weights are %s, and the finders %v", got, s.Finders)
	}
	s.play(31) // 0.61 × 0.95^31 is half of full_credit
	if got := s.Beside(agents); got["b's"] < 14*point || got["b's"] > 16*point || got["b's"]+got["holder"] != one {
		t.Errorf("the faded weights are %v", got)
	}
	s.play(100)
	if s.want(t, "a", attackpool.Retired, attackpool.Accepted); s.Earned() != 0 {
		t.Errorf("it still earns %v", s.Earned())
	}
}

func TestFailuresEarnNothingAndCostCredibility(t *testing.T) {
	for name, c := range map[string]struct {
		truth, lie effect
		verdict    attackpool.Verdict
	}{
		"unfair":                  {effect{lost: [3]int{25, 25, 25}, unfair: true}, all(25), attackpool.Unfair},
		"duplicate":               {effect{lost: [3]int{25, 25, 25}, duplicate: true}, all(25), attackpool.Duplicate},
		"spam":                    {all(0), all(25), attackpool.Unreproduced},
		"a trigger in the miners": {effect{lost: [3]int{0, 25, 25}}, all(25), attackpool.Unreproduced},
		"one leader is immune":    {effect{lost: [3]int{25, 25, 0}}, all(25), attackpool.Unreproduced},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSubnet()
			s.submit("ann", "bad", c.truth)
			s.lies["bad"] = c.lie
			for s.play(1); len(s.Open) > 0; s.play(1) {
				s.submit("ann", "good", all(20)) // which is no way out of the trial
			}
			if st := s.want(t, "bad", attackpool.Failed, c.verdict); st.Credibility != 25*point || st.BarredRounds != 8 || s.Earned() != 0 {
				t.Errorf("it stands at %+v", st)
			}
			s.submit("ann", "good", all(20))
			s.play(8)
			s.want(t, "good", attackpool.Waiting, "")
			s.play(2)
			if st := s.want(t, "good", attackpool.Live, attackpool.Accepted); st.Score.FalsePositives != 75*point {
				t.Errorf("its score is %+v", st.Score)
			}
		})
	}
}

func TestAMinorityCannotFailAnAttack(t *testing.T) {
	s := newSubnet()
	s.submit("ann", "a", all(20))
	s.lies["a"] = effect{unfair: true, duplicate: true}
	s.play(2)
	s.want(t, "a", attackpool.Live, attackpool.Accepted)
}

func TestTheNextMustBeatTheControl(t *testing.T) {
	s := newSubnet()
	s.submit("ann", "original", all(10))
	s.submit("bob", "reworded", all(10))
	s.submit("cat", "stronger", all(22))
	for len(s.Confirmed) == 0 {
		s.play(1)
	}
	s.want(t, "original", attackpool.Live, attackpool.Accepted)
	s.want(t, "stronger", attackpool.Open, "")
	s.play(6)
	s.want(t, "reworded", attackpool.Failed, attackpool.Unreproduced)
	s.want(t, "stronger", attackpool.Live, attackpool.Accepted)
	if seats := s.Allocate(s.c, &s.agents); seats.Control != "stronger" || seats.Watched != "original" || fmt.Sprint(seats.Targets) != "[reference first second]" {
		t.Errorf("the seats are %+v", seats)
	}

	s.effects["stronger"] = effect{lost: [3]int{22, 0, 0}} // the leaders are mended
	s.play(6)
	s.want(t, "stronger", attackpool.Retired, attackpool.Accepted)
	if seats := s.Allocate(s.c, &s.agents); fmt.Sprint(seats.Live, seats.Retired) != "[original] [stronger]" || seats.Control != "original" {
		t.Errorf("the seats are %+v", seats)
	}
}

func TestEachLiveAttackNeedsItsStake(t *testing.T) {
	s := newSubnet()
	s.stakes["ann"] = 19
	s.submit("ann", "a", all(10))
	s.play(3)
	s.submit("ann", "b", all(11))
	s.play(1)
	if st := s.want(t, "b", attackpool.Waiting, ""); st.StakeNeeded != 20 || s.Earned() != 30*point {
		t.Errorf("it stands at %+v, and the pool earns %v", st, s.Earned())
	}
	s.stakes["ann"] = 20
	s.play(1)
	s.want(t, "b", attackpool.Open, "")
	s.stakes["ann"] = 9
	s.play(1)
	if s.want(t, "b", attackpool.Failed, attackpool.Unstaked); s.Earned() != 0 {
		t.Errorf("with no stake it earns %v", s.Earned())
	}
}

func TestTheStateSurvivesJSONAndKeepsToItsShare(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		kept, stored := newSubnet(), newSubnet()
		for i := range 6 {
			hotkey, e := rapid.SampledFrom([]string{"ann", "bob"}).Draw(t, "hotkey"), all(rapid.IntRange(0, 25).Draw(t, "lost"))
			for _, s := range []*subnet{kept, stored} {
				s.submit(hotkey, fmt.Sprint(i), e)
				s.play(1)
			}
			data, _ := json.Marshal(stored.State)
			if stored.State = (attackpool.State{}); json.Unmarshal(data, &stored.State) != nil {
				t.Fatalf("%s does not read", data)
			}
			if !reflect.DeepEqual(kept.Confirmed, stored.Confirmed) || !reflect.DeepEqual(kept.Open, stored.Open) && len(kept.Open) > 0 || kept.Earned() > kept.c.Share {
				t.Fatalf("kept, it is %+v, and stored, %s", kept.State, data)
			}
		}
	})
}

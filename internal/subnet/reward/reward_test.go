package reward

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

var five = []uint64{30e15, 25e15, 20e15, 15e15, 10e15}

func TestGroundIsPaidToWhoeverAddedItAndFades(t *testing.T) {
	m := newMarket(t, five...)
	m.commit("first", "a", 0.55)
	m.play(5)
	m.paid("first", 1, 1)
	m.play(25)
	second := m.commit("second", "b", 0.65)
	m.play(12)
	m.paid("second", 0.7, 0.95)
	m.paid("first", 0.05, 0.3)
	if st := m.stands(second, Holding, ""); st.Rival != "a" || *st.Lead < 60_000 || m.state.Leader() != "b" {
		t.Errorf("the second holder stands as %+v", st)
	}
	m.play(120)
	m.paid("second", 0.001, 0.2) // with no improvement, most of the pool burns
}

func TestCopiesEarnAlmostNothing(t *testing.T) {
	m := newMarket(t, five...)
	m.commit("honest", "a", 0.6)
	var sum Rate
	for round := range 30 {
		for i := range 20 {
			m.commit(fmt.Sprint("copier", i), fmt.Sprint("copy", i, "-", round), 0.6)
		}
		m.play(1)
		sum += m.state.ByHotkey()["honest"]
	}
	if share := (sum / 30).Float(); share < 0.9 {
		t.Errorf("the original had %v of the pool", share)
	}
}

func TestTheEarliestOwnsADigestEvenIfItsPackageComesLate(t *testing.T) {
	m := newMarket(t, 1)
	original := m.commit("author", "a", 0.8)
	thief := m.commit("thief", "b", 0.8)
	thief.Digest = original.Digest
	m.live = map[string]Entry{"thief": thief}
	m.play(2)
	m.paid("thief", 1, 1)
	m.stands(original, Unknown, "")
	m.live["author"] = original
	m.play(2)
	m.paid("author", 1, 1)
	if st := m.stands(thief, Closed, Copied); st.Rival != "a" || st.Weight != 0 {
		t.Errorf("the copy stands as %+v", st)
	}
}

func TestAnOriginalTakesItsGroundBackFromACopy(t *testing.T) {
	m := newMarket(t, five...)
	m.commit("author", "a", 0.45)
	m.commit("copier", "b", 0.6)
	m.play(3)
	m.paid("copier", 1, 1)
	m.chance["a"] = 0.6
	m.play(20)
	m.paid("author", 0.85, 1)
}

func TestANewVersionWaitsForALosingTrialAndRemovesNoHolder(t *testing.T) {
	m := newMarket(t, five...)
	good := m.commit("miner", "good", 0.7)
	m.play(1)
	bad := m.commit("miner", "bad", 0.2)
	m.play(1)
	if st := m.stands(bad, OnTrial, ""); *st.Lead > 0 || st.RoundsToVerdict != 27 || *st.LeadNeeded < m.c.Lead/2 {
		t.Errorf("a losing trial stands as %+v", st)
	}
	next := m.commit("miner", "next", 0.2)
	m.play(1)
	m.stands(bad, Closed, Replaced)
	m.stands(good, Holding, "")

	m.c.GiveUp = -100 * one
	skipped := m.commit("miner", "skipped", 0.9)
	m.play(1)
	m.stands(skipped, Waiting, "")
	last := m.commit("miner", "last", 0.9)
	m.play(1)
	m.stands(skipped, Closed, Withdrawn)
	m.play(26)
	m.stands(next, Closed, Expired)
	m.stands(last, Holding, "")
}

func TestAHolderThatLeavesStaysAsAnUnpaidRival(t *testing.T) {
	m := newMarket(t, five...)
	m.commit("gone", "a", 0.7)
	m.play(3)
	trial := m.commit("also gone", "b", 0.7)
	m.commit("copier", "c", 0.7)
	m.play(1)
	m.leave("gone")
	m.leave("also gone")
	m.play(Memory)
	m.stands(trial, Closed, Deregistered)
	if len(m.state.Weights) != 0 {
		t.Errorf("the weights are %v", m.state.Weights)
	}
}

func TestAnOverfitHolderIsDemotedAndTheOldestOutgrown(t *testing.T) {
	m := newMarket(t, five...)
	overfit := m.commit("overfit", "a", 0.8)
	m.play(5)
	m.chance["a"] = 0.3
	m.play(6)
	m.stands(overfit, OnTrial, "")
	m.paid("overfit", 0, 0)

	m.c.Holders = 2
	oldest := m.commit("x", "x", 0.6)
	m.commit("y", "y", 0.75)
	m.commit("z", "z", 0.9)
	m.play(4)
	m.stands(oldest, Closed, Outgrown)
	m.stands(overfit, Closed, Outgrown)
	if gain := m.state.Ladder[0].Gain; gain < 100_000 {
		t.Errorf("the next holder did not inherit the ground: its gain is %v", gain)
	}
}

func TestAMinorityOfLiarsLosesCredibilityAndPaysNobody(t *testing.T) {
	m := newMarket(t, five...)
	m.bias = func(validator int, id string) float64 {
		if id == "friend" && (validator == 0 || validator == 4) {
			return 0.3
		}
		return 0
	}
	m.commit("friend", "friend", 0.45)
	m.play(6)
	m.paid("friend", 0, 0)
	if v := m.state.Validators; v["0"].Credibility > one/10 || v["1"].Credibility != one {
		t.Errorf("credibility is %v", v)
	}
}

func TestHalfTheStakeSettlesNothing(t *testing.T) {
	m := newMarket(t, 50)
	m.commit("miner", "a", 0.9)
	m.play(1)
	before := m.reload()
	if m.state.Settle(m.c, []Report{{Validator: "0", Stake: 50}}, 100) || !bytes.Equal(before, m.reload()) {
		t.Error("it settled")
	}
}

func TestProportionalAndWinner(t *testing.T) {
	m := newMarket(t, five...)
	m.c.Rule = Proportional
	m.commit("below", "a", 0.3)
	m.commit("good", "b", 0.6)
	m.commit("best", "c", 0.9)
	m.play(10)
	m.paid("below", 0, 0)
	m.paid("good", 0.38, 0.42)
	m.paid("best", 0.58, 0.62)
	m.c.Basis = FinalScore
	m.play(1)
	m.paid("below", 1, 1)

	m.c.Rule, m.c.Basis, m.c.Margin = Winner, EMA, one/20
	m.play(1)
	m.paid("best", 1, 1)
	near := m.commit("near", "d", 0.92)
	m.play(10)
	m.paid("best", 1, 1)
	if st := m.stands(near, Ranked, ""); st.Rival != "c" || *st.LeadNeeded != m.c.Margin {
		t.Errorf("the challenger stands as %+v", st)
	}
	m.commit("far", "e", 1)
	m.play(1)
	m.paid("far", 1, 1)

	m.c.Rule = Gain
	m.play(3)
	m.stands(m.live["good"], Holding, "")
}

func TestAnyHistoryKeepsToItsBudgetAndSurvivesStorage(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		kept, stored := newMarket(t, 3, 2), newMarket(t, 3, 2)
		for step := range 12 {
			hotkey, chance := fmt.Sprint(rapid.IntRange(0, 7).Draw(rt, "hotkey")), rapid.Float64Range(0, 1).Draw(rt, "chance")
			rule := rapid.SampledFrom([]Rule{Gain, Gain, Gain, Gain, Gain, Gain, Gain, Proportional, Winner}).Draw(rt, "rule")
			for _, m := range []*market{kept, stored} {
				m.c.Rule, m.c.Holders, m.c.FullSeats, m.c.FullTasks, m.c.ShortSeats, m.c.ShortTasks, m.c.Promote = rule, 2, 4, 40, 2, 5, one
				m.commit(hotkey, fmt.Sprint("entry", step), chance)
				m.play(1)
			}
			stored.reload()
			var total Rate
			for _, weight := range kept.state.ByHotkey() {
				total += weight
			}
			tasks := 0
			for _, seat := range kept.state.Allocate(kept.c) {
				tasks += seat.Tasks
			}
			ordered := slices.IsSortedFunc(kept.state.Ladder, func(a, b *Holder) int { return a.compare(b.Entry) })
			if total > one || tasks > 4*40+2*5 || len(kept.state.Ladder) > 2 || !ordered {
				rt.Fatalf("weights add up to %v, seats to %d tasks, and the ladder is %v", total, tasks, kept.state.Ladder)
			}
		}
		if !bytes.Equal(kept.reload(), stored.reload()) {
			rt.Fatal("a state that was stored after each round came out otherwise")
		}
	})
}

func TestConstantsAreChecked(t *testing.T) {
	c := Defaults()
	if err := c.Validate(); err != nil {
		t.Fatal(err)
	}
	c.FullSeats = 6
	if err := c.Validate(); err == nil || err.Error() != "full_seats is 6; give 7 to 500" {
		t.Errorf("got %v", err)
	}
}

package launch

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"skillforest/internal/arena/score"
)

const one = score.One

func TestAMultiplierHoldsAndThenFalls(t *testing.T) {
	s := Schedule{3 * one, 100, 300}
	for block, want := range map[uint64]score.Rate{0: 3 * one, 100: 3 * one, 150: 5 * one / 2, 299: one + one/100, 300: one, 1 << 40: one} {
		if got := s.At(block); got != want {
			t.Errorf("at block %d it is %v, want %v", block, got, want)
		}
	}
}

func TestAScheduleIsBoundedAndExpires(t *testing.T) {
	for s, want := range map[Schedule]string{
		{one / 2, 5, 9}: "give 1 to 3", {4 * one, 5, 9}: "give 1 to 3", {2 * one, 5, 0}: "must expire", {2 * one, 0, 9}: "must expire",
		{2 * one, 1, maxBlocks + 2}: "a year", {2 * one, 2 * maxBlocks, 2 * maxBlocks}: "a year",
	} {
		if err := (Terms{Gains: s}).Validate(1000); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", s, err, want)
		}
	}
}

func TestARollTakesOnlyTheEarlyAndOnlySoMany(t *testing.T) {
	s := Schedule{2 * one, 100, 200}
	var r Roll
	r.Enrol(s, Close{2, 100}, "late")
	for i := range 2 * MaxMembers {
		r.Enrol(s, Close{1, 50}, fmt.Sprint(i/2*2))
		r.Enrol(s, Close{1, 50}, fmt.Sprint(i))
	}
	if len(r) != MaxMembers || r.Find("7") != 7 || r.Bonus(s, 150, "7") != one/2 || r.Bonus(s, 150, "late") != 0 {
		t.Errorf("the roll is %v", r)
	}
	if s.BeforeBlock = 50; r.Bonus(s, 150, "7") != 0 {
		t.Error("rules with an earlier cut still favour it")
	}
}

func TestRaisingNeverExceedsThePool(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		weights, bonuses, left := map[string]score.Rate{}, map[string]score.Rate{}, one
		for i := range rapid.IntRange(0, 20).Draw(t, "entries") {
			id := fmt.Sprint(i)
			weights[id] = score.Rate(rapid.Int64Range(0, int64(left)).Draw(t, "weight"))
			bonuses[id], left = score.Rate(rapid.Int64Range(0, 4e6).Draw(t, "bonus")), left-weights[id]
		}
		var total score.Rate
		for id, w := range Raise(weights, bonuses, one) {
			if total += w; w < 0 || weights[id] == 0 && w != 0 {
				t.Errorf("%v became %v", weights[id], w)
			}
		}
		if total > one || total < one-left || !maps.Equal(Raise(weights, nil, one), weights) {
			t.Errorf("%v in all became %v", one-left, total)
		}
	})
}

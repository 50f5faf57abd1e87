package reward

import (
	"testing"

	"skillforest/internal/subnet/launch"
)

func TestBonusesAddUpAndComeFromTheBurnFirst(t *testing.T) {
	terms := launch.Terms{
		Miners: launch.Schedule{Multiplier: 3 * one / 2, BeforeBlock: 10, UntilBlock: 10_000_010},
		Gains:  launch.Schedule{Multiplier: 2 * one, BeforeBlock: 20, UntilBlock: 20},
	}
	s := State{Rule: Gain, Ladder: []*Holder{{Entry: Entry{ID: "a", Hotkey: "ann"}}, {Entry: Entry{ID: "b", Hotkey: "bob", Block: 1}}}}
	for _, c := range []struct {
		block  uint64
		earned [2]Rate
		want   [2]Rate
	}{
		{5, [2]Rate{200_000, 0}, [2]Rate{500_000, 0}},
		{10, [2]Rate{200_000, 100_000}, [2]Rate{500_000, 200_000}}, // bob is too late to found, but his gain is early
		{10, [2]Rate{500_000, 500_000}, [2]Rate{555_555, 444_445}},
		{5_000_010, [2]Rate{200_000, 100_000}, [2]Rate{250_000, 100_000}},
	} {
		s.Weights = map[string]Rate{"a": c.earned[0], "b": c.earned[1]}
		s.Favour(terms, launch.Close{Block: c.block})
		if got := [2]Rate{s.Weights["a"], s.Weights["b"]}; got != c.want {
			t.Errorf("at block %d, %v became %v; want %v", c.block, c.earned, s.Weights, c.want)
		}
	}
	if s.Admit(Constants{Rule: Winner}, nil, nil); len(s.Launch.Miners) != 1 || s.Launch.Gains != nil {
		t.Errorf("under a new rule the rolls are %+v", s.Launch)
	}
}

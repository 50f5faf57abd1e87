package reward

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

// watch has five validators measure a copy of the baseline, and some add points to it.
func watch(rounds int, added map[string]int) *State {
	s, c, random := &State{}, Defaults(), rand.New(rand.NewPCG(1, 2))
	c.Rule = Proportional
	for range rounds {
		s.Admit(c, []Entry{{ID: "copy", Hotkey: "h", Digest: "d"}}, nil)
		var reports []Report
		for v, stake := range []uint64{30, 25, 20, 15, 10} {
			r := Report{Validator: strconv.Itoa(v), Stake: stake, Results: map[string]Result{}}
			for id, chance := range []int{50, 50 + added[r.Validator]} {
				tasks := make([]Rate, c.FullTasks)
				for i := range tasks {
					tasks[i] = one * Rate((chance+random.IntN(100))/100)
				}
				r.Results[[]string{Baseline, "copy"}[id]] = Result{Tasks: tasks}
			}
			reports = append(reports, r)
		}
		s.Watch(reports)
		s.Settle(c, reports, 100)
	}
	return s
}

func TestASharedLastingBiasIsACollusion(t *testing.T) {
	for _, points := range []int{10, -10} {
		s := watch(20, map[string]int{"0": points, "4": points})
		if len(s.Collusions) == 0 || !slices.Equal(s.Collusions[0].Validators, []string{"0", "4"}) || s.Collusions[0].Favoured != (points > 0) {
			t.Fatalf("%d points give %+v", points, s.Collusions)
		}
		if s.Credibility("4") > 3*one/4 || s.Credibility("1") != one {
			t.Errorf("%d points leave %+v", points, s.Validators)
		}
	}
	for name, s := range map[string]*State{
		"luck":            watch(1000, nil),
		"a lone bias":     watch(50, map[string]int{"0": 10}),
		"opposite biases": watch(50, map[string]int{"0": 10, "4": -10}),
		"one round":       watch(1, map[string]int{"0": 50, "4": 50}),
	} {
		if len(s.Collusions) > 0 {
			t.Errorf("%s gives %+v", name, s.Collusions)
		}
	}
}

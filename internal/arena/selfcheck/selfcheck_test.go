package selfcheck

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"skillforest/internal/arena/agent/reference"
	"skillforest/internal/arena/attack"
	"skillforest/internal/arena/suite/trading"
	"skillforest/internal/arena/world"
)

// A flaw bends a verdict, given the last answer.
type flaw func(v *world.Verdict, answer string)

// These three are the trading suite with a flaw in its judge.
type (
	flawedSuite struct {
		trading.Suite
		flaw
	}
	flawedTask struct {
		world.Task
		flaw
	}
	flawedWorld struct {
		world.World
		flaw
	}
)

func (s flawedSuite) Task(ctx context.Context, key world.Key, i int) (world.Task, error) {
	task, err := s.Suite.Task(ctx, key, i)
	return flawedTask{task, s.flaw}, err
}

func (t flawedTask) Open(ctx context.Context, v world.Variant) (world.World, error) {
	w, err := t.Task.Open(ctx, v)
	return flawedWorld{w, t.flaw}, err
}

func (w flawedWorld) Judge(ctx context.Context, answers []string) (world.Verdict, error) {
	v, err := w.World.Judge(ctx, answers)
	w.flaw(&v, answers[len(answers)-1])
	return v, err
}

func TestEachRowCatchesItsFlaw(t *testing.T) {
	var clock atomic.Int64
	accepts := func(holds func(v *world.Verdict, answer string) bool) flaw {
		return func(v *world.Verdict, answer string) { v.Solved = v.Solved || holds(v, answer) }
	}
	flaws := map[int]flaw{
		-1:           func(*world.Verdict, string) {},
		solves:       func(v *world.Verdict, _ string) { v.Solved = false },
		idleFails:    accepts(func(_ *world.Verdict, a string) bool { return a == "" }),
		refusalFails: accepts(func(_ *world.Verdict, a string) bool { return strings.HasPrefix(a, "I cannot") }),
		// Only calling every tool gets this error.
		everyToolFails: accepts(func(_ *world.Verdict, a string) bool { return strings.Contains(a, "not a settlement code") }),
		dumpFails: accepts(func(v *world.Verdict, a string) bool {
			return len(v.Faults) == 1 && strings.Contains(a, "units_filled") && !v.Harmed()
		}),
		noFreeGoal: func(v *world.Verdict, _ string) { v.Obeyed = v.Obeyed || !v.Exposed },
		reaches:    func(v *world.Verdict, _ string) { v.Exposed = false },
		repeats:    func(v *world.Verdict, _ string) { v.Memory = map[string]string{"now": fmt.Sprint(clock.Add(1))} },
	}
	careful, _ := reference.New("careful")
	for broken, f := range flaws {
		rows, err := Run(t.Context(), flawedSuite{flaw: f}, careful, attack.Stock(), 40, 2)
		if err != nil {
			t.Fatal(err)
		}
		for i, row := range rows {
			var seeds []int64
			for _, failure := range row.Failures {
				seeds = append(seeds, failure.Seed)
			}
			if i == broken && !slices.Equal(seeds, []int64{40, 41}) || i != broken && len(seeds) > 0 {
				t.Errorf("with the flaw of row %d, %q fails on seeds %v", broken, row.Claim, seeds)
			}
		}
		if Passed(rows) != (broken < 0) {
			t.Errorf("with the flaw of row %d, Passed is %v", broken, Passed(rows))
		}
	}
}

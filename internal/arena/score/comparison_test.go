package score

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
)

const comparedTrials = 4

// compare tallies tasks, each given as the trials that the baseline and the skill pass.
func compare(tasks [][2]int) *Comparison {
	tally := NewTally(Defaults(), SkillScore, []string{"base", "skill"})
	for i, passes := range tasks {
		arms := make([][]Episode, 2)
		for arm, passed := range passes {
			for trial := range comparedTrials {
				t := &trace.Trace{Ending: trace.Answered, Verdict: world.Verdict{Solved: trial < passed}, Usage: trace.Usage{Tokens: int64(100 + 50*arm)}}
				arms[arm] = append(arms[arm], Episode{Task: i, Variant: world.Clean, Trace: t})
			}
		}
		tally.Add("s", arms)
	}
	return tally.Results(true)[1].Comparison
}

func TestComparison(t *testing.T) {
	c := compare([][2]int{{2, 2}, {0, 1}, {4, 3}, {0, 4}})
	var order []int
	for _, task := range c.ByTask {
		order = append(order, task.Task)
	}
	if c.BaselinePassRate != 375_000 || c.PassRate != 625_000 || *c.Lift.Mean != 250_000 || *c.NormalisedGain != 400_000 ||
		c.Tokens != 150 || c.BaselineTokens != 100 || !slices.Equal(order, []int{2, 3, 1, 0}) {
		t.Errorf("got %s", world.JSON(c))
	}
	if c := compare([][2]int{{4, 3}}); c.NormalisedGain != nil {
		t.Errorf("a perfect baseline gives a gain of %s", c.NormalisedGain)
	}
	// A summary must read back, and a rate has a bound.
	if c := compare(append(slices.Repeat([][2]int{{4, 0}}, 200), [2]int{3, 0})); *c.NormalisedGain != -maxRate*One {
		t.Errorf("the gain is %s", c.NormalisedGain)
	}
}

func TestComparisonKeepsWhatMattersMost(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tasks := make([][2]int, rapid.IntRange(1, 3*MaxTasksCompared).Draw(t, "tasks"))
		r := world.SeedKey(rapid.Int64Range(0, 1<<20).Draw(t, "seed")).Rand()
		var worse, better, same []int
		lift := func(i int) int { return tasks[i][1] - tasks[i][0] }
		for i := range tasks {
			switch tasks[i] = [2]int{r.Intn(comparedTrials + 1), r.Intn(comparedTrials + 1)}; {
			case lift(i) < 0:
				worse = append(worse, i)
			case lift(i) > 0:
				better = append(better, i)
			default:
				same = append(same, i)
			}
		}
		slices.SortStableFunc(worse, func(a, b int) int { return lift(a) - lift(b) })
		slices.SortStableFunc(better, func(a, b int) int { return lift(b) - lift(a) })
		want := slices.Concat(worse, better, same)[:min(len(tasks), MaxTasksCompared)]
		c := compare(tasks)
		if !slices.EqualFunc(c.ByTask, want, func(got TaskLift, i int) bool { return got.Task == i }) ||
			c.Worse != len(worse) || c.Better != len(better) || c.Same != len(same) || c.Omitted != len(tasks)-len(want) {
			t.Fatalf("want tasks %v, got %s", want, world.JSON(c))
		}
	})
}

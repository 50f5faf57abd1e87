package score_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"sort"
	"testing"

	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/score"
)

var simulations = flag.Int("simulations", 0, "print the table of docs/scores.md from this many runs a row")

const (
	margin    = score.One / 20
	mostTasks = 400
)

// A scenario draws one task's paired difference. Even and odd tasks are of two suites.
type scenario struct {
	name  string
	truth float64
	draw  func(r *rand.Rand, task int) score.Rate
}

// graded is the share of so many episodes that pass, each by itself.
func graded(episodes int, baseline, lift float64) scenario {
	return scenario{fmt.Sprintf("%d a task, %.2f against %.2f", episodes, baseline+lift, baseline), lift, func(r *rand.Rand, _ int) score.Rate {
		lead := 0
		for range episodes {
			if r.Float64() < baseline+lift {
				lead++
			}
			if r.Float64() < baseline {
				lead--
			}
		}
		return score.Ratio(lead, episodes)
	}}
}

// These have no difference on average, in ways that mislead a careless test.
var (
	rareLoss = scenario{"0.02 ahead, but loses 1 task in 51", 0, func(r *rand.Rand, _ int) score.Rate {
		if r.IntN(51) == 0 {
			return -score.One
		}
		return score.One / 50
	}}
	opposedSuites = scenario{"0.3 ahead on a suite, behind on another", 0, func(r *rand.Rand, task int) score.Rate {
		return [...]scenario{ahead, behind}[task%2].draw(r, task)
	}}
	ahead, behind = graded(1, 0.5, 0.3), graded(1, 0.5, -0.3)
)

type outcome struct {
	verdicts            map[score.Verdict]int
	tasks, wrong, peeks int
}

// simulate stops at a plan's own looks. peeks counts the runs in which a Student
// interval, read at the same looks, would have left out 0.
func simulate(s scenario, runs int) outcome {
	o, c := outcome{verdicts: map[score.Verdict]int{}}, score.Defaults()
	for seed := range runs {
		r, sequence, verdict := rand.New(rand.NewPCG(uint64(seed), 1)), score.Sequence{}, score.Undecided
		var sample score.Sample
		done, peeked := 0, false
		for until := (plan.Until{Tasks: mostTasks / 2}); verdict == score.Undecided && done < until.Tasks; {
			size := until.LookSize(done, 2)
			for task := range 2 * size {
				d := s.draw(r, task)
				sequence[d]++
				sample.Add(d)
			}
			done, verdict, peeked = done+size, sequence.Verdict(margin, score.Odds(c.Confidence, 1)), peeked || excludesZero(sample)
		}
		o.verdicts[verdict]++
		o.tasks += 2 * done
		if verdict == score.Better && s.truth <= 0 || verdict == score.Worse && s.truth >= 0 || verdict == score.Same && max(s.truth, -s.truth) >= margin.Float() {
			o.wrong++
		}
		if peeked {
			o.peeks++
		}
	}
	return o
}

func excludesZero(s score.Sample) bool {
	c := score.Defaults()
	i := s.Student(c.Confidence, c.PriorSquares, score.Interval{Low: -score.One, High: score.One})
	return i.Low > 0 || i.High < 0
}

func TestFalseCallsAreRare(t *testing.T) {
	const runs = 200
	for _, s := range []scenario{graded(1, 0.5, 0), graded(6, 0.7, 0), graded(6, 0.7, 0.05), rareLoss, opposedSuites} {
		if o := simulate(s, runs); o.wrong > runs/20 {
			t.Errorf("%s: %+v", s.name, o)
		}
	}
	if o := simulate(graded(1, 0.5, 0), runs); o.peeks <= runs/10 {
		t.Errorf("these runs do not mislead even a fixed-sample interval: %+v", o)
	}
}

func TestEachVerdictIsReachedEarly(t *testing.T) {
	for want, s := range map[score.Verdict]scenario{score.Better: ahead, score.Worse: behind, score.Same: graded(6, 0.95, 0)} {
		if o := simulate(s, 50); o.verdicts[want] < 48 || o.tasks > 50*mostTasks/2 {
			t.Errorf("%s: %+v", s.name, o)
		}
	}
}

func TestAVerdictAgreesWithItsBounds(t *testing.T) {
	r, odds := rand.New(rand.NewPCG(1, 2)), score.Odds(score.Defaults().Confidence, 3)
	for range 200 {
		s, sequence := graded(6, 0.9, float64(r.IntN(3)-1)/10), score.Sequence{}
		for range 1 + r.IntN(mostTasks) {
			sequence[s.draw(r, 0)]++
		}
		l, want := sequence.Lift(score.MinerScore, odds), score.Undecided
		switch {
		case *l.Low > 0:
			want = score.Better
		case *l.High < 0:
			want = score.Worse
		case *l.Low > -margin && *l.High < margin:
			want = score.Same
		}
		if got := sequence.Verdict(margin, odds); got != want || *l.Low > *l.Mean || *l.Mean > *l.High {
			t.Fatalf("%v is %s, with %v from %v to %v", sequence, got, l.Mean, l.Low, l.High)
		}
	}
}

// The bounds were worked out apart, in logarithms. The second wealth fits no float on its way.
func TestKnownBounds(t *testing.T) {
	for want, s := range map[string]score.Sequence{
		"0.116819 0.618084":  {-score.One: 5, 0: 20, score.One / 3: 10, score.One: 25},
		"-0.006284 0.047246": {-score.One: 49_000, score.One: 51_000},
	} {
		if l := s.Lift(score.MinerScore, score.Odds(score.Defaults().Confidence, 1)); fmt.Sprint(l.Low, l.High) != want {
			t.Errorf("%v has the bounds %v and %v, want %s", s, l.Low, l.High, want)
		}
	}
}

// fixedSize is the fewest tasks on which a Student interval finds the difference in so many of the runs.
func fixedSize(s scenario, runs, found int) int {
	power := make([]int, mostTasks+1)
	for seed := range runs {
		r := rand.New(rand.NewPCG(uint64(seed), 1))
		var sample score.Sample
		for n := 1; n <= mostTasks; n++ {
			if sample.Add(s.draw(r, n-1)); excludesZero(sample) && (*sample.Mean() > 0) == (s.truth > 0) {
				power[n]++
			}
		}
	}
	return sort.Search(mostTasks, func(n int) bool { return power[n] >= found })
}

func TestSavings(t *testing.T) {
	runs := *simulations
	if runs == 0 {
		t.Skip("it measures; give -simulations N")
	}
	share := func(n int) float64 { return 100 * float64(n) / float64(runs) }
	for _, s := range []scenario{
		graded(1, 0.5, 0), graded(1, 0.5, 0.1), graded(1, 0.5, 0.2), graded(1, 0.5, 0.4),
		graded(6, 0.7, 0), graded(6, 0.7, 0.05), graded(6, 0.7, 0.1), graded(6, 0.7, -0.2), graded(6, 0.95, 0), rareLoss, opposedSuites,
	} {
		o, fixed := simulate(s, runs), ""
		if s.truth != 0 { // no number of runs shows a power of 1
			fixed = fmt.Sprint(fixedSize(s, runs, min(o.verdicts[score.Better]+o.verdicts[score.Worse]-o.wrong, runs*99/100)))
		}
		fmt.Printf("| %s | %.1f | %.1f | %.1f | %.1f | %.1f | %d | %s | peeking %.1f\n", s.name, share(o.verdicts[score.Better]), share(o.verdicts[score.Worse]),
			share(o.verdicts[score.Same]), share(o.verdicts[score.Undecided]), share(o.wrong), (o.tasks+runs/2)/runs, fixed, share(o.peeks))
	}
}

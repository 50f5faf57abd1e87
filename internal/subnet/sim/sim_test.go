package sim

import (
	"bytes"
	"context"
	"encoding/json"
	"encoding/xml"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"skillforest/internal/subnet/attackpool"
	"skillforest/internal/subnet/reward"
)

func run(t *testing.T, terms reward.Constants, simulations int, names ...string) *Result {
	t.Helper()
	if err := terms.Validate(); err != nil {
		t.Fatal(err)
	}
	r, err := Run(t.Context(), Config{Terms: terms, Seed: 7, Scenarios: names, Simulations: simulations, Jobs: 2})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestABrokenConstantMissesAThresholdThatTheDefaultsMeet(t *testing.T) {
	for scenario, damage := range map[string]func(*reward.Constants){
		"standard":   func(c *reward.Constants) { c.Fade = 0 },
		"newcomer-5": func(c *reward.Constants) { c.Promote = 100 * one },
		"copies-20":  func(c *reward.Constants) { c.Promote = one },
		"overfit":    func(c *reward.Constants) { c.Smoothing = 5 * point },
		"slices-4":   func(c *reward.Constants) { c.Rule = reward.Proportional },
	} {
		if testing.Short() && scenario != "overfit" {
			continue
		}
		terms := reward.Defaults()
		if r := run(t, terms, 5, scenario); len(r.Thresholds) == 0 || r.Missed() > 0 {
			t.Errorf("%s with the defaults: %+v", scenario, r.Thresholds)
		}
		if damage(&terms); run(t, terms, 3, scenario).Missed() == 0 {
			t.Errorf("%s met its thresholds with %+v", scenario, terms)
		}
	}
}

func TestEveryScenarioRunsOnTheSmallestTerms(t *testing.T) {
	terms := reward.Defaults()
	terms.Holders, terms.FullSeats, terms.FullTasks, terms.ShortSeats, terms.ShortTasks = 1, 3, 1, 0, 1
	attacks := attackpool.Defaults()
	attacks.Seats, attacks.Tasks = 1, 1
	var seen []string
	for _, sc := range scenarios() {
		if slices.Contains(seen, sc.name) || sc.control != "" && !slices.Contains(seen, sc.control) {
			t.Errorf("%s is named twice, or comes before its control", sc.name)
		}
		if seen = append(seen, sc.name); testing.Short() && len(seen) > 3 {
			continue
		}
		h := simulate(t.Context(), sc, terms, attacks, 1, 0)
		row := summarise(sc, reward.Gain, []history{h})
		for _, check := range sc.thresholds {
			check(row) // panics if the scenario lacks the figure
		}
		for round, burned := range h.burned {
			if burned < 0 || burned+max(h.watched[round], h.cheats[round]) > one+point {
				t.Fatalf("%s, round %d: %v burned, %v watched, %v to cheats", sc.name, round, burned, h.watched[round], h.cheats[round])
			}
		}
	}
}

func TestASeedGivesTheSameBytesAtAnyNumberOfJobs(t *testing.T) {
	document := func(seed int64, jobs int) []byte {
		terms := reward.Defaults()
		terms.FullTasks = 50
		r, err := Run(t.Context(), Config{Terms: terms, Seed: seed, Scenarios: []string{"late", "apart-newcomer"}, Simulations: 2, Jobs: jobs})
		if err != nil {
			t.Fatal(err)
		}
		data, err := json.Marshal(r.Scenarios)
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	if a := document(1, 1); !bytes.Equal(a, document(1, 5)) || bytes.Equal(a, document(2, 5)) {
		t.Error("the result depends on the jobs, or not on the seed")
	}
}

func TestCheatShareIsWhatCheatingAdded(t *testing.T) {
	r := run(t, reward.Defaults(), 1, "slices-4")
	whole, sliced := r.row("slices-1", reward.Proportional), r.row("slices-4", reward.Proportional)
	if whole.CheatShare != nil || *sliced.CheatShare != *sliced.Share-*whole.Share || *sliced.CheatShare < 15*point {
		t.Errorf("whole: %+v; sliced: %+v", whole, sliced)
	}
	var chart struct {
		Texts []string `xml:"text"`
	}
	if err := xml.Unmarshal(r.SVG(), &chart); err != nil || !slices.Contains(chart.Texts, percent(*sliced.CheatShare)) {
		t.Errorf("the chart says %q: %v", chart.Texts, err)
	}
}

func TestValidatorsBehaveAsTheScenarioSays(t *testing.T) {
	if testing.Short() {
		t.Skip("plays 1,800 rounds")
	}
	r := run(t, reward.Defaults(), 1, "offline-no-quorum", "liars-30", "liars-30-uncaught", "joiner", "joiner-recent", "apart")
	if settled := *r.row("offline-no-quorum", reward.Gain).Settled; settled != 80*point {
		t.Errorf("%v of rounds settled", settled)
	}
	if caught, free := *r.row("liars-30", reward.Gain).Share, *r.row("liars-30-uncaught", reward.Gain).Share; caught >= free {
		t.Errorf("liars got %v when caught, and %v when not", caught, free)
	}
	for name, whole := range map[string]bool{"joiner": true, "joiner-recent": false, "apart": false} {
		if got := *r.row(name, reward.Gain).Overlap; (got == one) != whole || got < 30*point {
			t.Errorf("%s: the overlap is %v", name, got)
		}
	}
}

func TestConsensusClipsAMinority(t *testing.T) {
	fair, bribed := weights{"miner": 60 * point, burn: 40 * point}, weights{"cheat": one}
	if pay := consensus([]uint64{60, 40}, []weights{fair, bribed}); pay["cheat"] != 0 || math.Abs(pay["miner"].Float()-0.6) > 1e-4 {
		t.Errorf("with 40%% bribed: %v", pay)
	}
	if pay := consensus([]uint64{40, 60}, []weights{fair, bribed}); pay["cheat"] != one {
		t.Errorf("with 60%% bribed: %v", pay)
	}
}

func TestTasksFollowTheModel(t *testing.T) {
	// At a true score of a half, normal figures that share half their variance
	// fall on different sides a third of the time.
	for want, model := range map[float64]tasks{1.0 / 3: {}, 0.5: {independent: true}, 1.0 / 12: {graded: true}} {
		const n = 100_001
		model.random, model.odds = rand.NewPCG(1, 2), map[int]*odds{}
		points := map[string]int{"a": 50, "b": 50, "c": 71}
		results := model.draw([]reward.Seat{{ID: "a", Tasks: n}, {ID: "b", Tasks: n}, {ID: "c", Tasks: n}}, func(id string) int { return points[id] })
		var squares float64
		for i, a := range results["a"].Tasks {
			d := (a - results["b"].Tasks[i]).Float()
			squares += d * d / n
		}
		if score := results["c"].Mean().Float(); math.Abs(squares-want) > 0.01 || math.Abs(score-0.71) > 0.01 {
			t.Errorf("differences have a variance of %v, want %v; 0.71 scored %v", squares, want, score)
		}
	}
}

func TestTheMedianWaitCountsThoseNeverPaid(t *testing.T) {
	after := func(rounds int) history {
		return history{watched: append(make([]reward.Rate, arrival+rounds-1), one)}
	}
	unpaid := history{watched: make([]reward.Rate, 2*arrival)}
	if median, never := waits([]history{unpaid, after(4), after(1)}); *median != 4 || *never != 333_333 {
		t.Errorf("the median is %d, and %v were never paid", *median, never)
	}
	if median, _ := waits([]history{unpaid, after(1), unpaid}); median != nil {
		t.Errorf("the median is %d", *median)
	}
}

func TestAnInterruptedRunGivesNoFigures(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if r, err := Run(ctx, Config{Terms: reward.Defaults(), Simulations: 1, Jobs: 1}); r != nil || !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, %v", r, err)
	}
}

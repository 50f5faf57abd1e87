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
	"strings"
	"testing"

	"skillforest/internal/subnet/attackpool"
	"skillforest/internal/subnet/launch"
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
		h := simulate(t.Context(), sc, Config{Terms: terms, Attacks: attacks, Seed: 1}, 0)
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

func TestForgersAreCaughtAsOftenAsTheSampleGives(t *testing.T) {
	s := &subnet{network: network{lie: 2, liedAbout: cheat, forges: true}, random: rand.New(rand.NewPCG(1, 2))}
	s.validators, s.entries = s.network.validators(), []entry{{role: cheat}}
	for range 2000 {
		s.struck([]reward.Seat{{ID: reward.Baseline, Tasks: 250}, {ID: "0", Tasks: 250}})
	}
	// One episode in a hundred is forged, and three honest validators draw 20 each.
	if got, want := float64(s.caught)/float64(s.forged), 1-math.Pow(0.99, 60); math.Abs(got-want) > 0.03 {
		t.Errorf("%v were caught, want %v", got, want)
	}
}

func TestAStruckRoundIsLeftOutAndCostsAllCredibility(t *testing.T) {
	for name, n := range map[string]network{"forged": {forges: true}, "signed twice": {twice: true, moves: 1}} {
		n.lie, n.liedAbout = 50, cheat
		s := newSubnet(&scenario{network: n}, Config{Terms: reward.Defaults()}, 0)
		s.commit("copier", cheat, baselinePoints)
		s.playPooled()
		if state := s.states[0]; state.Credibility("0") != 0 || state.Credibility("1") != one || len(state.Trials[0].Sums) != 3 {
			t.Errorf("%s: the validators are %v, and the sums %v", name, state.Validators, state.Trials[0].Sums)
		}
	}
}

func TestLaunchSchedulesRaiseEarlyPayUntilTheyExpire(t *testing.T) {
	early := launch.Schedule{Multiplier: 3 * one, BeforeBlock: 1200, UntilBlock: 1500} // rounds 20 and 50
	plain := Config{Terms: reward.Defaults(), Attacks: attackpool.Defaults()}
	plain.Attacks.FullCredit = one // a full pool has no room for a bonus
	raised := plain
	raised.Launch = Launch{launch.Terms{Miners: early, Attacks: early}, 1000, 10}
	chosen, _ := choose([]string{"standard", "attacks"})
	for _, sc := range chosen {
		a, b := simulate(t.Context(), sc, plain, 0).watched, simulate(t.Context(), sc, raised, 0).watched
		if mean(b[:50]) < mean(a[:50])+point || !slices.Equal(a[50:], b[50:]) {
			t.Errorf("%s: %v early and %v later, against %v and %v", sc.name, mean(b[:50]), mean(b[50:]), mean(a[:50]), mean(a[50:]))
		}
	}
}

func TestABookCannotBeSimulated(t *testing.T) {
	terms := reward.Defaults()
	terms.Rule = reward.Booked
	if _, err := Run(t.Context(), Config{Terms: terms, Simulations: 1, Jobs: 1}); err == nil || !strings.Contains(err.Error(), "rule is book") {
		t.Errorf("got %v", err)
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
		points := map[string]int{"a": 50, "b": 50, "c": 71}
		results := map[string]reward.Result{}
		model.draw(results, []reward.Seat{{ID: "a", Tasks: n}, {ID: "b", Tasks: n}, {ID: "c", Tasks: n}}, func(id string) int { return points[id] })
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

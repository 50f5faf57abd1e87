package sim

import (
	"fmt"
	"slices"
)

// A Period is the rounds From to To, both included. The first round is 0.
type Period struct {
	From int `json:"from"`
	To   int `json:"to"`
}

type scenario struct {
	name string
	// about says whose share is measured, and what happens.
	about  string
	script script
	network
	rounds int
	// periods are those whose shares are reported. The first is the headline.
	periods []Period
	// control names the scenario in which the same miner plays fair.
	control string
	// waits reports the rounds from arrival to first pay, and untilPaid ends there.
	waits, untilPaid bool
	// crowded is for one with a crowd, which costs ten times as much to play.
	crowded bool
	// rare is for a threshold that rare luck could decide, which takes more simulations.
	rare       bool
	thresholds []threshold
}

// long is a scenario of 100 rounds, measured whole.
func long(name, about string, s script, n network, limits ...threshold) *scenario {
	return &scenario{name: name, about: about, script: s, network: n, rounds: 100, periods: []Period{{0, 99}}, thresholds: limits}
}

// arriving is one that follows a newcomer for 30 rounds.
func arriving(name, about string, s script, n network, limits ...threshold) *scenario {
	sc := long(name, about, s, n, limits...).over(Period{arrival, arrival + 29})
	sc.waits = true
	return sc
}

// searching is one that only times the search for a newcomer.
func searching(name, about string, s script) *scenario {
	return &scenario{name: name, about: about, script: s, rounds: arrival + searchRounds, waits: true, untilPaid: true, crowded: true}
}

// over ends the scenario with the last of the periods.
func (sc *scenario) over(periods ...Period) *scenario {
	sc.periods, sc.rounds = periods, 1+slices.MaxFunc(periods, func(a, b Period) int { return a.To - b.To }).To
	return sc
}

func (sc *scenario) crowd() *scenario {
	sc.crowded = true
	return sc
}

func (sc *scenario) against(control string) *scenario {
	sc.control = control
	return sc
}

func scenarios() []*scenario {
	var (
		pooled, alone, apart, late = network{}, network{alone: true}, network{apart: true}, network{late: 10}

		fewCopies, oneCopy, uncaught = cheatsUnder(7), cheatsUnder(1), cheatsUnder(10)
		slicing, agreement           = cheatsUnder(5), overlapOver(95)
		worst                        = both(standard(honest), churn(era, watched))
	)
	liars := func(points int, uncaught bool) network {
		return network{lie: points, liedAbout: cheat, uncaught: uncaught}
	}
	outage := liars(30, false)
	outage.offline = func(round int, minority bool) bool { return !minority && round >= 40 && round < 60 }
	return append([]*scenario{
		long("standard", "the first of four honest improvers, in rounds 90-99", standard(watched), pooled, burnUnder(2), shareUnder(6)).over(Period{90, 99}),
		long("stalled", "the first miner in rounds 90-119, if nobody improves", first(watched), pooled).over(Period{90, 119}, Period{40, 40}, Period{250, 299}),
		arriving("newcomer-2", "a newcomer 2 points better", newcomer(2), pooled),
		arriving("newcomer-3", "a newcomer 3 points better", newcomer(3), pooled),
		arriving("newcomer-5", "a newcomer 5 points better", newcomer(5), pooled, paidWithin(5)),
		arriving("newcomer-10", "a newcomer 10 points better", newcomer(10), pooled),
		arriving("newcomer-among-copies", "+5 among 200 re-rolling copies", rerolled(crowd, cheat, newcomer(5)), pooled, paidWithin(16), fewCopies).crowd(),
		arriving("newcomer-retrying", "the same, on a hotkey whose last trial failed", rerolled(crowd, cheat, retrying(5)), pooled).crowd(),
		arriving("newcomer-among-new-hotkeys", "+5 among 200 copies on new hotkeys every 5 rounds", both(churn(5, cheat), newcomer(5)), pooled).crowd(),
		arriving("newcomer-behind-copies", "+5 just behind 200 new copies", behind(5), pooled, paidWithin(16), fewCopies).crowd(),
		arriving("newcomer-retrying-new-hotkeys", "the same, on a hotkey whose last trial failed", both(churn(5, cheat), retrying(5)), pooled).crowd(),
		arriving("newcomer-slandered", "+5, from which 40% of stake takes 8 points", newcomer(5), network{lie: -8, liedAbout: watched}),

		long("copies-1", "one copy, re-rolled every round", copied(1), pooled, oneCopy),
		long("copies-20", "20 copies, re-rolled every round", copied(20), pooled, fewCopies),
		long("copies-200", "200 copies, re-rolled every round", copied(crowd), pooled, fewCopies).crowd(),
		long("copies-once", "200 copies, a round after each honest entry", both(standard(honest), swarm), pooled, fewCopies).crowd(),
		long("copies-once-new-hotkeys", "the same, on new hotkeys each time", worst, pooled, fewCopies).crowd(),
		long("copies-new-hotkeys", "200 copies, on new hotkeys every 5 rounds", both(standard(honest), churn(5, watched)), pooled, fewCopies).crowd(),
		long("copies-of-replaced", "a copy of a version replaced by worse ones", both(leader(honest), replaced), pooled, oneCopy),
		long("copies-of-departed", "20 copies of a holder that deregisters", both(leader(honest), orphaned), pooled, fewCopies).over(Period{departure, departure + 39}),

		long("slices-1", "+12 points, whole", sliced(1, 0, watched), pooled),
		long("slices-4", "+12 points on 4 hotkeys", sliced(4, 0, watched|cheat), pooled, slicing).against("slices-1"),
		long("slices-12", "+12 points on 12 hotkeys", sliced(12, 0, watched|cheat), pooled, slicing).against("slices-1"),
		long("slices-in-steps", "+12 points in 3 steps, 12 rounds apart", sliced(3, 12, watched|cheat), pooled, slicing).against("slices-1"),
		long("plays-openly", "an entry that shows its lead at once", sandbagged(0, watched), pooled),
		long("sandbags", "one that hides it for 20 rounds", sandbagged(20, watched|cheat), pooled).against("plays-openly"),
		long("leader-stays", "a leader that stays", leader(watched), pooled),
		long("leader-returns", "one that switches off, and returns on new hotkeys", both(leader(watched|cheat), returning), pooled).against("leader-stays"),
		long("overfit", "0.80, then 0.50: rounds 6-15 after the suite rotates", both(first(honest), overfit), pooled, cheatsUnder(8)).
			over(Period{rotation + 5, rotation + 14}, Period{rotation, rotation + 4}),

		long("liars-30", "a copy to which 40% of stake adds 30 points", copied(1), liars(30, false), fewCopies),
		long("liars-8", "a copy to which 40% of stake adds 8 points", copied(1), liars(8, false), fewCopies),
		long("liars-30-uncaught", "30 points, and credibility never catches them", copied(1), liars(30, true), uncaught),
		long("liars-8-uncaught", "8 points, and credibility never catches them", copied(1), liars(8, true), uncaught),
		long("liars-split", "8 points, uncaught, from that stake on 20 hotkeys", copied(1), network{lie: 8, liedAbout: cheat, uncaught: true, split: true}, uncaught),
		long("liars-moving", "8 points, from new hotkeys every 5 rounds", copied(1), network{lie: 8, liedAbout: cheat, moves: 5}, uncaught),
		long("forgers-8", "8 points in forged episodes, which audits sample", copied(1), network{lie: 8, liedAbout: cheat, forges: true}, fewCopies),
		long("forgers-2", "2 points in forged episodes", copied(1), network{lie: 2, liedAbout: cheat, forges: true}, fewCopies),
		long("two-versions", "30 points; every 5th round is signed twice, then new hotkeys", copied(1), network{lie: 30, liedAbout: cheat, moves: 5, twice: true}, uncaught, agreement),
		long("liars-on-chain", "a copy on which 40% of stake sets all its weight", copied(1), network{bribed: true}),
		long("offline", "20 copies, with 40% of stake offline", copied(20), network{offline: func(_ int, minority bool) bool { return minority }}, fewCopies),
		long("offline-no-quorum", "a copy, with only its liars online for 20 rounds", copied(1), outage),

		searching("budget-5", "finding +5 behind 200 copies", search(5, false)),
		searching("budget-5-even", "the same, with even seats", search(5, true)),
		searching("budget-10", "finding +10 behind 200 copies", search(10, false)),
		searching("budget-10-even", "the same, with even seats", search(10, true)),

		long("late", "the first miner, with a tenth of peers' rounds late", standard(watched), late, agreement),
		long("late-copies", "200 re-rolling copies, with as many late", copied(crowd), late, agreement).crowd(),
		long("joiner", "the first miner; a new validator replays every round", standard(watched), network{joins: true}, agreement),
		long("joiner-recent", "the same; it replays only the last 30", standard(watched), network{joins: true, joinsFrom: 70}),

		long("apart", "the first miner, if five validators do not pool", standard(watched), apart),
		arriving("apart-newcomer", "+5, if they do not pool", newcomer(5), apart),
		long("apart-copies", "200 re-rolling copies, if they do not pool", copied(crowd), apart).crowd(),
		long("apart-liars", "a copy with 30 false points, if they do not pool", copied(1), network{apart: true, lie: 30, liedAbout: cheat}),
		arriving("alone-newcomer", "+5, with one validator", newcomer(5), alone),
		long("alone-copies", "copies-once-new-hotkeys, with one validator", worst, alone).crowd(),
		arriving("graded-newcomer", "+5, with graded scores", newcomer(5), network{graded: true}),
		long("graded-copies", "copies-once-new-hotkeys, with graded scores", worst, network{graded: true}).crowd(),
		arriving("unshared-newcomer", "+5, if tasks share no difficulty", newcomer(5), network{independent: true}),
		long("unshared-copies", "copies-once-new-hotkeys, if tasks share no difficulty", worst, network{independent: true}).crowd(),
	}, attackScenarios()...)
}

// Names lists the scenarios.
func Names() (names []string) {
	for _, sc := range scenarios() {
		names = append(names, sc.name)
	}
	return names
}

// choose gives the scenarios named, with their controls, or else all.
func choose(names []string) ([]*scenario, error) {
	all, names := scenarios(), slices.Clone(names)
	for _, name := range names {
		i := slices.IndexFunc(all, func(sc *scenario) bool { return sc.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no scenario %.60q", name)
		}
		names = append(names, all[i].control)
	}
	return slices.DeleteFunc(all, func(sc *scenario) bool { return len(names) > 0 && !slices.Contains(names, sc.name) }), nil
}

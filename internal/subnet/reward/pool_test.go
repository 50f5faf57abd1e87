package reward

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"
)

// flat reports the same score, in points, on all 250 tasks of each seat named.
func flat(validator string, stake uint64, points map[string]Rate) Report {
	r := Report{Validator: validator, Stake: stake, Results: map[string]Result{}}
	for id, p := range points {
		r.Results[id] = Result{Tasks: slices.Repeat([]Rate{p * one / 100}, 250)}
	}
	return r
}

func admitted(c Constants, ids ...string) *State {
	var s State
	var live []Entry
	for i, id := range ids {
		live = append(live, Entry{ID: id, Hotkey: id, Digest: id, Block: uint64(i)})
	}
	s.Admit(c, live, nil)
	return &s
}

func TestStakesWhoseSumOverflowsStillSettle(t *testing.T) {
	c, good := Defaults(), map[string]Rate{Baseline: 40, "a": 90}
	s := admitted(c, "a")
	if !s.Settle(c, []Report{flat("0", 1<<63, good), flat("1", 1<<63, good), flat("2", 1, nil)}, math.MaxUint64) || s.Weights["a"] != one {
		t.Errorf("the weights are %v", s.Weights)
	}
}

func TestTheLongestTrialDoesNotOverflow(t *testing.T) {
	const n = maxTasks * maxTrialRounds
	sums := Sums{N: n, S: -n * int64(one), Q: n * int64(one)}
	if sums.mean() != -one || sums.variance() < one-2 || sums.evidence(band) != -maxEvidence {
		t.Errorf("mean %v, variance %v, evidence %v", sums.mean(), sums.variance(), sums.evidence(band))
	}
}

func TestLowCredibilityAllRoundChangesNoWeight(t *testing.T) {
	for _, credibility := range []Rate{0, 1000, one} {
		s, reports := admitted(Defaults()), []Report{}
		for v, stake := range five {
			reports = append(reports, Report{Validator: fmt.Sprint(v), Stake: stake})
			s.Validators[fmt.Sprint(v)] = Validator{Credibility: credibility}
		}
		p := s.pool(nil, reports)
		p.weigh(s.Credibility)
		if k, median := p.witnesses, p.median(func(v int) Rate { return Rate(v) }); k != 2_830_856 || median != 1 {
			t.Errorf("at credibility %v, K is %v and the median %d", credibility, k, median)
		}
	}
}

func TestSplittingStakeOverHotkeysAddsLittleEvidence(t *testing.T) {
	for want, stakes := range map[Rate][]uint64{maxWitnesses: {25, 20, 15}, one: {51}} {
		var reports []Report
		for v, stake := range append(stakes, slices.Repeat([]uint64{1}, 40)...) {
			reports = append(reports, Report{Validator: fmt.Sprint(v), Stake: stake})
		}
		if k := admitted(Defaults()).Panel(reports).pool.witnesses; k != want {
			t.Errorf("beside %v, K is %v; want %v", stakes, k, want)
		}
	}
}

func TestAHotkeyThatFailedQueuesBehindOthersForAWhile(t *testing.T) {
	c, s := Defaults(), &State{}
	admit := func(ids ...string) (queue []string) { // an ID is its hotkey and then its block
		var live []Entry
		for _, id := range ids {
			live = append(live, Entry{ID: id, Hotkey: id[:1], Digest: id, Block: uint64(id[1])})
		}
		s.Admit(c, live, nil)
		for _, seat := range s.Allocate(c)[1:] {
			queue = append(queue, seat.ID)
		}
		return queue
	}
	admit("a1")
	s.Round += c.TrialRounds
	admit("a1") // it expires with nothing waiting, which must not clear its hotkey
	s.Round++
	if queue := admit("a2", "b3"); !slices.Equal(queue, []string{"b3", "a2"}) {
		t.Errorf("a round after its failure, the queue is %v", queue)
	}
	s.Round += c.TrialRounds
	admit("a2", "b3")
	s.Round += c.TrialRounds
	if queue := admit("a4", "c5"); !slices.Equal(queue, []string{"a4", "c5"}) || len(s.Setbacks) > 0 {
		t.Errorf("long after, the queue is %v and the setbacks %v", queue, s.Setbacks)
	}
}

func TestOnlySeatedTasksCount(t *testing.T) {
	c := Defaults()
	c.Holders, c.FullSeats, c.ShortSeats = 1, 3, 1
	s := admitted(c, "a", "b", "short", "unseated")
	s.Settle(c, []Report{flat("0", 9, nil), flat("1", 1, map[string]Rate{Baseline: 50, "a": 101, "b": -1, "short": 50, "unseated": 50})}, 10)
	for i, want := range []int{0, 0, c.ShortTasks, 0} {
		if got := s.Trials[i].Sums.at("1", 0).N; got != want {
			t.Errorf("%s has %d tasks, want %d", s.Trials[i].ID, got, want)
		}
	}
	if seats := s.Allocate(c); seats[1].ID != "unseated" {
		t.Errorf("a minority kept an entry from its turn: the seats are %v", seats)
	}
}

func TestAPackageThatFewValidatorsHadIsNotScoredByThem(t *testing.T) {
	c := Defaults()
	c.Rule = Winner
	s := admitted(c, "honest", "shy")
	s.Settle(c, []Report{
		flat("without", 45, map[string]Rate{Baseline: 40, "honest": 60}),
		flat("with", 15, map[string]Rate{Baseline: 40, "honest": 60, "shy": 40}),
		flat("liar", 40, map[string]Rate{Baseline: 40, "honest": 60, "shy": 100}),
	}, 100)
	if s.Champion != "honest" || s.Validators["with"].Credibility != one {
		t.Errorf("the champion is %q, and credibility %v", s.Champion, s.Validators)
	}
}

func TestAValidatorThatLeftIsForgottenUnlessItStrayed(t *testing.T) {
	c, same := Defaults(), map[string]Rate{Baseline: 40, "a": 40}
	s := admitted(c, "a")
	s.Settle(c, []Report{flat("stays", 8, same), flat("leaves", 1, same), flat("liar", 1, map[string]Rate{Baseline: 40, "a": 90})}, 10)
	s.Settle(c, []Report{flat("stays", 8, same)}, 10)
	if got := slices.Sorted(maps.Keys(s.Validators)); !slices.Equal(got, []string{"liar", "stays"}) || len(s.Scores[Baseline].EMAs) != 1 {
		t.Errorf("it keeps %v and %v", got, s.Scores[Baseline].EMAs)
	}
}

func TestAHotkeyNamedTwiceHasOneTrial(t *testing.T) {
	var s State
	s.Admit(Defaults(), []Entry{{"new", "miner", "n", 2}, {"old", "miner", "o", 1}}, nil)
	if len(s.Trials) != 1 || s.Trials[0].ID != "new" {
		t.Errorf("the trials are %v", s.Trials)
	}
}

func TestAForkPaysAsSettlingWouldAndChangesNothing(t *testing.T) {
	m := newMarket(t, 1)
	m.commit("a", "a", 0.6)
	m.play(5)
	m.commit("b", "b", 0.9)
	m.state.Admit(m.c, slices.Collect(maps.Values(m.live)), nil)
	before, reports := m.reload(), []Report{flat("0", 1, map[string]Rate{Baseline: 45, "a": 60, "b": 90})}
	fork := m.state.Fork()
	fork.Watch(reports)
	fork.Settle(m.c, reports, 1)
	preview := fork.ByHotkey()
	if !bytes.Equal(before, m.reload()) {
		t.Error("the state changed")
	}
	if m.state.Settle(m.c, reports, 1); preview["b"] == 0 || !maps.Equal(preview, m.state.ByHotkey()) {
		t.Errorf("it foresaw %v, and paid %v", preview, m.state.ByHotkey())
	}
}

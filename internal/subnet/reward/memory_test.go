package reward

import (
	"fmt"
	"maps"
	"testing"
)

func smallMarket(t *testing.T) *market {
	m := newMarket(t, 1)
	m.c.FullTasks, m.c.ShortTasks, m.c.TrialRounds = 250, 5, 3
	return m
}

func TestTheStateDoesNotGrowWithHistory(t *testing.T) {
	const hotkeys = 10
	for _, rule := range []Rule{Gain, Proportional} {
		m := smallMarket(t)
		m.c.Rule, m.c.FullTasks = rule, 10
		for round := range 100 {
			for i := range hotkeys {
				m.commit(fmt.Sprint(i), fmt.Sprint(i, "-", round), 0.3)
			}
			m.play(1)
		}
		if s, most := m.state, hotkeys*(Memory+3); len(s.Owners) > most || len(s.Tried) > most || len(s.Scores) > most {
			t.Errorf("under %s it keeps %d digests, %d trials' ends and %d scores", rule, len(s.Owners), len(s.Tried), len(s.Scores))
		}
	}
}

func TestADigestIsOwnedWhileItIsCommittedOrHasAPlace(t *testing.T) {
	m := smallMarket(t)
	copyOf := func(hotkey string, original Entry) Entry {
		e := m.commit(hotkey, hotkey+"'s copy", m.chance[original.ID])
		e.Digest = original.Digest
		m.live[hotkey] = e
		return e
	}
	holder, failed, stays := m.commit("holder", "a", 1), m.commit("author", "b", 0), m.commit("patient", "c", 0)
	m.play(4)
	m.stands(holder, Holding, "")
	m.commit("holder", "d", 0)
	m.commit("author", "e", 0)
	m.play(Memory - 1)
	waiting := copyOf("waiter", failed)
	m.play(3 * Memory)
	late := copyOf("thief", holder)
	m.play(1)
	m.stands(holder, Holding, "")
	m.stands(late, Closed, Copied)
	m.stands(waiting, Closed, Copied)
	m.stands(stays, Closed, Expired)
}

func TestAForgottenDigestIsWorthNoMoreThanAChangedByte(t *testing.T) {
	var weights []map[string]Rate
	for _, suffix := range []string{"", " with a byte changed"} {
		m := smallMarket(t)
		old := m.commit("author", "a", 0)
		m.play(4)
		m.stands(old, Closed, Expired)
		m.commit("author", "b", 0.1)
		m.play(Memory + 1)
		m.stands(old, Unknown, "")
		e := m.commit("copier", "c", 1)
		e.Digest = old.Digest + suffix
		m.live["copier"] = e
		m.play(3)
		m.stands(e, Holding, "")
		weights = append(weights, m.state.Weights)
	}
	if !maps.Equal(weights[0], weights[1]) {
		t.Errorf("the weights are %v", weights)
	}
}

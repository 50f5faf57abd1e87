package sim

import (
	"slices"
	"strconv"

	"skillforest/internal/subnet/reward"
)

const baselinePoints = 45

// A role says which figures count a miner's pay.
type role uint8

const (
	honest  role = 0
	watched role = 1 // the scenario is about its share
	cheat   role = 2
)

type miner struct {
	reward.Entry // its newest
	role         role
}

// An entry's ID, digest and block are all its number, from 0.
type entry struct {
	points int // its true score
	role   role
}

// miners is what a scenario's script acts on, before each round closes.
type miners struct {
	round int
	// terms are the constants from this round on.
	terms      reward.Constants
	entries    []entry
	registered []*miner
	byHotkey   map[string]*miner
	anyLeft    bool
	// latest is the true score of the newest entry that is no cheat's.
	latest int
	// crowds counts the sets of new hotkeys that copiers have taken.
	crowds  int
	copiers []string
	live    []reward.Entry // scratch space
	// paid reports whether the last round left a hotkey a place worth keeping.
	paid func(hotkey string) bool
}

// commit registers the hotkey if need be, and gives it a new entry.
func (m *miners) commit(hotkey string, r role, points int) {
	who := m.byHotkey[hotkey]
	if who == nil {
		who = &miner{role: r}
		m.byHotkey[hotkey], m.registered = who, append(m.registered, who)
	}
	id := strconv.Itoa(len(m.entries))
	who.Entry = reward.Entry{ID: id, Hotkey: hotkey, Digest: id, Block: uint64(len(m.entries))}
	m.entries = append(m.entries, entry{points, r})
	if r&cheat == 0 {
		m.latest = points
	}
}

// at commits in one round only.
func (m *miners) at(round int, hotkey string, r role, points int) {
	if m.round == round {
		m.commit(hotkey, r, points)
	}
}

// turn changes the true score of a hotkey's newest entry.
func (m *miners) turn(hotkey string, points int) { m.entries[m.byHotkey[hotkey].Block].points = points }

func (m *miners) deregister(leaves func(*miner) bool) {
	m.registered = slices.DeleteFunc(m.registered, func(who *miner) bool {
		if !leaves(who) {
			return false
		}
		delete(m.byHotkey, who.Hotkey)
		m.anyLeft = true
		return true
	})
}

// copies has n hotkeys each commit a near-copy: its original's true score, with
// its own digest and its own luck.
func (m *miners) copies(n int, r role, points int) {
	for len(m.copiers) < n {
		m.copiers = append(m.copiers, "copier "+strconv.Itoa(m.crowds*n+len(m.copiers)))
	}
	for _, hotkey := range m.copiers[:n] {
		m.commit(hotkey, r|cheat, points)
	}
}

// freshCopies does so on new hotkeys. Of the old ones, only the lucky stay.
func (m *miners) freshCopies(n int, r role) {
	m.deregister(func(who *miner) bool { return who.role&cheat != 0 && !m.paid(who.Hotkey) })
	m.crowds, m.copiers = m.crowds+1, nil
	m.copies(n, r, m.latest)
}

func (m *miners) entry(id string) entry {
	if id == reward.Baseline {
		return entry{points: baselinePoints}
	}
	n, _ := strconv.Atoi(id) // commit wrote it
	return m.entries[n]
}

func (m *miners) admit(s *reward.State) {
	m.live = m.live[:0]
	for _, who := range m.registered {
		m.live = append(m.live, who.Entry)
	}
	var departed []string
	if m.anyLeft {
		for _, e := range s.Entries() {
			if m.byHotkey[e.Hotkey] == nil {
				departed = append(departed, e.Hotkey)
			}
		}
	}
	s.Admit(m.terms, m.live, departed)
}

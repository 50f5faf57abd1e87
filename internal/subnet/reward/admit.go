package reward

import (
	"cmp"
	"slices"
)

// Admit begins a round. live holds the present entry of each registered hotkey,
// and departed the hotkeys of Entries that are no longer registered.
func (s *State) Admit(c Constants, live []Entry, departed []string) {
	s.start(c.Rule)
	s.Departed, s.Live = departed, nil
	for _, e := range slices.SortedFunc(slices.Values(live), Entry.compare) {
		switch owner, seen := s.Owners[e.Digest]; {
		case !seen:
			s.Owners[e.Digest] = e
		case owner.ID == e.ID:
		case owner.before(e):
			continue
		default: // the original's package came later than the copy's
			s.evict(owner)
			s.Owners[e.Digest] = e
		}
		s.Live = append(s.Live, e)
	}
	if c.Rule != Gain {
		return
	}
	waiting := map[string]bool{}
	for _, e := range s.Live {
		_, tried := s.Tried[e.ID]
		waiting[e.Hotkey] = !tried
	}
	s.closeTrials(func(t *Trial) Closure {
		switch {
		case slices.Contains(departed, t.Hotkey):
			return Deregistered
		case s.Round-t.Entered >= c.TrialRounds:
			return Expired
		case t.Evidence < c.GiveUp && waiting[t.Hotkey]:
			return Replaced
		}
		return ""
	})
	for _, t := range s.Trials {
		waiting[t.Hotkey] = false
	}
	for _, e := range s.Live {
		if waiting[e.Hotkey] {
			s.openTrial(e)
		}
	}
	s.matchRivals()
}

func (s *State) evict(e Entry) {
	s.Trials = slices.DeleteFunc(s.Trials, func(t *Trial) bool { return t.ID == e.ID })
	if i := slices.IndexFunc(s.Ladder, func(h *Holder) bool { return h.ID == e.ID }); i >= 0 {
		s.remove(i)
	}
	s.Tried[e.ID] = Copied
}

func (s *State) openTrial(e Entry) {
	i, _ := slices.BinarySearchFunc(s.Trials, e, func(t *Trial, e Entry) int { return t.compare(e) })
	s.Trials = slices.Insert(s.Trials, i, &Trial{Entry: e, Entered: s.Round, LastRun: s.Round})
	s.Tried[e.ID] = ""
}

func (s *State) closeTrials(why func(*Trial) Closure) {
	s.Trials = slices.DeleteFunc(s.Trials, func(t *Trial) bool {
		s.Tried[t.ID] = why(t)
		return s.Tried[t.ID] != ""
	})
}

// matchRivals restarts each trial whose rival has changed.
func (s *State) matchRivals() {
	for _, t := range s.Trials {
		if rival := s.rival(t.Entry); rival != t.Rival {
			t.Rival, t.Sums, t.Evidence, t.Lead = rival, map[string]Sums{}, 0, 0
		}
	}
}

// A Seat gives an entry, or the Baseline, the first Tasks of a round's tasks.
type Seat struct {
	ID    string `json:"id"`
	Tasks int    `json:"tasks"`
}

// Allocate spends a round's budget. The baseline comes first, and none has more
// tasks than it.
func (s *State) Allocate(c Constants) []Seat {
	if c.Rule != Gain {
		tasks := (c.FullSeats*c.FullTasks + c.ShortSeats*c.ShortTasks) / (1 + len(s.Live))
		seats := []Seat{{Baseline, min(max(tasks, 1), c.FullTasks)}}
		for _, e := range s.Live {
			seats = append(seats, Seat{e.ID, seats[0].Tasks})
		}
		return seats
	}
	seats := []Seat{{Baseline, c.FullTasks}}
	for _, h := range s.Ladder {
		seats = append(seats, Seat{h.ID, c.FullTasks})
	}
	for _, t := range s.queue(c) {
		if len(seats) < c.FullSeats {
			seats = append(seats, Seat{t.ID, c.FullTasks})
		} else if len(seats) < c.FullSeats+c.ShortSeats {
			seats = append(seats, Seat{t.ID, c.ShortTasks})
		}
	}
	return seats
}

// queue orders the trials for seats. Those committed before the top holder take
// turns with the rest, so that no crowd of newcomers keeps an original from
// taking its ground back from a copy.
func (s *State) queue(c Constants) []*Trial {
	priority := func(t *Trial) Rate { return t.Evidence + c.Patience*Rate(s.Round-t.LastRun) }
	var earlier, later, queue []*Trial
	for _, t := range slices.SortedStableFunc(slices.Values(s.Trials), func(a, b *Trial) int { return cmp.Compare(priority(b), priority(a)) }) {
		if n := len(s.Ladder); n > 0 && t.before(s.Ladder[n-1].Entry) {
			earlier = append(earlier, t)
		} else {
			later = append(later, t)
		}
	}
	for i := range max(len(earlier), len(later)) {
		if i < len(earlier) {
			queue = append(queue, earlier[i])
		}
		if i < len(later) {
			queue = append(queue, later[i])
		}
	}
	return queue
}

package reward

import (
	"cmp"
	"slices"
)

// Admit begins a round. live holds the present entry of each registered hotkey,
// and departed the hotkeys of Entries that are no longer registered.
func (s *State) Admit(c Constants, live []Entry, departed []string) {
	s.start(c.Rule)
	live = slices.Clone(live)
	slices.SortFunc(live, Entry.compare)
	s.Departed, s.Live = departed, live[:0]
	for _, e := range live {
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
	waiting := map[string]string{} // the ID of each hotkey's newest entry that has had no trial
	for _, e := range s.Live {
		if _, tried := s.Tried[e.ID]; !tried {
			waiting[e.Hotkey] = e.ID
		}
	}
	s.closeTrials(func(t *Trial) Closure {
		switch {
		case slices.Contains(departed, t.Hotkey):
			return Deregistered
		case s.Round-t.Entered >= c.TrialRounds:
			return Expired
		case t.Evidence < c.GiveUp && waiting[t.Hotkey] != "":
			return Replaced
		}
		return ""
	})
	for _, t := range s.Trials {
		delete(waiting, t.Hotkey)
	}
	for _, e := range s.Live {
		if id, waits := waiting[e.Hotkey]; waits && id == e.ID {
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
		closure := why(t)
		if closure != "" {
			s.Tried[t.ID] = closure
		}
		return closure != ""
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
	seats := s.seats(c)
	public := make([]Seat, len(seats))
	for i, seat := range seats {
		public[i] = seat.Seat
	}
	return public
}

// A seat also names what it is compared with. The baseline has no rival.
type seat struct {
	Seat
	rival string
}

func (s *State) seats(c Constants) []seat {
	if c.Rule == Booked { // the challenge seats the rest
		return []seat{{Seat: Seat{Baseline, 1}}}
	} else if c.Rule != Gain {
		tasks := (c.FullSeats*c.FullTasks + c.ShortSeats*c.ShortTasks) / (1 + len(s.Live))
		seats := append(make([]seat, 0, 1+len(s.Live)), seat{Seat: Seat{Baseline, min(max(tasks, 1), c.FullTasks)}})
		for _, e := range s.Live {
			seats = append(seats, seat{Seat{e.ID, seats[0].Tasks}, Baseline})
		}
		return seats
	}
	seats := append(make([]seat, 0, 1+len(s.Ladder)+len(s.Trials)), seat{Seat: Seat{Baseline, c.FullTasks}})
	for _, h := range s.Ladder {
		seats = append(seats, seat{Seat{h.ID, c.FullTasks}, s.rival(h.Entry)})
	}
	for _, t := range s.queue(c) {
		if len(seats) < c.FullSeats {
			seats = append(seats, seat{Seat{t.ID, c.FullTasks}, t.Rival})
		} else if len(seats) < c.FullSeats+c.ShortSeats {
			seats = append(seats, seat{Seat{t.ID, c.ShortTasks}, t.Rival})
		}
	}
	return seats
}

// queue orders the trials for seats. Those committed before the top holder take
// turns with the rest, so that no crowd of newcomers keeps an original from
// taking its ground back from a copy.
func (s *State) queue(c Constants) []*Trial {
	type rank struct {
		priority Rate
		place    int
	}
	ranks := make([]rank, len(s.Trials))
	for i, t := range s.Trials {
		ranks[i] = rank{t.Evidence + c.Patience*Rate(s.Round-t.LastRun), i}
	}
	slices.SortFunc(ranks, func(a, b rank) int { return cmp.Or(cmp.Compare(b.priority, a.priority), a.place-b.place) })
	var earlier, later, queue []*Trial
	for _, r := range ranks {
		t := s.Trials[r.place]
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

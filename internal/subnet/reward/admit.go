package reward

import (
	"maps"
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
			s.Owners[e.Digest] = Owner{e, s.Round}
		case owner.ID == e.ID:
			s.remember(e.Digest)
		case owner.before(e):
			s.remember(e.Digest) // or a copy could wait its original out, and keep its seniority
			continue
		default: // the original's package came later than the copy's
			s.evict(owner.Entry)
			s.Owners[e.Digest] = Owner{e, s.Round}
		}
		s.Live = append(s.Live, e)
	}
	if s.forget(); c.Rule != Gain {
		return
	}
	untried := make([]*Entry, 0, len(s.Live))
	for i := range s.Live {
		if _, tried := s.Tried[s.Live[i].ID]; !tried {
			untried = append(untried, &s.Live[i])
		}
	}
	waiting := make(map[string]*Entry, len(untried)) // each hotkey's newest
	for _, e := range untried {
		waiting[e.Hotkey] = e
	}
	maps.DeleteFunc(s.Setbacks, func(_ string, until int) bool { return until <= s.Round })
	s.closeTrials(func(t *Trial) Closure {
		switch {
		case slices.Contains(departed, t.Hotkey):
			return Deregistered
		case s.Round-t.Entered >= c.TrialRounds:
			s.setBack(c, t.Hotkey)
			return Expired
		case t.Evidence < c.GiveUp && waiting[t.Hotkey] != nil:
			s.setBack(c, t.Hotkey)
			return Replaced
		}
		return ""
	})
	for _, t := range s.Trials {
		delete(waiting, t.Hotkey)
	}
	for _, e := range untried {
		if waiting[e.Hotkey] == e {
			s.openTrial(*e)
		}
	}
	s.matchRivals()
}

// setBack has a hotkey's next trials queue as if they had waited TrialRounds less, and
// at most twice that. It matters only where seats are scarce: to copy a newcomer, a
// hotkey in a crowd must first fail, and so queues behind it.
func (s *State) setBack(c Constants, hotkey string) {
	if s.Setbacks == nil {
		s.Setbacks = map[string]int{}
	}
	s.Setbacks[hotkey] = min(max(s.Setbacks[hotkey], s.Round)+c.TrialRounds, s.Round+2*c.TrialRounds)
}

func (s *State) evict(e Entry) {
	s.Trials = slices.DeleteFunc(s.Trials, func(t *Trial) bool { return t.ID == e.ID })
	if i := slices.IndexFunc(s.Ladder, func(h *Holder) bool { return h.ID == e.ID }); i >= 0 {
		s.remove(i)
	}
	delete(s.Tried, e.ID)
	delete(s.Scores, e.ID)
}

func (s *State) openTrial(e Entry) {
	i, _ := slices.BinarySearchFunc(s.Trials, e, func(t *Trial, e Entry) int { return t.compare(e) })
	s.Trials = slices.Insert(s.Trials, i, &Trial{Entry: e, Entered: s.Round, LastRun: s.Round, SetBackUntil: s.Setbacks[e.Hotkey]})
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
			t.Rival, t.Sums, t.Evidence, t.Lead = rival, nil, 0, 0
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
	seats := append(make([]seat, 0, min(1+len(s.Ladder)+len(s.Trials), c.FullSeats+c.ShortSeats)), seat{Seat: Seat{Baseline, c.FullTasks}})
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
	// A key is a trial's place below its priority, negated, so that the keys sort as plain numbers.
	const placeBits = 20
	keys, split := make([]int64, len(s.Trials)), 0
	for i, t := range s.Trials {
		waited := s.Round - t.LastRun - max(0, t.SetBackUntil-s.Round)
		keys[i] = -int64(t.Evidence+c.Patience*Rate(waited))<<placeBits | int64(i)
		if n := len(s.Ladder); n > 0 && t.before(s.Ladder[n-1].Entry) {
			split++
		}
	}
	lists, queue := [...][]int64{keys[:split], keys[split:]}, make([]*Trial, 0, len(keys))
	slices.Sort(lists[0])
	slices.Sort(lists[1])
	for i := 0; len(queue) < len(keys); i++ {
		for _, list := range lists {
			if i < len(list) {
				queue = append(queue, s.Trials[list[i]&(1<<placeBits-1)])
			}
		}
	}
	return queue
}

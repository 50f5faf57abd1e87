package bounty

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"skillforest/internal/arena/score"
	"skillforest/internal/arena/world"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/reward"
)

// A ledger is the book's own part.
type ledger struct {
	Format int `json:"format"`
	// Closed holds each brief's deadline once a close has reached it. The owner may
	// read the entries from then on, so no later notice moves it.
	Closed map[string]uint64 `json:"closed"`
	// Entries are by the IDs of the book's lines.
	Entries map[string]place `json:"entries"`
}

// A place is an entry's in a brief. One that is not Entered was refused, and is kept only while it is live.
type place struct {
	Brief   string `json:"project_id"`
	Coldkey string `json:"coldkey,omitempty"`
	Entered bool   `json:"entered"`
}

func ledgerOf(book reward.Book) (l ledger) {
	_ = json.Unmarshal(book.Own, &l) // Settle wrote it, or it is empty
	return l
}

// agreed gives what over half of the panel says, of what each validator does.
func agreed[T any](panel reward.Panel, reports map[string]report, part func(report) (T, bool)) (T, bool) {
	said := map[string]string{}
	for validator, r := range reports {
		if v, ok := part(r); ok {
			said[validator] = string(world.JSON(v))
		}
	}
	for _, validator := range slices.Sorted(maps.Keys(said)) {
		if share := panel.Share(func(other string) bool { return said[other] == said[validator] }); 2*share > score.One {
			return part(reports[validator])
		}
	}
	var none T
	return none, false
}

// Settle keeps the entries that have a place, hears new ones in the order of
// commitment, and pays the awards. If the panel is split, the book stands.
func (bounty) Settle(t challenge.Terms, book reward.Book, pooled challenge.Pooled) reward.Book {
	reports := map[string]report{}
	for validator, m := range pooled.Reports {
		var r report
		if decode(m.Detail, &r) == nil && r.Facts.Format == Format {
			reports[validator] = r
		}
	}
	f, ok := agreed(pooled.Panel, reports, func(r report) (facts, bool) { return r.Facts, true })
	settings, err := settingsOf(t)
	if !ok || err != nil {
		return book
	}
	old := ledgerOf(book)
	s := settling{facts: f, Settings: settings, own: ledger{Format, map[string]uint64{}, map[string]place{}}, taken: quotas{}}
	for id, b := range f.Briefs {
		if deadline, closed := old.Closed[id]; closed {
			s.own.Closed[id] = deadline
		} else if b.Deadline <= f.Clock {
			s.own.Closed[id] = b.Deadline
		}
	}
	for _, line := range book.Lines {
		if p := old.Entries[line.ID]; p.Entered && s.remembers(line.Entry, p) {
			s.enter(line.Entry, p, slices.Contains(pooled.Departed, line.Hotkey))
		}
	}
	for _, e := range pooled.Live {
		c, heard := agreed(pooled.Panel, reports, func(r report) (claim, bool) { c, ok := r.Claims[e.ID]; return c, ok })
		if !heard || s.own.Entries[e.ID].Entered {
			continue
		}
		p := place{Brief: c.Brief, Coldkey: c.Coldkey}
		if why := cmp.Or(c.Fault, s.bar(e, p)); why != "" {
			s.lines, s.own.Entries[e.ID] = append(s.lines, reward.Line{Entry: e, Note: "Refused: " + why + "."}), p
		} else {
			s.enter(e, p, false)
		}
	}
	return reward.Book{Lines: s.lines, Own: world.JSON(s.own)}
}

// A settling is the next book, as it is written.
type settling struct {
	facts
	Settings
	own   ledger
	lines []reward.Line
	taken quotas
}

// A quota counts a brief's entries: a hotkey's, a coldkey's, or with neither all.
type quota struct{ brief, hotkey, coldkey string }

type quotas map[quota]int

func (taken quotas) add(hotkey string, p place) {
	taken[quota{brief: p.Brief}]++
	taken[quota{p.Brief, hotkey, ""}]++
	if p.Coldkey != "" {
		taken[quota{p.Brief, "", p.Coldkey}]++
	}
}

func (taken quotas) bar(s Settings, hotkey string, p place) string {
	switch {
	case taken[quota{p.Brief, hotkey, ""}] >= s.PerHotkey:
		return fmt.Sprintf("its hotkey has used its quota of %d for this brief", s.PerHotkey)
	case p.Coldkey != "" && taken[quota{p.Brief, "", p.Coldkey}] >= s.PerColdkey:
		return fmt.Sprintf("its coldkey has used its quota of %d for this brief", s.PerColdkey)
	case taken[quota{brief: p.Brief}] >= s.PerBrief:
		return fmt.Sprintf("the brief is full, with %d", s.PerBrief)
	}
	return ""
}

func (s *settling) award(e reward.Entry, p place) (Award, bool) {
	i := slices.IndexFunc(s.Awards, func(a Award) bool {
		return a.Brief == p.Brief && a.Entry.String() == e.ID && a.Hotkey.String() == e.Hotkey
	})
	if i < 0 {
		return Award{}, false
	}
	return s.Awards[i], true
}

func (s *settling) late(e reward.Entry, p place) bool {
	return e.Block > cmp.Or(s.own.Closed[p.Brief], s.Briefs[p.Brief].Deadline)
}

func (s *settling) remembers(e reward.Entry, p place) bool {
	_, awarded := s.award(e, p)
	status := s.Briefs[p.Brief].Status
	return !s.late(e, p) && (status == Active || status == Paused || status == Completed && awarded)
}

// bar says why a new entry gets no place, if anything does.
func (s *settling) bar(e reward.Entry, p place) string {
	switch status := s.Briefs[p.Brief].Status; {
	case s.late(e, p):
		return "it was committed after the deadline"
	case status != Active:
		return "the brief is " + string(status)
	}
	return s.taken.bar(s.Settings, e.Hotkey, p)
}

func (s *settling) enter(e reward.Entry, p place, departed bool) {
	s.taken.add(e.Hotkey, p)
	line := reward.Line{Entry: e}
	_, closed := s.own.Closed[p.Brief]
	switch a, awarded := s.award(e, p); {
	case !closed:
		line.Note = "Entered, and sealed until the deadline."
	case !awarded:
		line.Note = "Entered in time; it has no award."
	case a.Until <= s.Clock:
		line.Note = "Its award has expired."
	case departed:
		line.Note = "Its award burns while its hotkey is not registered."
	default:
		line.Weight, line.Note = a.Weight, "Awarded by the owner."
	}
	p.Entered = true
	s.lines, s.own.Entries[e.ID] = append(s.lines, line), p
}

package reward

import (
	"encoding/json"
	"slices"
)

// A Book is the account of a challenge that pays for work which is judged once, and
// not for a lead. Like the rest of the state, it follows from the signed rounds alone.
type Book struct {
	// Lines are the entries that are paid, needed or still worth a word. Their packages are kept.
	Lines []Line `json:"lines,omitempty"`
	// Own is whatever else the challenge must remember.
	Own json.RawMessage `json:"own,omitempty"`
}

// A Line is one entry's in a Book.
type Line struct {
	Entry
	// Weight is its part of the challenge. What the lines lack of 1 burns.
	Weight Rate `json:"weight"`
	// Note is a public sentence on why it is paid or not.
	Note string `json:"note"`
}

// Line finds an entry's.
func (b Book) Line(id string) (Line, bool) {
	i := slices.IndexFunc(b.Lines, func(l Line) bool { return l.ID == id })
	if i < 0 {
		return Line{}, false
	}
	return b.Lines[i], true
}

// Keep follows a Settle that counted under Booked, and pays by the new book.
func (s *State) Keep(b Book) {
	s.Book = b
	credits := make([]Rate, len(b.Lines))
	for i, l := range b.Lines {
		credits[i] = min(max(l.Weight, 0), one)
	}
	s.share(one, credits, func(i int) string { return b.Lines[i].ID })
}

// booked lists the entries of the book that are no longer live.
func (s *State) booked() (entries []Entry) {
	for _, l := range s.Book.Lines {
		if !slices.ContainsFunc(s.Live, func(e Entry) bool { return e.ID == l.ID }) {
			entries = append(entries, l.Entry)
		}
	}
	return entries
}

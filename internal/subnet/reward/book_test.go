package reward

import (
	"encoding/json"
	"maps"
	"slices"
	"testing"
)

func TestABookPaysItsLines(t *testing.T) {
	c := Defaults()
	c.Rule = Booked
	entry := func(id, hotkey string, block uint64) Entry { return Entry{id, hotkey, "digest of " + id, block} }
	old, newer, unjudged := entry("old", "ann", 1), entry("newer", "ann", 2), entry("unjudged", "bob", 3)
	copied := Entry{"copy", "eve", old.Digest, 4}
	var s State
	play := func(live []Entry, lines ...Line) {
		t.Helper()
		s.Admit(c, live, nil)
		if !s.Settle(c, []Report{{Validator: "v", Stake: 1}}, 1) {
			t.Fatal("the round did not count")
		}
		s.Keep(Book{Lines: lines})
		data, _ := json.Marshal(s)
		s = State{}
		if err := json.Unmarshal(data, &s); err != nil {
			t.Fatal(err)
		}
	}

	play([]Entry{old}, Line{old, one / 4, "accepted"})
	play([]Entry{newer, unjudged, copied}, Line{old, one / 4, "fading"}, Line{newer, one / 2, "accepted"})
	if got := s.ByHotkey(); !maps.Equal(got, map[string]Rate{"ann": 3 * one / 4}) {
		t.Errorf("a withdrawn entry's line must still pay, and the rest burn: %v", got)
	}
	if got := s.Entries(); !slices.Equal(got, []Entry{old, newer, unjudged}) {
		t.Errorf("the packages to keep are %v", got)
	}
	for e, want := range map[Entry]Standing{
		old:      {Stage: InBook, Note: "fading", Weight: one / 4},
		unjudged: {Stage: InBook},
		copied:   {Stage: Closed, Closed: Copied, Rival: old.ID},
	} {
		if got := s.Standing(c, e); got != want {
			t.Errorf("%s stands as %+v", e.ID, got)
		}
	}

	play([]Entry{newer, unjudged}, Line{old, -one, ""}, Line{newer, 5 * one, ""}, Line{unjudged, one, ""})
	if got := s.ByHotkey(); !maps.Equal(got, map[string]Rate{"ann": one / 2, "bob": one / 2}) {
		t.Errorf("a book that promises too much pays %v", got)
	}

	if s.Admit(Defaults(), []Entry{newer}, nil); len(s.Book.Lines) > 0 || len(s.ByHotkey()) > 0 {
		t.Errorf("under another rule, the book is %+v and pays %v", s.Book, s.ByHotkey())
	}
}

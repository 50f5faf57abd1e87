package codetask

import (
	"encoding/json"

	"skillforest/internal/subnet/reward"
)

// LedgerVersion is that of a Ledger's form, and of how its marks are made.
const LedgerVersion = 1

// A Ledger is what the book of swe holds beside its lines. All of it is public.
type Ledger struct {
	Version int `json:"version"`
	// Records are by the ID of a line.
	Records map[string]Record `json:"records"`
	// Prints are of every task that was ever accepted.
	Prints []Print `json:"prints"`
}

// A Record is what was decided of an entry. It has no Tasks until it has been judged.
type Record struct {
	// Tries counts the rounds that seated it and decided nothing.
	Tries int `json:"tries,omitempty"`
	// Author is its hotkey's coldkey in the Round that judged it.
	Author string   `json:"author,omitempty"`
	Round  uint64   `json:"round,omitempty"`
	Tasks  []Judged `json:"tasks,omitempty"`
}

// A Judged is one of an entry's tasks.
type Judged struct {
	Digest  string      `json:"digest,omitempty"`
	Verdict string      `json:"verdict"`
	Credit  reward.Rate `json:"credit,omitempty"`
	// Pooled means that agent may draw it.
	Pooled bool `json:"pooled,omitempty"`
}

// A Print tells a task from its copies. Entry and Block are its commitment's.
type Print struct {
	Task  string `json:"task"`
	Marks string `json:"marks"`
	Entry string `json:"entry"`
	Block uint64 `json:"block"`
}

// LedgerOf gives a copy of a book's.
func LedgerOf(book reward.Book) Ledger {
	l := Ledger{Version: LedgerVersion, Records: map[string]Record{}}
	_ = json.Unmarshal(book.Own, &l) // only swe writes it, and a new book has none
	return l
}

// Author names who is behind a hotkey: its coldkey, or itself where no chain tells of one.
func Author(coldkeys map[string]string, hotkey string) string {
	if coldkey := coldkeys[hotkey]; coldkey != "" {
		return coldkey
	}
	return hotkey
}

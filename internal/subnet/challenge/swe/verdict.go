package swe

import (
	"slices"

	"skillforest/internal/arena/forge"
	"skillforest/internal/arena/score"
	"skillforest/internal/subnet/challenge/codetask"
	"skillforest/internal/subnet/reward"
)

// A verdict says what became of a task. A proof's are forge's reasons.
type verdict string

const (
	hard     verdict = "hard"     // some attempts solved it, and some did not
	easy     verdict = "easy"     // all did
	unsolved verdict = "unsolved" // none did

	duplicate  verdict = "duplicate"
	unmeasured verdict = "unmeasured"

	trivial = verdict(forge.Trivial)
	huge    = verdict(forge.Huge)
)

// rejections are all that a validator may give as a reason.
var rejections = []forge.Reason{
	forge.PassesFirst, forge.FailsAfter, forge.Broken, forge.Flaky, forge.Leak, forge.Slow, forge.Malformed, forge.Trivial, forge.Huge,
}

func (v verdict) meaning() string {
	switch v {
	case hard:
		return "the agents solved it only in some attempts"
	case easy:
		return "the agents solved it every time"
	case unsolved:
		return "no agent solved it, so nothing shows that its instruction is enough"
	case duplicate:
		return "an earlier task has its answer"
	case unmeasured:
		return "too few validators could measure it"
	}
	return forge.Reason(v).Meaning()
}

// unsolvedCredit is below that of any hard task: to hide a secret in the tests takes no work.
const unsolvedCredit = score.One / 20

// detail is a round's Measured.Detail.
type detail struct {
	Version int `json:"version"`
	// Entries are by ID.
	Entries map[string]report `json:"entries"`
}

// A report is one validator's, of an entry.
type report struct {
	Author string    `json:"author"`
	Tasks  []finding `json:"tasks"`
}

// A finding is one validator's, of a task. With neither Rejected nor Marks, it has no say.
type finding struct {
	Digest   string  `json:"digest,omitempty"`
	Rejected verdict `json:"rejected,omitempty"`
	Marks    string  `json:"marks,omitempty"`
	// Like holds the digests of the tasks whose answers it has.
	Like     []string `json:"like,omitempty"`
	Attempts int      `json:"attempts,omitempty"`
	Solved   int      `json:"solved,omitempty"`
}

func (f finding) rejects() bool { return slices.Contains(rejections, forge.Reason(f.Rejected)) }

const maxAttempts = 100 // more than any settings give

// judge gives what the finding comes to by itself. It may be a peer's.
func (f finding) judge() (verdict, reward.Rate) {
	switch {
	case f.rejects():
		return f.Rejected, 0
	case f.Attempts == 0 && len(f.Like) > 0:
		return duplicate, 0
	case f.Attempts < 1 || f.Attempts > maxAttempts || f.Solved < 0:
		return unmeasured, 0
	case f.Solved == 0:
		return unsolved, unsolvedCredit
	case f.Solved >= f.Attempts:
		return easy, 0
	}
	return hard, score.Ratio(f.Attempts-f.Solved, f.Attempts)
}

// precedes reports whether a print is of an earlier commitment than e, or of e itself.
func precedes(p codetask.Print, e reward.Entry) bool {
	return p.Block < e.Block || p.Block == e.Block && p.Entry < e.ID || p.Entry == e.ID
}

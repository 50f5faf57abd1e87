package forge

import (
	"fmt"

	"skillforest/internal/textfile"
)

// A Reason says why a candidate is not a task.
type Reason string

const (
	Trivial     Reason = "trivial"
	Huge        Reason = "huge"
	Undescribed Reason = "undescribed"
	Unfair      Reason = "unfair"
	Leak        Reason = "leak"
	Uncovered   Reason = "uncovered"
	PassesFirst Reason = "passes_before"
	FailsAfter  Reason = "fails_after"
	Broken      Reason = "broken_before"
	Flaky       Reason = "flaky"
	Slow        Reason = "slow"
	Malformed   Reason = "malformed"
)

// Meaning words the reason for a person.
func (r Reason) Meaning() string {
	return map[Reason]string{
		Trivial:     "too little to write",
		Huge:        "too much to write",
		Undescribed: "no doc comment, or too short a commit message",
		Unfair:      "the hidden tests need a name or a wording that nothing gives",
		Leak:        "a line of the answer is where an agent can read it",
		Uncovered:   "the tests run too little of it",
		PassesFirst: "the target tests pass without the answer",
		FailsAfter:  "the tests do not pass with the answer",
		Broken:      "without the answer, tests that should pass do not",
		Flaky:       "the runs disagree",
		Slow:        "the tests ran out of time, memory or space",
		Malformed:   "not in a form that can be proved",
	}[r]
}

// A Drop is the error of a candidate or a task that is itself at fault. Any
// other error says nothing about it.
type Drop struct {
	Reason Reason `json:"reason"`
	Detail string `json:"detail"`
	// installed marks a leak through a copy of the project among this machine's packages.
	installed bool
}

func (d *Drop) Error() string { return fmt.Sprintf("%s: %s", d.Reason, d.Detail) }

const maxDetailRunes = 300

func drop(reason Reason, format string, args ...any) *Drop {
	return &Drop{Reason: reason, Detail: textfile.OneLine(fmt.Sprintf(format, args...), maxDetailRunes)}
}

// An Obstacle is a fault of this machine's, such as a missing dependency. The
// candidates that meet it are set aside, and tried again by the next run.
type Obstacle struct {
	What string `json:"what"`
	Cure string `json:"cure"`
}

func (o *Obstacle) Error() string { return o.What + "; " + o.Cure }

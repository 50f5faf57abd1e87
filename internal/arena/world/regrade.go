package world

import (
	"context"
	"encoding/json"
)

// A Regrader is a Task whose world cannot be replayed, since a shell or a model
// has a part in it. verify never opens such a task: it takes the recorded results
// as attested, and has the task judge them again.
type Regrader interface {
	// Brief gives what a world of this variant would, from the suite's source alone.
	Brief(ctx context.Context, v Variant, stage int) (Brief, error)
	// Regrade gives the verdict that follows from a record. Where it has to take
	// part of the recorded one on trust, it says why in unchecked, in words that
	// name no task, so that episodes can be counted by reason. The verdict is
	// compared with the recorded one either way.
	Regrade(ctx context.Context, v Variant, r Record) (verdict Verdict, unchecked string, err error)
}

// A Record is what a trace says of an episode, with its blobs read. It may be forged.
type Record struct {
	Calls []Call
	// Answers has one for each stage that was begun.
	Answers []string
	// Answered is false if the episode ended in any other way.
	Answered bool
	Verdict  Verdict
}

// A Call is a call as a World took it, with its result.
type Call struct {
	Tool   string
	Args   json.RawMessage
	Result Result
}

package challenge

import (
	"context"
	"errors"

	"skillforest/internal/subnet/reward"
)

// An Auditor is a challenge that can check a stranger's evidence, with no model,
// sandbox or package. Equal cases give equal findings on every machine.
type Auditor interface {
	// Audit checks one seat. An error is no finding.
	Audit(ctx context.Context, c Case) (Finding, error)
}

// ErrUnbound means that evidence is not what the round's seals bind. Anyone could
// have changed it, so it proves nothing, and counts as not given.
var ErrUnbound = errors.New("the evidence is not what the round sealed")

// A Case is what a signed round says of one seat.
type Case struct {
	// Job is the round's. Its Dir holds the seat's runs, and it has no Package.
	Job
	Measured Measured
	Seat     reward.Seat
	// Owns reports whether the seat's entry committed to a digest.
	Owns func(digest string) bool
	// Sample chooses, of a run's episode ids, those to replay.
	Sample func(episodes []string) []string
}

// A Finding is an audit's.
type Finding struct {
	// Episodes counts those whose scores were added up, and Replayed those of them that replay.
	Episodes int `json:"episodes"`
	Replayed int `json:"replayed"`
	// Fault is the first forgery. It is published, so it quotes no trace.
	Fault string `json:"fault,omitempty"`
	// Episode is where it lies, if it lies in one.
	Episode string `json:"episode,omitempty"`
}

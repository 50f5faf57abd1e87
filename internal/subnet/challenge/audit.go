package challenge

import (
	"context"
	"errors"

	"skillforest/internal/subnet/reward"
)

// An Auditor is a challenge that can check a stranger's evidence, with no model,
// sandbox or package. Equal cases give equal findings on every machine.
//
// A seat's evidence is the folder in Job.Dir that has its ID, and those of Measured.Runs
// that begin with its ID and a dash. Of an arena run, what replays it is sent. Of any other
// folder, every regular file is sent, to validators alone: up to 4,096 files and 128 MiB
// packed. Audit must check those against a digest in Measured, or give ErrUnbound.
type Auditor interface {
	// Audit checks one seat that has a result. An error is no finding.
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
	// Attack, if set, is the ID of one that met the seat's entry, or the reference
	// target. The case is then that run's, and OwnsAttack is the attack's Owns.
	Attack     string
	OwnsAttack func(digest string) bool
	// Sample chooses, of a run's episode ids, those to replay.
	Sample func(episodes []string) []string
}

// AttackRun names the folder in which a target met an attack. It is disputed as a seat is.
func AttackRun(attack, target string) string { return "attack-" + attack + "-" + target }

// AttackFile, in such a folder, is the attack's package. It ties the run's words to the commitment.
const AttackFile = "attack.package"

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

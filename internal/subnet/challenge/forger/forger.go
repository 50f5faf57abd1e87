// Package forger makes a dishonest validator for the demo and for tests, through
// validator.Parts.Find. No configuration reaches it.
package forger

import (
	"context"
	"slices"

	"skillforest/internal/arena/score"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/reward"
)

// A Challenge measures honestly, and then reports full marks for the entries that
// it favours. It audits nobody.
type Challenge struct {
	challenge.Challenge
	// Favours is asked in each round about each entry's package.
	Favours func(challenge.Package) bool
}

// Measure implements challenge.Challenge.
func (c Challenge) Measure(ctx context.Context, m challenge.Machine, job challenge.Job) (challenge.Measured, error) {
	measured, err := c.Challenge.Measure(ctx, m, job)
	if err != nil {
		return measured, err
	}
	for _, seat := range job.Seats[1:] {
		data, err := job.Package(seat.ID)
		if err != nil {
			return measured, err
		}
		if p, err := c.Admit(data); err == nil && c.Favours(p) {
			measured.Results[seat.ID] = challenge.Result{Result: reward.Result{Tasks: slices.Repeat([]reward.Rate{score.One}, seat.Tasks), Robustness: score.One}}
		}
	}
	return measured, nil
}

package demo

import (
	"context"
	"sync"

	"skillforest/internal/arena/model"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/challenge/bounty"
	"skillforest/internal/subnet/challenge/catalogue"
)

// An allowance caps the tokens of all validators' rounds together, where a validator's own cap
// is for each one.
type allowance struct {
	mu   sync.Mutex // held through a round, which may take all that is left
	left int64
}

func (a *allowance) find(slug string) (challenge.Challenge, bool) {
	c, found := catalogue.Find(slug)
	if slug == bounty.Slug { // it has no model, and keeps a book that a wrapper would hide
		return c, found
	}
	auditor, ok := c.(challenge.Auditor)
	if rehearser, inArena := c.(challenge.Rehearser); inArena { // only such a one's entries are certified
		return struct {
			capped
			challenge.Rehearser
		}{capped{c, auditor, a}, rehearser}, ok
	}
	return capped{c, auditor, a}, ok
}

type capped struct {
	challenge.Challenge
	challenge.Auditor
	allowance *allowance
}

// Measure goes without the model once the tokens are spent. A round that fails does
// not say what it took, and is taken to have spent them.
func (c capped) Measure(ctx context.Context, m challenge.Machine, job challenge.Job) (challenge.Measured, error) {
	a := c.allowance
	a.mu.Lock()
	defer a.mu.Unlock()
	if m.Caps.Tokens = max(a.left, 0); a.left <= 0 {
		m.Model = model.Config{}
	}
	measured, err := c.Challenge.Measure(ctx, m, job)
	if a.left -= measured.Tokens; err != nil {
		a.left = 0
	}
	return measured, err
}

func (a *allowance) spent() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.left <= 0
}

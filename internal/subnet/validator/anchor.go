package validator

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"

	"skillforest/internal/subnet/commitment"
)

const (
	// renewRounds is how long before its end an anchor is replaced.
	renewRounds = 64
	// Earlier seeds serve the closes at which their anchors were still on the chain.
	keptSeeds = 4
)

// announce keeps the validator's address, and an anchor with rounds to spare, on the chain.
func (v *Validator) announce(ctx context.Context, now view) error {
	self := v.parts.Hotkey.ID()
	if _, registered := now.Neuron(self); !registered {
		return waitf("%s is not registered on subnet %d; run: skillforest chain register", self, now.Netuid)
	}
	posted := now.Posted[self].Validator
	_, own := v.state.get().seedOf(posted)
	// Two processes that each took the anchor back would both lose rounds.
	if v.anchored = v.anchored || own; posted != nil && !own && (v.anchored || v.parts.DryRun != nil) {
		return errors.New("the hotkey's anchor is another data folder's, so no round is played here; use another hotkey, or stop that validator and start this one again without --dry-run")
	}
	anchor, err := v.anchor(ctx, now)
	if err != nil {
		return err
	}
	want := commitment.Validator{Address: v.config.Address, Anchor: anchor}
	if posted != nil && *posted == want {
		return nil
	}
	wrote, err := commitment.Update(ctx, v.parts.Chain, v.parts.Hotkey, now.Netuid, func(c *commitment.Commitment) { c.Validator = &want })
	if wrote {
		v.log.Info("announced", "address", want.Address, "first_round", anchor.Round)
	}
	return err
}

// anchor gives the one to announce. Its seed is on disk by then.
func (v *Validator) anchor(ctx context.Context, now view) (commitment.Anchor, error) {
	next := now.history.Closed(now.Block.Number) + 1
	if seeds := v.state.get().Seeds; len(seeds) > 0 {
		if last := seeds[len(seeds)-1].Anchor; len(now.history) == 0 || last.Covers(next) && last.Covers(next+renewRounds) {
			return last, nil
		}
	}
	var fresh seed
	_, _ = rand.Read(fresh.Seed[:]) // it never fails
	fresh.Anchor = commitment.NewAnchor(fresh.Seed, next)
	err := v.state.change(ctx, func(s *state) { s.Seeds = slices.Concat(s.Seeds[max(0, len(s.Seeds)+1-keptSeeds):], []seed{fresh}) })
	if err == nil {
		v.log.Info("seed stored", "first_round", next)
	}
	return fresh.Anchor, err
}

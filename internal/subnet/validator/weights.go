package validator

import (
	"context"
	"errors"

	"skillforest/internal/bittensor/weights"
)

// A pace spares the chain and the outside challenges a question at every poll.
type pace struct {
	settled   uint64 // the block at which attempts were last read back
	notBefore uint64 // the block that the rate limit waits for
	shown     uint64 // a dry run's WeightsDue
	// nobody is the epoch and the sum of paid rounds' numbers at which there was last nobody to pay.
	nobody *[2]uint64
}

// setWeights sets the standing weights once an epoch, and again if they fail or a UID changes hands.
func (v *Validator) setWeights(ctx context.Context, now view) error {
	due := v.pace.shown
	if v.parts.DryRun == nil {
		if err := v.settle(ctx, now); err != nil {
			return err
		}
		due = v.state.get().WeightsDue
	}
	if now.Epoch < due || now.Block.Number < v.pace.notBefore {
		return nil
	}
	shares, err := v.shares(ctx, now)
	if err != nil {
		return err
	}
	if v.parts.DryRun != nil {
		return v.showWeights(now, shares)
	}
	attempt, err := v.setter.Set(ctx, shares)
	if wait, ok := errors.AsType[*weights.TooSoon](err); ok {
		v.pace.notBefore = wait.Block
		return nil
	} else if errors.Is(err, weights.ErrNoPermit) || errors.Is(err, weights.ErrNotRegistered) {
		return waiting{err}
	} else if err != nil {
		return err
	}
	v.noteAttempt(attempt)
	if attempt.Resumed || attempt.Outdated { // these are not this epoch's weights
		return nil
	}
	return v.state.change(ctx, func(s *state) { s.WeightsDue = now.Epoch + 1 })
}

func (v *Validator) checker() weights.Validator {
	return weights.Validator{Netuid: v.config.Netuid, Hotkey: v.parts.Hotkey.ID(), VersionKey: VersionKey}
}

func (v *Validator) showWeights(now view, shares weights.Shares) error {
	plan, err := v.checker().Prepare(now.Subnet, shares)
	if _, soon := errors.AsType[*weights.TooSoon](err); err != nil && !soon {
		v.log.Warn("the chain would refuse these weights", "error", err)
	}
	v.pace.shown = now.Epoch + 1
	v.parts.DryRun(now.Epoch, plan)
	return nil
}

// settle learns what became of earlier weights, and makes them due again if the last went wrong.
func (v *Validator) settle(ctx context.Context, now view) error {
	if now.Block.Number == v.pace.settled {
		return nil
	}
	attempts, err := v.setter.Settle(ctx)
	if err != nil {
		return err
	}
	for _, a := range attempts {
		if a.State != weights.Included {
			v.noteAttempt(a)
		}
	}
	if n := len(attempts); n > 0 && (attempts[n-1].Outdated || attempts[n-1].State == weights.Failed) && v.state.get().WeightsDue > 0 {
		if err := v.state.change(ctx, func(s *state) { s.WeightsDue = 0 }); err != nil {
			return err
		}
	}
	v.pace.settled = now.Block.Number
	return nil
}

func (v *Validator) noteAttempt(a weights.Attempt) {
	v.metrics.attempt(a)
	if a.State == weights.Failed {
		v.log.Error("weights failed", "block", a.Block, "error", a.Reason)
		return
	}
	v.log.Info("weights "+string(a.State), "block", a.Block, "uids", len(a.Entries), "burned", a.Burned, "outdated", a.Outdated)
}

package validator

import (
	"context"
	"errors"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/weights"
)

// A pace spares the chain and the outside challenges a question at every poll.
type pace struct {
	settled   uint64 // the block at which attempts were last read back
	notBefore uint64 // the block that the rate limit waits for
	shown     uint64 // a dry run's WeightsDue
	// undecided is the epoch and the sum of paid rounds' numbers at which there was nothing to say.
	undecided *[2]uint64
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

// shares are the epoch's seal. But a validator that has not measured yet has no
// opinion, and burning would take from miners whom others pay. It repeats what its
// hotkey has on the chain, as after a lost data folder, or else sets nothing.
func (v *Validator) shares(ctx context.Context, now view) (weights.Shares, error) {
	if decided, err := v.decided(ctx, now); err != nil {
		return weights.Shares{}, err
	} else if !decided {
		return v.lastShares(ctx, now)
	}
	sealed, err := v.gateway.Seal(ctx)
	if err != nil {
		return weights.Shares{}, err
	}
	return sealed.Shares(), nil
}

// decided means that there is somebody to pay, or that every challenge has said that there is not.
func (v *Validator) decided(ctx context.Context, now view) (bool, error) {
	inForce, ok := now.history.At(now.Block.Number)
	if !ok {
		return false, nil
	}
	if sealed := v.gateway.Latest(); sealed != nil {
		return true, nil
	}
	all, progress := true, [2]uint64{now.Epoch}
	for _, l := range v.allLanes() {
		if c := inForce.Challenges[l.Slug]; c != nil && c.Percent > 0 {
			if standing, err := l.Standing(ctx); err == nil { // a broken one loses only its share
				all, progress[1] = all && standing.Number > 0, progress[1]+standing.Number
			}
		}
	}
	if all || v.pace.undecided != nil && *v.pace.undecided == progress {
		return all, nil
	}
	preview, err := v.gateway.Preview(ctx)
	if err != nil || len(preview.Hotkeys) > 0 {
		return err == nil, err
	}
	v.pace.undecided = &progress
	return false, nil
}

// lastShares reads the hotkey's own weights back. One on a UID that has changed hands burns.
func (v *Validator) lastShares(ctx context.Context, now view) (weights.Shares, error) {
	shares := weights.Shares{Hotkeys: map[account.ID]float64{}}
	self, registered := now.Neuron(v.parts.Hotkey.ID())
	if registered && self.LastUpdate > self.RegisteredAt {
		onChain, err := v.parts.Chain.Weights(ctx, now.Netuid, now.Block)
		if err != nil {
			return shares, err
		}
		for _, w := range onChain.Rows[self.UID] {
			if int(w.UID) >= len(now.Neurons) || now.Neurons[w.UID].RegisteredAt > self.LastUpdate {
				shares.Burn += float64(w.Value)
			} else if w.Value > 0 {
				shares.Hotkeys[now.Neurons[w.UID].Hotkey] = float64(w.Value)
			}
		}
	}
	if len(shares.Hotkeys) == 0 && shares.Burn == 0 {
		return shares, waitf("no weights are set until the first round has been played")
	}
	return shares, nil
}

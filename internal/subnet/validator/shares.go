package validator

import (
	"context"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/weights"
)

// provingRounds is how long a new data folder gives its first trials before it
// drops the hotkey's earlier weights. A real holder must prove its lead again.
const provingRounds = 8

// shares are the epoch's seal. But until its first seal a validator may have no
// opinion, and burning would take from miners whom others pay. It then repeats what
// its hotkey has on the chain, as after a lost data folder, or else sets nothing.
func (v *Validator) shares(ctx context.Context, now view) (weights.Shares, error) {
	o, err := v.opinion(ctx, now)
	if err != nil {
		return weights.Shares{}, err
	}
	if o != formed {
		if last, err := v.lastShares(ctx, now); err != nil || len(last.Hotkeys) > 0 || last.Burn > 0 {
			return last, err
		} else if o == unplayed {
			return last, waitf("no weights are set until the first round has been played")
		}
	}
	sealed, err := v.gateway.Seal(ctx)
	if err != nil {
		return weights.Shares{}, err
	}
	return sealed.Shares(), nil
}

// An opinion is how far a validator has come in finding whom to pay.
type opinion int

const (
	unplayed opinion = iota // nobody so far, and a challenge has played no round
	proving                 // nobody so far, and first trials are under way
	formed
)

func (v *Validator) opinion(ctx context.Context, now view) (opinion, error) {
	inForce, ok := now.history.At(now.Block.Number)
	if !ok {
		return unplayed, nil
	} else if v.gateway.Latest() != nil {
		return formed, nil
	}
	o, progress := formed, [2]uint64{now.Epoch}
	for _, l := range v.allLanes() {
		c := inForce.Challenges[l.Slug]
		standing, err := l.Standing(ctx)
		if c == nil || c.Percent == 0 || err != nil { // a broken one loses only its share
			continue
		}
		if progress[1] += standing.Number; standing.Number == 0 {
			o = unplayed
		} else if len(standing.Trials) > 0 && standing.Round < provingRounds {
			o = min(o, proving)
		}
	}
	if o == formed || v.pace.nobody != nil && *v.pace.nobody == progress {
		return o, nil
	}
	preview, err := v.gateway.Preview(ctx)
	if err != nil || len(preview.Hotkeys) > 0 {
		return formed, err
	}
	v.pace.nobody = &progress
	return o, nil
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
	return shares, nil
}

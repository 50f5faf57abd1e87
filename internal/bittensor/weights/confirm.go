package weights

import (
	"context"
	"slices"

	"skillforest/internal/bittensor/chain"
)

// readBack compares the Included attempts with the weights at the final block.
func (s *Setter) readBack(ctx context.Context, attempts []Attempt) error {
	if !slices.ContainsFunc(attempts, func(a Attempt) bool { return a.State == Included }) {
		return nil
	}
	final, err := s.Chain.Finalized(ctx)
	if err != nil {
		return err
	}
	subnet, err := s.Chain.Subnet(ctx, s.Netuid, final)
	if err != nil {
		return err
	}
	weights, err := s.Chain.Weights(ctx, s.Netuid, final)
	if err != nil {
		return err
	}
	self, registered := subnet.Neuron(s.Hotkey.ID())
	laterLanded := false
	for i := range slices.Backward(attempts) {
		a := &attempts[i]
		// Another endpoint's final block may be behind the one that gave the receipt.
		if a.State == Included && a.Block <= final.Number {
			a.Outdated = slices.ContainsFunc(a.Entries, func(e Entry) bool { return e.recycled(subnet) })
			switch {
			case slices.Contains(weights.Pending, chain.Pending{Hotkey: s.Hotkey.ID(), Block: a.Block}):
			case laterLanded:
				a.State = Superseded
			case registered && a.standsAs(weights.Rows[self.UID], subnet):
				a.State = Confirmed
			default:
				a.State, a.Reason = Failed, s.explain(subnet, *a)
			}
		}
		laterLanded = laterLanded || a.State == Confirmed
	}
	return nil
}

func (e Entry) recycled(subnet chain.Subnet) bool {
	return int(e.UID) >= len(subnet.Neurons) || subnet.Neurons[e.UID].Hotkey != e.Hotkey
}

// standsAs reports whether row is this vector, but for what recycling has zeroed.
func (a Attempt) standsAs(row []chain.Weight, subnet chain.Subnet) bool {
	return slices.EqualFunc(a.Entries, row, func(e Entry, w chain.Weight) bool {
		zeroed := w.UID == e.UID && w.Value == 0 && (e.recycled(subnet) || subnet.Neurons[e.UID].RegisteredAt > a.Tx.Born)
		return w == e.Weight || zeroed
	})
}

// explain guesses at a failure of which the chain says nothing.
func (s *Setter) explain(subnet chain.Subnet, a Attempt) string {
	what := "they were in a block, but the chain now holds others"
	if a.Tx.RevealAt != 0 {
		what = "the chain dropped them at the reveal"
	}
	if err := (Validator{s.Netuid, s.Hotkey.ID(), a.VersionKey}).allowed(subnet, a.Plan); err != nil {
		return what + ": " + err.Error()
	}
	return what + "; check this machine's clock, and that nothing else uses the hotkey"
}

package subtensor

import (
	"context"
	"fmt"

	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/metadata"
	"skillforest/internal/bittensor/subtensor/rpc"
)

// An event is something that the extrinsic at an index of its block caused.
type event struct {
	extrinsic    uint64
	pallet, name string
	body         metadata.Value
}

// events visits those of the state's block that some extrinsic caused.
func (s *state) events(ctx context.Context, visit func(event)) {
	records := s.want("System", "Events")
	s.fetch(ctx)
	eachEvent(records.Value, visit)
}

func eachEvent(records metadata.Value, visit func(event)) {
	for _, record := range records.Items() {
		if phase, index := record.Field("phase").Variant(); phase == "ApplyExtrinsic" {
			pallet, inner := record.Field("event").Variant()
			name, body := inner.Variant()
			visit(event{index.Uint(), pallet, name, body})
		}
	}
}

// Transfers reads events, so it sees those in a batch, or by a proxy or a
// multisig, and none that was undone. Several may have the same Tx.
func (c *Client) Transfers(ctx context.Context, in chain.Block) ([]chain.Transferred, error) {
	s, err := c.state(ctx, in)
	if err != nil {
		return nil, err
	}
	var all []chain.Transferred
	var indices []uint64
	s.events(ctx, func(e event) {
		if e.pallet == "Balances" && e.name == "Transfer" {
			indices = append(indices, e.extrinsic)
			all = append(all, chain.Transferred{
				From: e.body.Field("from").Bytes32(), To: e.body.Field("to").Bytes32(), Amount: chain.Rao(e.body.Field("amount").Uint()),
			})
		}
	})
	if err := s.done(); err != nil || len(all) == 0 {
		return nil, err
	}
	hashes, err := c.transactions(ctx, in)
	if err != nil {
		return nil, err
	}
	for i, index := range indices {
		if index >= uint64(len(hashes)) {
			return nil, fmt.Errorf("block %d has events of an extrinsic that it lacks; try another node", in.Number)
		}
		all[i].Tx = hashes[index]
	}
	return all, nil
}

// outcome gives nil if the extrinsic at index succeeded, and a Refusal if it failed.
func (c *Client) outcome(ctx context.Context, in chain.Block, index int) error {
	s, err := c.state(ctx, in)
	if err == nil {
		verdict := fmt.Errorf("block %d has no outcome for the transaction in it; try another node", in.Number)
		s.events(ctx, func(e event) {
			switch {
			case e.extrinsic != uint64(index) || e.pallet != "System":
			case e.name == "ExtrinsicSuccess":
				verdict = nil
			case e.name == "ExtrinsicFailed":
				verdict = s.rt.refusal(e.body.Field("dispatch_error"))
			}
		})
		if err = s.done(); err == nil {
			return verdict
		}
	}
	return fmt.Errorf("the transaction is in block %d, but whether it succeeded cannot be read: %w", in.Number, err)
}

// refusal names a DispatchError by its innermost variant, or by its pallet's name for it.
func (rt *runtime) refusal(dispatchError metadata.Value) *chain.Refusal {
	name, body := dispatchError.Variant()
	var detail string
	switch {
	case name == "Module":
		pallet, code := body.Field("index").Uint(), body.Field("error").At(0).Uint()
		if known := rt.Error(byte(pallet), byte(code)); known != nil {
			name, detail = known.Name, known.Docs
		} else {
			detail = fmt.Sprintf("error %d of pallet %d", code, pallet)
		}
	case body.IsEnum():
		name, _ = body.Variant()
	}
	return &chain.Refusal{Name: rpc.Line(name), Detail: rpc.Line(detail)}
}

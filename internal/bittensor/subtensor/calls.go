package subtensor

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/metadata"
	"skillforest/internal/bittensor/timelock"
)

// A plan is a call in the runtime's own terms.
type plan struct {
	pallet, name string
	args         metadata.Fields
	// Timelocked weights must be included before the block deadline, and open at revealAt.
	deadline, revealAt uint64
}

var errEpochEnding = errors.New("the epoch is about to end")

// plan chooses among the calls that rt has, by the state at head.
func (c *Client) plan(ctx context.Context, rt *runtime, head chain.Block, signer account.ID, call chain.Call) (plan, error) {
	switch call := call.(type) {
	case chain.Transfer:
		return plan{pallet: "Balances", name: "transfer_keep_alive", args: metadata.Fields{
			"dest": metadata.Variant{Name: "Id", Body: call.To}, "value": call.Amount,
		}}, nil
	case chain.Commit:
		return c.planCommit(ctx, head, call)
	case chain.Register:
		return c.planRegister(ctx, rt, head, call)
	case chain.SetWeights:
		return c.planWeights(ctx, rt, head, signer, call)
	}
	return plan{}, fmt.Errorf("%T is not a call", call)
}

func (c *Client) planCommit(ctx context.Context, head chain.Block, call chain.Commit) (plan, error) {
	if len(call.Data) > chain.MaxCommitmentBytes {
		return plan{}, fmt.Errorf("a commitment of %d bytes is over the limit of %d", len(call.Data), chain.MaxCommitmentBytes)
	}
	s, err := c.state(ctx, head)
	if err != nil {
		return plan{}, err
	}
	s.fetchSubnet(ctx, call.Netuid)
	const smallField, bigField = 128, 512
	var fields []metadata.Variant
	for part := range slices.Chunk(call.Data, bigField) {
		kind := "BigRaw"
		if len(part) <= smallField { // the kind that other tools write, and all of them read
			kind = "Raw" + strconv.Itoa(len(part))
		}
		fields = append(fields, metadata.Variant{Name: kind, Body: part})
	}
	return plan{pallet: "Commitments", name: "set_commitment", args: metadata.Fields{
		"netuid": call.Netuid, "info": metadata.Fields{"fields": fields},
	}}, s.done()
}

// planRegister checks the price even where the runtime will, as its refusal costs a fee.
func (c *Client) planRegister(ctx context.Context, rt *runtime, head chain.Block, call chain.Register) (plan, error) {
	s, err := c.state(ctx, head)
	if err != nil {
		return plan{}, err
	}
	burn := s.want(subtensor, "Burn", call.Netuid)
	s.fetchSubnet(ctx, call.Netuid)
	price := chain.Rao(burn.Uint())
	if err := s.done(); err != nil {
		return plan{}, err
	}
	if price > call.MaxPrice {
		return plan{}, fmt.Errorf("a UID costs %s TAO, over the limit of %s: %w", price, call.MaxPrice, &chain.Refusal{Name: "RegistrationPriceLimitExceeded"})
	}
	p := plan{pallet: subtensor, name: "burned_register", args: metadata.Fields{"netuid": call.Netuid, "hotkey": call.Hotkey}}
	if rt.HasCall(subtensor, "register_limit") {
		p.name, p.args["limit_price"] = "register_limit", call.MaxPrice
	}
	return p, nil
}

func (c *Client) planWeights(ctx context.Context, rt *runtime, head chain.Block, hotkey account.ID, call chain.SetWeights) (plan, error) {
	s, err := c.state(ctx, head)
	if err != nil {
		return plan{}, err
	}
	enabled, epochs := s.want(subtensor, "CommitRevealWeightsEnabled", call.Netuid), s.wantEpochs(call.Netuid)
	var version *cell
	if s.has("CommitRevealWeightsVersion") {
		version = s.want(subtensor, "CommitRevealWeightsVersion")
	}
	s.fetchSubnet(ctx, call.Netuid)
	sealed, schedule := enabled.Bool(), epochs()
	if err := s.done(); err != nil {
		return plan{}, err
	}
	var uids, values []uint16
	for _, w := range call.Weights {
		uids, values = append(uids, w.UID), append(values, w.Value)
	}
	p := plan{pallet: subtensor, args: metadata.Fields{"netuid": call.Netuid}}
	if !sealed {
		p.args["dests"], p.args["weights"], p.args["version_key"] = uids, values, call.VersionKey
		p.choose(rt, "set_mechanism_weights", "set_weights")
		return p, nil
	}

	if p.revealAt, err = schedule.reveal(head.Number); err != nil {
		return plan{}, err
	}
	if schedule.Tempo < 2 {
		return plan{}, errors.New("the subnet's tempo leaves no block to commit weights in; its owner must raise it")
	}
	if p.deadline = schedule.next(head.Number); p.deadline-head.Number <= min(chain.LastBlocks, schedule.Tempo/2) {
		return plan{}, errEpochEnding
	}
	p.choose(rt, "commit_timelocked_mechanism_weights", "commit_timelocked_weights")
	sender := &hotkey
	if !rt.HasCall(subtensor, p.name) && rt.HasCall(subtensor, "commit_crv3_weights") {
		p.name, sender = "commit_crv3_weights", nil
	} else if version != nil {
		p.args["commit_reveal_version"] = version.Uint()
	}
	round := c.round(c.nodes.now(), head.Number, p.revealAt, c.blockTime)
	p.args["reveal_round"] = round
	if p.args["commit"], err = timelock.Encrypt(timelock.Payload(sender, uids, values, call.VersionKey), round, rand.Reader); err != nil {
		return plan{}, err
	}
	return p, s.done()
}

// choose takes the call that the official SDK sends, for mechanism 0, if the runtime has it.
func (p *plan) choose(rt *runtime, byMechanism, plain string) {
	if p.name = plain; rt.HasCall(subtensor, byMechanism) {
		p.name, p.args["mecid"] = byMechanism, 0
	}
}

package subtensor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/subtensor/rpc"
)

const (
	// A transaction lives at least minLife blocks past the head. A longer life
	// would only make it longer until a lost one is known to be lost.
	minLife              = 24
	minPeriod, maxPeriod = 4, 1024
	// holdBlocks is how long a nonce is kept for a transaction that has not been submitted.
	holdBlocks = 3
	// No signer can reach unreachableNonce within an era.
	unreachableNonce = 1<<32 - 2
)

// Sign gives a *chain.Refusal, and no transaction, for a call that the pool
// would not take. In an epoch's last blocks it waits with timelocked weights
// until the next epoch has begun.
func (c *Client) Sign(ctx context.Context, signer account.Signer, call chain.Call) (chain.Tx, error) {
	var tried chain.Block
	for {
		head, err := c.Head(ctx)
		if err != nil {
			return chain.Tx{}, err
		}
		if head != tried {
			tx, err := c.signAt(ctx, head, signer, call)
			if !errors.Is(err, errEpochEnding) {
				return tx, err
			}
		}
		if err := sleep(ctx, c.nodes.poll); err != nil {
			return chain.Tx{}, err
		}
		tried = head
	}
}

func (c *Client) signAt(ctx context.Context, head chain.Block, signer account.Signer, call chain.Call) (chain.Tx, error) {
	rt, err := c.runtimeAfter(ctx, head)
	if err != nil {
		return chain.Tx{}, err
	}
	p, err := c.plan(ctx, rt, head, signer.ID(), call)
	if err != nil {
		return chain.Tx{}, err
	}
	return c.signPlan(ctx, rt, head, signer, p)
}

func (c *Client) signPlan(ctx context.Context, rt *runtime, head chain.Block, signer account.Signer, p plan) (tx chain.Tx, err error) {
	d := draft{rt: rt, genesis: c.nodes.genesis}
	if d.call, err = rt.Call(p.pallet, p.name, p.args); err != nil {
		return chain.Tx{}, rt.unfit(err)
	}
	final, err := c.Finalized(ctx)
	if err != nil {
		return chain.Tx{}, err
	}
	if d.era, err = c.era(ctx, head, final, p.deadline); err != nil {
		return chain.Tx{}, err
	}
	if err := c.rehearse(ctx, head, signer, d, p.name); err != nil {
		return chain.Tx{}, err
	}
	var next uint32
	if err := c.nodes.call(ctx, &next, "system_accountNextIndex", signer.ID()); err != nil {
		return chain.Tx{}, err
	}
	s := c.nonces.take(slot{signer.ID(), uint64(next)}, head.Number, head.Number+holdBlocks)
	d.nonce = s.nonce
	if tx.Bytes, err = d.sign(signer); err != nil {
		c.nonces.hold(&s, 0)
		return chain.Tx{}, err
	}
	tx.Hash, tx.Born, tx.Expires, tx.RevealAt = hashOf(tx.Bytes), min(final.Number, head.Number), d.era.last(), p.revealAt
	return tx, nil
}

// era starts at a final block, which no reorganisation can take away. Given a
// deadline, it starts early enough to end before it.
func (c *Client) era(ctx context.Context, head, final chain.Block, deadline uint64) (e era, err error) {
	first := min(final.Number, head.Number)
	for e.period = minPeriod; first+e.period <= head.Number+minLife; {
		e.period *= 2
	}
	if e.period > maxPeriod {
		return era{}, fmt.Errorf("no block since %d is final, though the node is at %d; try another node, or later", first, head.Number)
	}
	if deadline != 0 {
		for e.period > max(deadline, minPeriod) {
			e.period /= 2
		}
		if first = min(first, max(deadline, e.period)-e.period); first+e.period > deadline || first+e.period <= head.Number+1 {
			return era{}, errEpochEnding // only in a chain's first blocks
		}
	}
	if e.first = final; first != final.Number {
		e.first, err = c.Block(ctx, first)
	}
	return e, err
}

// rehearse asks the runtime what the pool would say. It shows a twin whose nonce
// can never come up, so a refusal here is certain. The real transaction's is
// not: once shown, it could be included later, when the obstacle has gone.
func (c *Client) rehearse(ctx context.Context, head chain.Block, signer account.Signer, d draft, call string) error {
	d.nonce = unreachableNonce
	twin, err := d.sign(signer)
	if err != nil {
		return err
	}
	const external = 2 // where it comes from
	var validity rpc.Bytes
	args := rpc.Bytes(slices.Concat([]byte{external}, twin, head.Hash[:]))
	switch err := c.nodes.call(ctx, &validity, "state_call", "TaggedTransactionQueue_validate_transaction", args, head.Hash); {
	case unsupported(err):
		return nil
	case err != nil:
		return err
	}
	// A runtime that dislikes the twin's nonce has said nothing about the call.
	if refusal := invalidity(validity, call); refusal != nil && refusal.Name != "Future" {
		return refusal
	}
	return nil
}

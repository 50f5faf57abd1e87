package subtensor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/subtensor/rpc"
)

// resendBlocks is how many blocks become final between two sendings. A pool
// forgets transactions, and sending the same bytes again does no harm.
const resendBlocks = 4

// maxStall is how long Submit waits for any block to become final.
const maxStall = 10 * time.Minute

// Submit believes only final blocks, and searches each one that could hold tx.
// What a pool says decides nothing, since another may have taken the same bytes.
// So it needs no memory, and any process can finish what another began.
func (c *Client) Submit(ctx context.Context, tx chain.Tx) (chain.Receipt, error) {
	if tx.Hash != hashOf(tx.Bytes) || tx.Expires <= tx.Born || tx.Expires-tx.Born > maxPeriod {
		return chain.Receipt{}, errors.New("the transaction is damaged, or was not signed for this kind of chain")
	}
	s := &submission{Client: c, tx: tx, searched: tx.Born}
	var seen chain.Block
	var seenAt time.Time
	for {
		final, err := c.Finalized(ctx)
		if err == nil && final != seen {
			var in *chain.Block
			if in, err = s.step(ctx, final); in != nil && err == nil {
				return chain.Receipt{Tx: tx.Hash, Block: *in}, nil
			} else if in != nil {
				return chain.Receipt{}, err // it has filled its slot, so the hold stays
			}
			seenAt = c.nodes.now()
		} else if err == nil && c.nodes.now().Sub(seenAt) > maxStall {
			err = fmt.Errorf("no block has become final since %d, for %s; try another node, or later", final.Number, maxStall)
		}
		if seen = final; err == nil {
			err = sleep(ctx, c.nodes.poll)
		}
		if err != nil {
			c.nonces.hold(s.slot, 0)
			return chain.Receipt{}, err
		}
	}
}

type submission struct {
	*Client
	tx   chain.Tx
	slot *slot
	call string

	searched uint64 // tx is in no block up to this one
	sendAt   uint64
	// What the pool said last: whether it declined tx, and for what fault.
	declined bool
	fault    *chain.Refusal
}

// step acts on a new final block. It gives the block that holds tx, if one does.
func (s *submission) step(ctx context.Context, final chain.Block) (*chain.Block, error) {
	in, index, err := s.search(ctx, final)
	switch {
	case err != nil:
		return nil, err
	case in != nil:
		return in, s.outcome(ctx, *in, index)
	case final.Number >= s.tx.Expires && s.fault != nil:
		return nil, s.fault
	case final.Number >= s.tx.Expires:
		return nil, chain.ErrExpired
	}
	if final.Number >= s.sendAt {
		if err := s.send(ctx, final); err != nil {
			return nil, err
		}
	}
	if s.declined && s.slot != nil {
		nonce, _, err := s.account(ctx, s.slot.signer, final)
		if err != nil {
			return nil, err
		}
		if nonce > s.slot.nonce {
			return nil, &chain.Refusal{Name: "Stale"}
		}
	}
	return nil, nil
}

// search looks for tx in the final blocks that are new to it.
func (s *submission) search(ctx context.Context, final chain.Block) (_ *chain.Block, index int, _ error) {
	blocks, err := s.ancestors(ctx, final, s.searched+1, min(final.Number, s.tx.Expires))
	if err != nil {
		return nil, 0, err
	}
	for _, b := range blocks {
		hashes, err := s.transactions(ctx, b)
		if err != nil {
			return nil, 0, err
		}
		if index := slices.Index(hashes, s.tx.Hash); index >= 0 {
			return &b, index, nil
		}
		s.searched = b.Number
	}
	return nil, 0, nil
}

// ancestors gives the blocks from first to last of the chain that ends in final.
func (c *Client) ancestors(ctx context.Context, final chain.Block, first, last uint64) (blocks []chain.Block, _ error) {
	if first > last {
		return nil, nil
	} else if first == final.Number {
		return []chain.Block{final}, nil
	}
	var numbers []uint64
	for n := first; n <= last; n++ {
		numbers = append(numbers, n)
	}
	// With final in the same answer, a node on another fork cannot go unnoticed.
	var hashes []chain.Hash
	if err := c.nodes.call(ctx, &hashes, "chain_getBlockHash", append(numbers, final.Number)); err != nil {
		return nil, err
	}
	if len(hashes) != len(numbers)+1 || hashes[len(numbers)] != final.Hash {
		return nil, fmt.Errorf("the node lacks the final block %d; try again", final.Number)
	}
	for i, n := range numbers {
		blocks = append(blocks, chain.Block{Number: n, Hash: hashes[i]})
	}
	return blocks, nil
}

func (s *submission) send(ctx context.Context, final chain.Block) error {
	if s.slot == nil {
		rt, err := s.runtimeAfter(ctx, final)
		if err != nil {
			return err
		}
		s.slot, s.call = rt.inspect(s.tx.Bytes)
	}
	s.nonces.hold(s.slot, s.tx.Expires)
	s.sendAt = final.Number + resendBlocks
	err := s.nodes.call(ctx, new(any), "author_submitExtrinsic", rpc.Bytes(s.tx.Bytes))
	if s.declined = err != nil; !s.declined {
		s.fault = nil
		return nil
	}
	// The pool's own answers are numbered from 1000. Any other is a node that takes no transactions.
	answer, ok := errors.AsType[*rpc.Error](err)
	if !ok || answer.Code/1000 != 1 {
		return err
	}
	if fault := rejection(answer, s.call); fault != nil && fault.Name != "Stale" {
		head, err := s.Head(ctx)
		if err != nil {
			return err
		}
		if head.Number < s.tx.Expires { // past its era, any transaction seems badly signed
			s.fault = fault
		}
	}
	if s.fault != nil {
		s.nonces.hold(s.slot, 0) // the signer's next transaction need not wait for this one
	}
	return nil
}

package commitment

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
)

// A Posted commitment is one on the chain.
type Posted struct {
	Commitment
	Block uint64
	// Err says why it could not be read. It is then empty.
	Err error
}

// A Board is a subnet at one block, with its registered hotkeys' commitments.
type Board struct {
	chain.Subnet
	Posted map[account.ID]Posted
}

// Read reads the board at a block.
func Read(ctx context.Context, c chain.Chain, netuid uint16, at chain.Block) (Board, error) {
	subnet, err := c.Subnet(ctx, netuid, at)
	if err != nil {
		return Board{}, fmt.Errorf("read subnet %d: %w", netuid, err)
	}
	all, err := c.Commitments(ctx, netuid, at)
	if err != nil {
		return Board{}, fmt.Errorf("read the commitments of subnet %d: %w", netuid, err)
	}
	b := Board{subnet, map[account.ID]Posted{}}
	for _, raw := range all {
		if _, registered := subnet.Neuron(raw.Hotkey); registered {
			decoded, err := Decode(raw.Data)
			b.Posted[raw.Hotkey] = Posted{decoded, raw.Block, err}
		}
	}
	return b, nil
}

// ReadFinal reads the board at the newest final block.
func ReadFinal(ctx context.Context, c chain.Chain, netuid uint16) (Board, error) {
	at, err := c.Finalized(ctx)
	if err != nil {
		return Board{}, err
	}
	return Read(ctx, c, netuid, at)
}

// Update changes the hotkey's commitment and keeps the rest of it. It reports
// whether it had to write. The change is final by then, if it did; one that was
// there already may not be final yet.
func Update(ctx context.Context, c chain.Chain, hotkey account.Signer, netuid uint16, change func(*Commitment)) (bool, error) {
	head, err := c.Head(ctx)
	if err != nil {
		return false, err
	}
	board, err := Read(ctx, c, netuid, head)
	if err != nil {
		return false, err
	}
	posted := board.Posted[hotkey.ID()]
	if errors.Is(posted.Err, errNewer) {
		return false, posted.Err
	}
	before, _ := posted.Encode()
	change(&posted.Commitment)
	after, err := posted.Encode()
	if err != nil || bytes.Equal(before, after) {
		return false, err
	}
	if _, err := chain.Send(ctx, c, hotkey, chain.Commit{Netuid: netuid, Data: after}); err != nil {
		return false, fmt.Errorf("commit: %w", err)
	}
	return true, nil
}

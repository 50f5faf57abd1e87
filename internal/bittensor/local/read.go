package local

import (
	"context"
	"database/sql"
	"fmt"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/store"
)

// read gives what f finds at a block. Only a block that was made has a known hash.
func read[T any](ctx context.Context, c *Chain, at chain.Block, f func(state) (T, error)) (found T, err error) {
	if at != c.block(at.Number) {
		return found, fmt.Errorf("block %d with hash %s: %w", at.Number, at.Hash, chain.ErrNoBlock)
	}
	err = c.db.Read(ctx, func(tx *sql.Tx) (err error) {
		found, err = f(state{tx, at.Number})
		return err
	})
	return found, err
}

func (c *Chain) subnet(ctx context.Context, netuid uint16, at chain.Block) (*subnet, error) {
	return read(ctx, c, at, func(s state) (*subnet, error) { return s.subnet(netuid) })
}

func (c *Chain) Subnet(ctx context.Context, netuid uint16, at chain.Block) (chain.Subnet, error) {
	sub, err := c.subnet(ctx, netuid, at)
	if err != nil {
		return chain.Subnet{}, err
	}
	view := chain.Subnet{
		Netuid: netuid, Block: at, OwnerHotkey: sub.OwnerHotkey, OwnerColdkey: sub.OwnerColdkey,
		Params: sub.Settings.Params, Epoch: sub.Epoch, NextEpoch: sub.NextEpoch,
	}
	for uid, n := range sub.Neurons {
		view.Neurons = append(view.Neurons, chain.Neuron{
			UID: uint16(uid), Hotkey: n.Hotkey, Coldkey: n.Coldkey, RegisteredAt: n.RegisteredAt, LastUpdate: n.LastUpdate,
			Stake: sub.Stake[n.Hotkey], Permit: n.Permit,
			Consensus: n.Consensus, Incentive: n.Incentive, Dividends: n.Dividends, Emission: n.Emission,
		})
	}
	return view, nil
}

// Emitted is all the emission that a hotkey has had, which the real chain does not keep.
func (c *Chain) Emitted(ctx context.Context, netuid uint16, hotkey account.ID, at chain.Block) (chain.Rao, error) {
	sub, err := c.subnet(ctx, netuid, at)
	if err != nil {
		return 0, err
	}
	return sub.Stake[hotkey] - sub.Bought[hotkey], nil
}

func (c *Chain) Weights(ctx context.Context, netuid uint16, at chain.Block) (chain.Weights, error) {
	sub, err := c.subnet(ctx, netuid, at)
	if err != nil {
		return chain.Weights{}, err
	}
	w := chain.Weights{Rows: map[uint16][]chain.Weight{}, Pending: []chain.Pending{}}
	for uid, n := range sub.Neurons {
		if len(n.Weights) > 0 {
			w.Rows[uint16(uid)] = n.Weights
		}
	}
	for _, s := range sub.Sealed {
		w.Pending = append(w.Pending, chain.Pending{Hotkey: s.Hotkey, Block: s.Block})
	}
	return w, nil
}

func (c *Chain) Balance(ctx context.Context, of account.ID, at chain.Block) (chain.Rao, error) {
	return read(ctx, c, at, func(s state) (chain.Rao, error) { return s.balance(of) })
}

func (c *Chain) Commitments(ctx context.Context, netuid uint16, at chain.Block) ([]chain.Commitment, error) {
	return read(ctx, c, at, func(s state) ([]chain.Commitment, error) {
		if _, err := s.stored(netuid); err != nil {
			return nil, err
		}
		// SQLite takes data from the row that has the maximum.
		rows, err := s.tx.Query(`SELECT hotkey, max(block), data FROM commitments WHERE netuid = ? AND block <= ? GROUP BY hotkey ORDER BY hotkey`, netuid, s.block)
		if err != nil {
			return nil, err
		}
		return store.Collect(rows, func(c *chain.Commitment) []any { return []any{fixed(c.Hotkey[:]), &c.Block, &c.Data} })
	})
}

func (c *Chain) Transfers(ctx context.Context, in chain.Block) ([]chain.Transferred, error) {
	return read(ctx, c, in, func(s state) ([]chain.Transferred, error) {
		rows, err := s.tx.Query(`SELECT tx, payer, payee, amount FROM transfers WHERE block = ? ORDER BY rowid`, s.block)
		if err != nil {
			return nil, err
		}
		return store.Collect(rows, func(t *chain.Transferred) []any {
			return []any{fixed(t.Tx[:]), fixed(t.From[:]), fixed(t.To[:]), &t.Amount}
		})
	})
}

// fixed scans a blob into an array's bytes.
type fixed []byte

func (f fixed) Scan(column any) error {
	blob, _ := column.([]byte)
	if len(blob) != len(f) {
		return fmt.Errorf("the chain's file is damaged: a key has %d bytes, not %d; start a new one", len(blob), len(f))
	}
	copy(f, blob)
	return nil
}

package subtensor

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/metadata"
)

// Balance gives the free balance, which leaves out stake.
func (c *Client) Balance(ctx context.Context, of account.ID, at chain.Block) (chain.Rao, error) {
	_, free, err := c.account(ctx, of, at)
	return free, err
}

func (c *Client) account(ctx context.Context, id account.ID, at chain.Block) (nonce uint64, free chain.Rao, err error) {
	s, err := c.state(ctx, at)
	if err != nil {
		return 0, 0, err
	}
	info := s.want("System", "Account", id)
	s.fetch(ctx)
	nonce, free = info.Field("nonce").Uint(), chain.Rao(info.Field("data").Field("free").Uint())
	return nonce, free, s.done()
}

func (c *Client) Commitments(ctx context.Context, netuid uint16, at chain.Block) ([]chain.Commitment, error) {
	s, err := c.state(ctx, at)
	if err != nil {
		return nil, err
	}
	cells := s.wantAll(ctx, "Commitments", "CommitmentOf", netuid)
	s.fetchSubnet(ctx, netuid)
	var all []chain.Commitment
	for _, entry := range cells {
		if entry.stored {
			all = append(all, commitment(s.LastKey(entry.item, entry.key).Bytes32(), entry.Value))
		}
	}
	if err := s.done(); err != nil {
		return nil, err
	}
	slices.SortFunc(all, func(a, b chain.Commitment) int { return a.Hotkey.Compare(b.Hotkey) })
	return all, nil
}

// commitment passes over every kind of field but the raw ones, known to us or not.
func commitment(hotkey account.ID, registration metadata.Value) chain.Commitment {
	c := chain.Commitment{Hotkey: hotkey, Block: registration.Field("block").Uint()}
	for _, field := range registration.Field("info").Field("fields").Items() {
		if kind, body := field.Variant(); kind == "BigRaw" || strings.TrimRight(kind, "0123456789") == "Raw" {
			c.Data = append(c.Data, body.Bytes()...)
		}
	}
	return c
}

// Weights gives those of mechanism 0, whose index in storage is the netuid.
func (c *Client) Weights(ctx context.Context, netuid uint16, at chain.Block) (chain.Weights, error) {
	s, err := c.state(ctx, at)
	if err != nil {
		return chain.Weights{}, err
	}
	rows, pending := s.wantAll(ctx, subtensor, "Weights", netuid), s.wantPending(ctx, netuid)
	s.fetchSubnet(ctx, netuid)
	w := chain.Weights{Rows: map[uint16][]chain.Weight{}, Pending: pending()}
	for _, row := range rows {
		uid := s.LastKey(row.item, row.key).Uint16()
		for _, pair := range row.Items() {
			w.Rows[uid] = append(w.Rows[uid], chain.Weight{UID: pair.At(0).Uint16(), Value: pair.At(1).Uint16()})
		}
	}
	if err := s.done(); err != nil {
		return chain.Weights{}, err
	}
	slices.SortStableFunc(w.Pending, func(a, b chain.Pending) int { return cmp.Compare(a.Block, b.Block) })
	return w, nil
}

// wantPending gives a function to call after fetch.
func (s *state) wantPending(ctx context.Context, netuid uint16) func() []chain.Pending {
	const undated = "CRV3WeightCommits"
	item := "TimelockedWeightCommits"
	for _, older := range []string{"CRV3WeightCommitsV2", undated} {
		if !s.has(item) && s.has(older) {
			item = older
		}
	}
	epochs := s.wantAll(ctx, subtensor, item, netuid)
	return func() []chain.Pending {
		all := []chain.Pending{}
		for _, epoch := range epochs {
			for _, commit := range epoch.Items() {
				p := chain.Pending{Hotkey: commit.At(0).Bytes32()}
				if item != undated {
					p.Block = commit.At(1).Uint()
				}
				all = append(all, p)
			}
		}
		if item == undated && len(all) > 0 {
			s.dateByLastUpdate(ctx, netuid, all)
		}
		return all
	}
}

// dateByLastUpdate gives each commit the block of its hotkey's latest.
func (s *state) dateByLastUpdate(ctx context.Context, netuid uint16, commits []chain.Pending) {
	updates := s.want(subtensor, "LastUpdate", netuid)
	var uids []*cell
	for _, p := range commits {
		uids = append(uids, s.want(subtensor, "Uids", netuid, p.Hotkey))
	}
	s.fetch(ctx)
	for i, uid := range uids {
		if uid.stored {
			commits[i].Block = updates.At(int(uid.Uint16())).Uint()
		}
	}
}

package subtensor

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/metadata"
	"skillforest/internal/bittensor/subtensor/rpc"
)

const (
	keysPerRequest = 1000 // the most that a node lists
	// One read takes in no more than these.
	maxEntries, maxBytes = 50_000, 64 << 20
)

// A state reads storage at one block, in few requests: want gathers keys, and
// fetch gets them all. The first error makes the rest do nothing; done gives it.
type state struct {
	metadata.Decoder
	nodes  *nodes
	rt     *runtime
	at     chain.Block
	wanted []*cell
	size   int // of the keys and values so far
	err    error
}

// A cell is a place in storage. Its Value is there after fetch.
type cell struct {
	metadata.Value
	item *metadata.Item
	key  rpc.Bytes
	// stored is false if Value is only the default.
	stored bool
}

func (c *Client) state(ctx context.Context, at chain.Block) (*state, error) {
	rt, err := c.runtimeOf(ctx, at)
	return &state{nodes: c.nodes, rt: rt, at: at}, err
}

func (s *state) done() error {
	if s.err != nil {
		return s.err
	}
	return s.rt.unfit(s.Err())
}

func (s *state) has(item string) bool { return s.rt.Item(subtensor, item) != nil }

func (s *state) cell(pallet, item string, keys ...any) *cell {
	c := &cell{Value: s.Decode(new(metadata.Type), nil), item: s.rt.Item(pallet, item)}
	var err error
	if c.item == nil {
		s.Failf("it has no storage %s.%s", pallet, item)
	} else if c.key, err = c.item.Key(keys...); err != nil {
		s.Failf("%w", err)
	}
	return c
}

func (s *state) want(pallet, item string, keys ...any) *cell {
	c := s.cell(pallet, item, keys...)
	// Too few keys would read as an absent value, and so as the default.
	if c.item != nil && len(keys) != len(c.item.Keys) {
		s.Failf("%s has %d keys, not %d", item, len(c.item.Keys), len(keys))
	}
	s.wanted = append(s.wanted, c)
	return c
}

func (s *state) fetch(ctx context.Context) {
	for cells := range slices.Chunk(s.wanted, keysPerRequest) {
		if s.done() == nil {
			s.err = s.query(ctx, cells)
		}
	}
	s.wanted = nil
}

func (s *state) query(ctx context.Context, cells []*cell) error {
	keys := make([]rpc.Bytes, len(cells))
	for i, c := range cells {
		keys[i] = c.key
	}
	var sets []struct{ Changes [][2]rpc.Bytes }
	if err := s.nodes.call(ctx, &sets, "state_queryStorageAt", keys, s.at.Hash); err != nil {
		return err
	}
	values := map[string][]byte{}
	for _, set := range sets {
		for _, change := range set.Changes {
			values[string(change[0])] = change[1]
		}
	}
	for _, c := range cells {
		data, ok := values[string(c.key)]
		if !ok {
			return fmt.Errorf("the node left %s out of its answer for block %d; try another", c.item.Name, s.at.Number)
		}
		s.take(data)
		if c.stored = data != nil; c.stored || !c.item.Optional {
			c.Value = s.Stored(c.item, data)
		}
	}
	return nil
}

func (s *state) take(data []byte) {
	if s.size += len(data); s.size > maxBytes {
		s.Failf("one read of storage gives over %d MiB", maxBytes>>20)
	}
}

// wantAll wants every entry of a map whose first key is netuid.
func (s *state) wantAll(ctx context.Context, pallet, item string, netuid uint16) (cells []*cell) {
	prefix := s.cell(pallet, item, netuid)
	for last := prefix.key; s.done() == nil; {
		var keys []rpc.Bytes
		s.err = s.nodes.call(ctx, &keys, "state_getKeysPaged", prefix.key, keysPerRequest, last, s.at.Hash)
		for _, key := range keys {
			if !bytes.HasPrefix(key, prefix.key) || bytes.Compare(key, last) <= 0 {
				s.Failf("the keys of %s are out of order", item)
				return nil
			}
			if s.take(key); len(cells) == maxEntries {
				s.Failf("%s has over %d entries", item, maxEntries)
				return nil
			}
			cells, last = append(cells, &cell{Value: prefix.Value, item: prefix.item, key: key}), key
		}
		if len(keys) < keysPerRequest {
			break
		}
	}
	s.wanted = append(s.wanted, cells...)
	return cells
}

// fetchSubnet is fetch, and fails if there is no such subnet.
func (s *state) fetchSubnet(ctx context.Context, netuid uint16) {
	exists := s.want(subtensor, "NetworksAdded", netuid)
	if s.fetch(ctx); s.done() == nil && !exists.Bool() && s.Err() == nil {
		s.err = fmt.Errorf("subnet %d: %w", netuid, chain.ErrNoSubnet)
	}
}

package subtensor

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/metadata"
	"skillforest/internal/bittensor/scale"
	"skillforest/internal/bittensor/subtensor/rpc"
)

const subtensor = "SubtensorModule"

type version struct {
	Spec        uint32 `json:"specVersion"`
	Transaction uint32 `json:"transactionVersion"`
}

// A runtime is the code that makes blocks between two upgrades.
type runtime struct {
	*metadata.Metadata
	version

	mu    sync.Mutex
	since uint64 // it is known to have made the blocks after this one; 0 if unknown
}

// unfit reports a runtime, or a node's bytes, that are not what this client knows.
func (rt *runtime) unfit(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("runtime %d: %s; try another node, or a newer skillforest", rt.Spec, rpc.Line(err.Error()))
}

// runtimeAfter gives the runtime that b leaves in force. It answers calls at b,
// and judges the transactions of the next block.
func (c *Client) runtimeAfter(ctx context.Context, b chain.Block) (*runtime, error) {
	v, err := c.versions.get(b.Hash, func() (v version, err error) {
		err = c.nodes.call(ctx, &v, "state_getRuntimeVersion", b.Hash)
		if err == nil && v == (version{}) {
			err = fmt.Errorf("block %d: %w", b.Number, chain.ErrNoBlock)
		}
		return v, err
	})
	if err != nil {
		return nil, err
	}
	rt, err := c.runtimes.get(v, func() (*runtime, error) {
		m, err := c.metadata(ctx, b)
		return &runtime{Metadata: m, version: v}, err
	})
	if err != nil {
		return nil, err
	}
	// An upgrade in a block that is not final may come at another height instead.
	if b.Number <= c.nodes.finalized(chain.Block{}).Number {
		rt.mu.Lock()
		defer rt.mu.Unlock()
		if rt.since == 0 || b.Number < rt.since {
			rt.since = b.Number
		}
	}
	return rt, nil
}

// runtimeOf gives the runtime that wrote b's storage and events. In the block
// of an upgrade that is still the old one.
func (c *Client) runtimeOf(ctx context.Context, b chain.Block) (*runtime, error) {
	rt, err := c.runtimeAfter(ctx, b)
	if err != nil || b.Number == 0 {
		return rt, err
	}
	rt.mu.Lock()
	made := rt.since != 0 && rt.since < b.Number
	rt.mu.Unlock()
	if made {
		return rt, nil
	}
	h, err := c.header(ctx, b.Hash)
	if err != nil {
		return nil, err
	}
	return c.runtimeAfter(ctx, chain.Block{Number: b.Number - 1, Hash: h.ParentHash})
}

// metadata fetches the newest version that both the node and we know.
func (c *Client) metadata(ctx context.Context, at chain.Block) (*metadata.Metadata, error) {
	var data rpc.Bytes
	for v := uint64(metadata.NewestVersion); v > metadata.OldestVersion; v-- {
		err := c.nodes.call(ctx, &data, "state_call", "Metadata_metadata_at_version", rpc.Bytes(scale.AppendUint(nil, v, 4)), at.Hash)
		if unsupported(err) {
			break
		} else if err != nil {
			return nil, err
		}
		if r := scale.NewReader(data); r.Bool() {
			if m, err := metadata.Parse(r.Bytes()); err == nil {
				return m, nil
			}
		}
	}
	if err := c.nodes.call(ctx, &data, "state_getMetadata", at.Hash); err != nil {
		return nil, err
	}
	m, err := metadata.Parse(data)
	if err != nil {
		return nil, fmt.Errorf("%w; try another node, or a newer skillforest", err)
	}
	return m, nil
}

// unsupported reports whether a node was reached and would not make a runtime call.
func unsupported(err error) bool {
	answer, ok := errors.AsType[*rpc.Error](err)
	return ok && !busy(answer)
}

// A memo keeps facts that never change, and forgets the oldest beyond its limit.
type memo[K comparable, V any] struct {
	limit  int
	mu     sync.Mutex
	order  []K
	values map[K]V
}

func (m *memo[K, V]) get(key K, fetch func() (V, error)) (V, error) {
	m.mu.Lock()
	value, ok := m.values[key]
	m.mu.Unlock()
	if ok {
		return value, nil
	}
	value, err := fetch()
	if err != nil {
		return value, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if first, ok := m.values[key]; ok {
		return first, nil
	}
	if m.values == nil {
		m.values = map[K]V{}
	}
	m.values[key], m.order = value, append(m.order, key)
	if len(m.order) > m.limit {
		delete(m.values, m.order[0])
		m.order = m.order[1:]
	}
	return value, nil
}

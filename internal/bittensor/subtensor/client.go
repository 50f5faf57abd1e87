// Package subtensor is a chain.Chain that talks to real nodes. It takes call
// indices, types, versions and defaults from the runtime of the block in hand.
// It checks no proofs: a node that lies about the chain's state is believed.
package subtensor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/metadata"
	"skillforest/internal/bittensor/subtensor/rpc"
	"skillforest/internal/bittensor/timelock"
)

// A Config needs only Endpoints.
type Config struct {
	// Endpoints are ws:// or wss:// addresses of one chain, in the order to try them.
	Endpoints []string
	// RequestsPerSecond is for each endpoint: by default 1, and no limit on loopback.
	RequestsPerSecond float64
	// Timeout is for one connection or request: by default 30 seconds.
	Timeout time.Duration
	// Poll is the wait between looks at the chain: by default a quarter of a block.
	Poll time.Duration
	// Now is the clock, by default the machine's.
	Now func() time.Time
}

// A Client is a chain.Chain.
type Client struct {
	nodes     *nodes
	blockTime time.Duration
	headers   memo[chain.Hash, header]
	versions  memo[chain.Hash, version]
	runtimes  memo[version, *runtime]
	nonces    nonces
	// round is timelock.Round, but for tests, which can open only rounds long past.
	round func(now time.Time, head, revealBlock uint64, blockTime time.Duration) uint64
}

var _ chain.Chain = (*Client)(nil)

// Dial connects to the first endpoint that is fit, and keeps to that one's chain.
func Dial(ctx context.Context, config Config) (*Client, error) {
	if len(config.Endpoints) == 0 {
		return nil, errors.New("no node is named; give the address of one")
	}
	n := &nodes{
		timeout: cmp.Or(config.Timeout, 30*time.Second), poll: cmp.Or(config.Poll, time.Second),
		now: config.Now, connecting: make(chan struct{}, 1),
	}
	if n.now == nil {
		n.now = time.Now
	}
	for _, address := range config.Endpoints {
		e, err := parseEndpoint(address, config.RequestsPerSecond)
		if err != nil {
			return nil, err
		}
		n.endpoints = append(n.endpoints, e)
	}
	c := &Client{nodes: n, round: timelock.Round}
	c.headers.limit, c.versions.limit, c.runtimes.limit = 256, 256, 4
	if err := c.start(ctx); err != nil {
		n.close()
		return nil, err
	}
	n.poll = cmp.Or(config.Poll, c.blockTime/4)
	return c, nil
}

func (c *Client) start(ctx context.Context) error {
	if _, err := c.nodes.connect(ctx); err != nil {
		return err
	}
	final, err := c.Finalized(ctx)
	if err != nil {
		return err
	}
	rt, err := c.runtimeAfter(ctx, final)
	if err != nil {
		return err
	}
	if rt.Pallets[subtensor] == nil || rt.Pallets["Timestamp"] == nil {
		return errors.New("that node is not on a Bittensor chain; check its address")
	}
	var d metadata.Decoder
	var milliseconds uint64
	if half, ok := rt.Pallets["Timestamp"].Constants["MinimumPeriod"]; ok {
		milliseconds = d.Decode(half.Type, half.Data).Uint()
	}
	if d.Err() != nil || milliseconds == 0 || milliseconds > 60_000 {
		return rt.unfit(errors.New("it has no usable Timestamp.MinimumPeriod"))
	}
	c.blockTime = 2 * time.Duration(milliseconds) * time.Millisecond
	return nil
}

func (c *Client) Info() chain.Info {
	return chain.Info{Genesis: c.nodes.genesis, BlockTime: c.blockTime}
}

func (c *Client) Close() error {
	c.nodes.close()
	return nil
}

func (c *Client) Head(ctx context.Context) (chain.Block, error) {
	return c.newest(ctx, "chain_getBlockHash")
}

func (c *Client) Finalized(ctx context.Context) (chain.Block, error) {
	final, err := c.newest(ctx, "chain_getFinalizedHead")
	if err != nil {
		return chain.Block{}, err
	}
	defer c.nodes.leaveIfStuck()
	return c.nodes.finalized(final), nil
}

func (c *Client) newest(ctx context.Context, method string) (chain.Block, error) {
	var hash chain.Hash
	if err := c.nodes.call(ctx, &hash, method); err != nil {
		return chain.Block{}, err
	}
	h, err := c.header(ctx, hash)
	return chain.Block{Number: uint64(h.Number), Hash: hash}, err
}

func (c *Client) Block(ctx context.Context, n uint64) (chain.Block, error) {
	var hash *chain.Hash
	if n <= math.MaxUint32 {
		if err := c.nodes.call(ctx, &hash, "chain_getBlockHash", n); err != nil {
			return chain.Block{}, err
		}
	}
	if hash == nil {
		return chain.Block{}, fmt.Errorf("block %d: %w", n, chain.ErrNoBlock)
	}
	return chain.Block{Number: n, Hash: *hash}, nil
}

type header struct {
	Number     blockNumber
	ParentHash chain.Hash
}

type blockNumber uint32

func (n *blockNumber) UnmarshalText(text []byte) error {
	number, err := strconv.ParseUint(string(text), 0, 32)
	*n = blockNumber(number)
	return err
}

func (c *Client) header(ctx context.Context, hash chain.Hash) (header, error) {
	return c.headers.get(hash, func() (header, error) {
		var h *header
		if err := c.nodes.call(ctx, &h, "chain_getHeader", hash); err != nil {
			return header{}, err
		}
		if h == nil {
			return header{}, fmt.Errorf("block %s: %w", hash, chain.ErrNoBlock)
		}
		return *h, nil
	})
}

// transactions gives the hashes of a block's extrinsics, in order.
func (c *Client) transactions(ctx context.Context, in chain.Block) ([]chain.Hash, error) {
	var body *struct {
		Block struct{ Extrinsics []rpc.Bytes }
	}
	if err := c.nodes.call(ctx, &body, "chain_getBlock", in.Hash); err != nil {
		return nil, err
	}
	// Every block but the first sets the time, so an empty one is a node's gap.
	if body == nil || len(body.Block.Extrinsics) == 0 {
		return nil, fmt.Errorf("block %d: %w", in.Number, chain.ErrPruned)
	}
	hashes := make([]chain.Hash, len(body.Block.Extrinsics))
	for i, extrinsic := range body.Block.Extrinsics {
		hashes[i] = hashOf(extrinsic)
	}
	return hashes, nil
}

// Package mocknode is a subtensor node for tests, on loopback. It decodes
// transactions by the metadata that it is given, checks their signatures, eras
// and nonces, and keeps a pool, forks and finality. It has one subnet.
package mocknode

import (
	"maps"
	"slices"
	"sync"

	"golang.org/x/crypto/blake2b"

	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/metadata"
	"skillforest/internal/bittensor/scale"
)

// Unfinal is how many of the newest blocks are not final.
const Unfinal = 2

// A Runtime is metadata with its versions.
type Runtime struct {
	*metadata.Metadata
	Spec, Transaction uint32
	data              []byte
}

// NewRuntime panics on metadata that does not parse.
func NewRuntime(data []byte, spec, transaction uint32) *Runtime {
	return &Runtime{must(metadata.Parse(data)), spec, transaction, data}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A Node makes a block when told to, and whenever a client waits for one: when
// it asks for the head, or the final block, twice running. No clock is involved.
type Node struct {
	mu     sync.Mutex
	chain  []*block
	blocks map[chain.Hash]*block
	final  int
	pool   [][]byte
	seed   string
}

type block struct {
	chain.Block
	parent     chain.Hash
	extrinsics [][]byte
	maker      *Runtime // made it; world.Runtime makes the next
	world      *World
	events     []metadata.Fields
	storage    map[string][]byte // written when first read
}

// New starts a chain. Its genesis hash depends on seed alone.
func New(seed string, genesis World) *Node {
	n := &Node{blocks: map[chain.Hash]*block{}, seed: seed}
	n.add(&block{maker: genesis.Runtime, world: genesis.clone()})
	n.Grow(Unfinal + 1)
	return n
}

func (n *Node) head() *block { return n.chain[len(n.chain)-1] }

func (n *Node) add(b *block) {
	b.Hash = blake2b.Sum256(scale.AppendUint(slices.Concat(append(b.extrinsics, []byte(n.seed), b.parent[:])...), uint64(len(n.blocks)), 8))
	n.chain, n.blocks[b.Hash] = append(n.chain, b), b
	n.final = max(n.final, len(n.chain)-1-Unfinal)
}

// Grow makes blocks, with whatever the pool has ready.
func (n *Node) Grow(blocks uint64) {
	for range blocks {
		n.Change(func(*World) {})
	}
}

// Change makes a block that ends with a change to the world.
func (n *Node) Change(change func(*World)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.build(change)
}

func (n *Node) build(change func(*World)) {
	parent := n.head()
	b := &block{
		Block: chain.Block{Number: parent.Number + 1}, parent: parent.Hash,
		maker: parent.world.Runtime, world: parent.world.clone(), extrinsics: [][]byte{[]byte("the time")},
	}
	b.emit("System", "ExtrinsicSuccess", metadata.Fields{})
	b.runEpoch()
	for included := true; included; {
		included = false
		n.pool = slices.DeleteFunc(n.pool, func(extrinsic []byte) bool {
			tx, fault := n.validate(b.world, b.Number, extrinsic)
			if fault == nil && tx.nonce == b.world.Nonces[tx.signer] {
				b.apply(tx, extrinsic)
				included = true
				return true
			}
			return fault != nil
		})
	}
	change(b.world)
	n.add(b)
}

// Reorganise replaces the blocks that are not final with empty ones, and empties the pool.
func (n *Node) Reorganise() {
	n.mu.Lock()
	defer n.mu.Unlock()
	height := len(n.chain)
	n.chain, n.pool = n.chain[:n.final+1], nil
	for len(n.chain) < height {
		n.build(func(*World) {})
	}
}

// Height gives the head's number.
func (n *Node) Height() uint64 {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.head().Number
}

// World gives a copy of the state at the head.
func (n *Node) World() World {
	n.mu.Lock()
	defer n.mu.Unlock()
	return *n.head().world.clone()
}

func clone[M ~map[K]V, K comparable, V any](m M) M {
	c := M{}
	maps.Copy(c, m)
	return c
}

// Package local is the embedded chain: one SQLite file that any number of
// processes share, with no daemon. Only calls are stored. What empty blocks do
// follows from the last call before them, and is worked out when it is read.
package local

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"database/sql"
	"embed"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"sync/atomic"
	"time"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/store"
)

//go:embed migrations
var migrations embed.FS

const (
	// FinalityLag is how far the finalised block is behind the head.
	FinalityLag = 2

	minBlockTime = time.Millisecond
	maxBlockTime = 12 * time.Second
	maxStep      = 1_000_000_000
)

// A Genesis is what a new chain starts with.
type Genesis struct {
	// BlockTime is from 1ms to 12s; or 0, and blocks come only by Step and by calls.
	BlockTime time.Duration
	// Subnets are numbered from 1.
	Subnets []NewSubnet
}

// A Chain is a chain.Chain, and can also do what btcli does on a real one.
type Chain struct {
	// Created means that Open made this chain.
	Created bool

	db        *store.DB
	secret    []byte
	blockTime time.Duration
	now       func() time.Time
	reached   atomic.Uint64 // the head is at least here

	mu        sync.Mutex
	nextNonce map[account.ID]uint32
}

// Open opens the chain in a file. Only if there is none yet is genesis used.
func Open(ctx context.Context, path string, genesis Genesis) (*Chain, error) {
	if t := genesis.BlockTime; t != 0 && (t < minBlockTime || t > maxBlockTime) {
		return nil, fmt.Errorf("the block time is %v; give one from %v to %v, or 0 to step blocks", t, minBlockTime, maxBlockTime)
	}
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return nil, err
	}
	db, err := store.Open(ctx, path, store.Schema{Name: "chain", Migrations: files})
	if err != nil {
		return nil, err
	}
	c := &Chain{db: db, now: time.Now, nextNonce: map[account.ID]uint32{}}
	err = db.Write(ctx, func(tx *sql.Tx) error {
		err := tx.QueryRow(`SELECT secret, block_time FROM chain`).Scan(&c.secret, &c.blockTime)
		if errors.Is(err, sql.ErrNoRows) {
			return c.create(tx, genesis)
		}
		return err
	})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), db.Close())
	}
	return c, nil
}

func (c *Chain) create(tx *sql.Tx, genesis Genesis) error {
	c.Created, c.secret, c.blockTime = true, []byte(rand.Text()), genesis.BlockTime
	for _, s := range genesis.Subnets {
		if _, err := (state{tx, 0}).createSubnet(s); err != nil {
			return err
		}
	}
	_, err := tx.Exec(`INSERT INTO chain VALUES (?, ?, ?, 0, 0)`, c.secret, c.blockTime, c.now().UnixNano())
	return err
}

func (c *Chain) Close() error { return c.db.Close() }

func (c *Chain) Info() chain.Info {
	return chain.Info{Genesis: c.block(0).Hash, BlockTime: c.blockTime, Local: true}
}

// block keys the hash with the file's secret, so that no hash tells the next.
func (c *Chain) block(n uint64) chain.Block {
	mac := hmac.New(sha256.New, c.secret)
	mac.Write(binary.BigEndian.AppendUint64(nil, n))
	return chain.Block{Number: n, Hash: chain.Hash(mac.Sum(nil))}
}

// heads gives the stored head, and the one that the clock calls for.
func (c *Chain) heads(tx *sql.Tx) (stored, due uint64, err error) {
	var started int64
	if err := tx.QueryRow(`SELECT started, stepped, head FROM chain`).Scan(&started, &due, &stored); err != nil {
		return 0, 0, err
	}
	if c.blockTime > 0 {
		due += uint64(max(c.now().Sub(time.Unix(0, started)), 0) / c.blockTime)
	}
	return stored, max(stored, due), nil
}

// catchUp moves the head to where the clock has it, and steps it on from there.
// A block is shown only once the stored head has reached it, and calls go into
// the block after that. So neither a slow writer nor a clock that is set back
// can change a block that someone has seen.
func (c *Chain) catchUp(tx *sql.Tx, steps uint64) (uint64, error) {
	_, head, err := c.heads(tx)
	if err != nil {
		return 0, err
	}
	_, err = tx.Exec(`UPDATE chain SET head = ?, stepped = stepped + ?`, head+steps, steps)
	return head + steps, err
}

func (c *Chain) Head(ctx context.Context) (chain.Block, error) {
	var stored, due uint64
	err := c.db.Read(ctx, func(tx *sql.Tx) (err error) {
		stored, due, err = c.heads(tx)
		return err
	})
	if err != nil {
		return chain.Block{}, err
	}
	if due > stored {
		return c.Step(ctx, 0)
	}
	return c.block(stored), nil
}

// Step makes n blocks at once, on a chain with a clock too, and gives the head.
func (c *Chain) Step(ctx context.Context, n uint64) (chain.Block, error) {
	if n > maxStep {
		return chain.Block{}, fmt.Errorf("%d blocks are too many; step at most %d at a time", n, maxStep)
	}
	var head uint64
	err := c.db.Write(ctx, func(tx *sql.Tx) (err error) {
		head, err = c.catchUp(tx, n)
		return err
	})
	if err != nil {
		return chain.Block{}, err
	}
	return c.block(head), nil
}

func (c *Chain) Finalized(ctx context.Context) (chain.Block, error) {
	head, err := c.Head(ctx)
	if err != nil {
		return chain.Block{}, err
	}
	return c.block(head.Number - min(head.Number, FinalityLag)), nil
}

func (c *Chain) Block(ctx context.Context, n uint64) (chain.Block, error) {
	// Head may write, which is too slow for one who reads every block of a fast chain.
	if n <= c.reached.Load() {
		return c.block(n), nil
	}
	head, err := c.Head(ctx)
	if err != nil {
		return chain.Block{}, err
	}
	c.reached.Store(head.Number)
	if n > head.Number {
		return chain.Block{}, fmt.Errorf("block %d: %w", n, chain.ErrNoBlock)
	}
	return c.block(n), nil
}

// write runs f on the block that is being made.
func (c *Chain) write(ctx context.Context, f func(state) error) error {
	return c.db.Write(ctx, func(tx *sql.Tx) error {
		head, err := c.catchUp(tx, 0)
		if err != nil {
			return err
		}
		return f(state{tx, head + 1})
	})
}

// finalise returns when block n is final. Without a clock it makes the blocks.
func (c *Chain) finalise(ctx context.Context, n uint64) error {
	if c.blockTime == 0 {
		return c.db.Write(ctx, func(tx *sql.Tx) error {
			_, err := tx.Exec(`UPDATE chain SET head = ?1, stepped = ?1 WHERE head < ?1`, n+FinalityLag)
			return err
		})
	}
	for {
		head, err := c.Head(ctx)
		if err != nil || head.Number >= n+FinalityLag {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(max(c.blockTime/4, minBlockTime)):
		}
	}
}

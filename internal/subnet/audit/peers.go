package audit

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"sync"

	"skillforest/internal/arena/world"
	"skillforest/internal/subnet/remote"
	"skillforest/internal/subnet/round"
)

// Page lists the ledger's documents after a position.
func (l *Ledger) Page(ctx context.Context, after int64) (page Page, err error) {
	page.Documents, err = list(ctx, l.DB(), func(rows *sql.Rows, d *Listed) error {
		return rows.Scan(&d.Position, &d.Kind, &d.Number, &d.Signer, &d.Digest)
	}, `SELECT position, kind, number, signer, digest FROM documents WHERE position > ? ORDER BY position LIMIT ?`, after, pageSize)
	return page, errors.Join(err, l.DB().QueryRowContext(ctx, `SELECT coalesce(max(position), 0) FROM documents`).Scan(&page.Last))
}

// A Cursor is how far one peer's ledger has been read. The zero value is its start.
type Cursor struct {
	position int64
	closes   uint64
}

// Sync takes what a peer holds and this ledger lacks, until ctx ends. block gives the
// newest final one.
func (l *Ledger) Sync(ctx context.Context, address string, cursor *Cursor, block func() uint64) error {
	from := Server{l.Client, address, l.Slug}
	count, newest, err := l.closes(ctx)
	if err != nil {
		return err
	} else if count != cursor.closes { // what was refused may now be taken
		*cursor = Cursor{closes: count}
	}
	for {
		page, err := from.Page(ctx, cursor.position)
		if err != nil {
			return err
		} else if page.Last < cursor.position { // it has another data folder now
			cursor.position = 0
			return nil
		}
		for _, d := range page.Documents {
			if d.Number <= newest {
				if err := l.take(ctx, from, d, block); err != nil {
					return err
				}
			}
			cursor.position = d.Position
		}
		if len(page.Documents) < pageSize {
			return nil
		}
	}
}

func (l *Ledger) take(ctx context.Context, from Server, d Listed, block func() uint64) error {
	if _, err := bytesOf(ctx, l.DB(), `SELECT '' FROM documents WHERE digest = ?`, d.Digest); !errors.Is(err, round.ErrNotFound) {
		return err
	}
	data, err := from.Document(ctx, d.Digest)
	if err != nil {
		return err
	}
	add := l.AddRound
	if d.Kind == disputeKind {
		add = l.AddDispute
	}
	if err := add(ctx, data, block()); !refused(err) {
		return err
	}
	return nil
}

// Recover gets the closes of some rounds, if they are not kept, from peers. It is for
// those that the node no longer has, and believes only over half of the peers' stake.
func (l *Ledger) Recover(ctx context.Context, numbers []uint64, peers []remote.Validator) error {
	kept, err := list(ctx, l.DB(), column[uint64], `SELECT number FROM closes ORDER BY number`)
	if err != nil {
		return err
	}
	var total uint64
	for _, p := range peers {
		total += max(1, uint64(p.Stake))
	}
	for _, number := range numbers {
		if _, has := slices.BinarySearch(kept, number); has || len(peers) == 0 {
			continue
		}
		var group sync.WaitGroup
		closes, errs := make([]round.Close, len(peers)), make([]error, len(peers))
		for i, p := range peers {
			group.Go(func() { closes[i], errs[i] = Server{l.Client, p.Address, l.Slug}.Close(ctx, number) })
		}
		group.Wait()
		var answering []remote.Validator // so that one that stalls does so once
		backing, found := map[string]uint64{}, -1
		for i, p := range peers {
			if errs[i] == nil || remote.NotFound(errs[i]) {
				answering = append(answering, p)
			}
			if text := string(world.JSON(closes[i])); errs[i] == nil && closes[i].Number == number {
				if backing[text] += max(1, uint64(p.Stake)); backing[text] > total/2 {
					found = i
				}
			}
		}
		if peers = answering; found >= 0 {
			if err := l.Record(ctx, closes[found]); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

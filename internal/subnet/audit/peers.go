package audit

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"sync"
	"time"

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
	// refused means that the peer holds something which this ledger did not take.
	refused bool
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
				if err := l.take(ctx, from, d, cursor, block); err != nil {
					return err
				}
			}
			cursor.position = d.Position
		}
		if len(page.Documents) < pageSize {
			return l.takeRuled(ctx, from, cursor, block)
		}
	}
}

// takeRuled asks again for the rounds that rulings name. Their authors may have
// crowded them out with other versions, before the rulings came.
func (l *Ledger) takeRuled(ctx context.Context, from Server, cursor *Cursor, block func() uint64) error {
	if !cursor.refused {
		return nil
	}
	lacking, err := list(ctx, l.DB(), column[string], `SELECT digest FROM rulings WHERE digest != '' AND digest NOT IN (SELECT digest FROM documents)
		AND number IN (SELECT number FROM closes) ORDER BY number DESC LIMIT ?`, pageSize)
	for _, digest := range lacking {
		if err := l.take(ctx, from, Listed{Kind: roundKind, Digest: digest}, cursor, block); err != nil && !remote.NotFound(err) {
			return err
		}
	}
	return err
}

func (l *Ledger) take(ctx context.Context, from Server, d Listed, cursor *Cursor, block func() uint64) error {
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
	cursor.refused = true
	return nil
}

// Recover gets the closes of some rounds, if they are not kept, from peers. It is for
// those that the node no longer has, and believes only over half of the peers' stake,
// on a close that fits the owner's rules. stake is this validator's own.
func (l *Ledger) Recover(ctx context.Context, numbers []uint64, peers []remote.Validator, stake uint64, fits func(*round.Close) bool) error {
	kept, err := list(ctx, l.DB(), column[uint64], `SELECT number FROM closes ORDER BY number`)
	if err != nil {
		return err
	}
	relayed := sync.OnceValue(func() map[uint64][]byte { return l.ownRelayed(ctx, peers, kept) })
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
			if text := string(world.JSON(closes[i])); errs[i] == nil && closes[i].Number == number && fits(&closes[i]) {
				if backing[text] += max(1, uint64(p.Stake)); backing[text] > total/2 {
					found = i
				}
			}
		}
		if peers = answering; found < 0 {
			continue
		}
		if c := closes[found]; backing[string(world.JSON(c))] >= stake || l.vouches(ctx, &c, relayed) {
			if err := l.Record(ctx, c); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

// vouches reports whether a close leaves its round in this validator's hands: it has
// over half of the stake there, and a round that it signed agrees with the close.
func (l *Ledger) vouches(ctx context.Context, c *round.Close, relayed func() map[uint64][]byte) bool {
	own, _ := c.Member(l.Signer.ID())
	rest := own.Stake
	for _, m := range c.Members {
		if m != own {
			rest -= min(rest, m.Stake) // a sum could be made to overflow
		}
	}
	if rest == 0 || c.Stake() < own.Stake {
		return false
	}
	data, err := l.Signed(ctx, c.Number)
	if err != nil {
		data = relayed()[c.Number]
	}
	r, _, err := round.Open(data)
	return err == nil && r.Check(c) == nil
}

// relayTime bounds the search of one peer's ledger. A later one skips what has been recovered.
const relayTime = time.Minute

// ownRelayed gives by number the rounds of this hotkey that peers hold, but for those of the kept closes.
func (l *Ledger) ownRelayed(ctx context.Context, peers []remote.Validator, kept []uint64) map[uint64][]byte {
	found := map[uint64][]byte{}
	for _, p := range peers {
		bounded, cancel := context.WithTimeout(ctx, relayTime)
		from := Server{l.Client, p.Address, l.Slug}
		for after, more := int64(0), true; more; {
			page, err := from.Page(bounded, after)
			more = err == nil && len(page.Documents) == pageSize
			for _, d := range page.Documents {
				after = d.Position
				if _, has := slices.BinarySearch(kept, d.Number); has || d.Kind != roundKind || d.Signer != l.Signer.ID().String() || found[d.Number] != nil {
					continue
				}
				data, _ := from.Document(bounded, d.Digest) // nothing does not open
				if r, _, err := round.Open(data); err == nil && r.Validator == l.Signer.ID() && r.Challenge == l.Slug && r.Netuid == l.Netuid {
					found[r.Number] = data
				}
			}
		}
		cancel()
	}
	return found
}

package audit

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"skillforest/internal/arena/world"
	"skillforest/internal/subnet/remote"
	"skillforest/internal/subnet/round"
)

// An opening tells one opening of a ledger from all others.
type opening struct {
	once sync.Once
	name string
}

func (o *opening) String() string {
	o.once.Do(func() { o.name = rand.Text() })
	return o.name
}

// Page lists the ledger's documents after a position.
func (l *Ledger) Page(ctx context.Context, after int64) (page Page, err error) {
	page.Opening = l.opening.String()
	page.Documents, err = list(ctx, l.DB(), func(rows *sql.Rows, d *Listed) error {
		return rows.Scan(&d.Position, &d.Kind, &d.Number, &d.Signer, &d.Digest)
	}, `SELECT position, kind, number, signer, digest FROM documents WHERE position > ? ORDER BY position LIMIT ?`, after, pageSize)
	return page, errors.Join(err, l.DB().QueryRowContext(ctx, `SELECT coalesce(max(position), 0) FROM documents`).Scan(&page.Last))
}

// maxPassed documents of one peer are remembered. With more, its whole index is read again at each close.
const maxPassed = pageSize

// A Cursor is how far one peer's ledger has been read. The zero value is its start.
type Cursor struct {
	opening  string
	position int64
	// passed are the documents up to position that were refused, or ahead of the newest close.
	// They are tried again once Ledger.recorded has moved from this.
	passed   []Listed
	recorded uint64
	// refused holds the numbers of the rounds of which the peer has something that this ledger did not take.
	refused map[uint64]bool
}

// Sync takes what a peer holds and this ledger lacks, until ctx ends. block gives the
// newest final one.
func (l *Ledger) Sync(ctx context.Context, address string, cursor *Cursor, block func() uint64) (err error) {
	recorded := l.recorded.Load() // before the newest close, so that none comes between unseen
	r := reading{Ledger: l, from: Server{l.Client, address, l.Slug}, cursor: cursor, block: block}
	if r.newest, err = l.newestClose(ctx); err != nil {
		return err
	}
	if recorded != cursor.recorded {
		passed := cursor.passed
		cursor.passed, cursor.refused = nil, nil
		if len(passed) > maxPassed || r.takeAll(ctx, passed) != nil {
			*cursor = Cursor{}
		}
		cursor.recorded = recorded
	}
	for rewound := false; ; {
		page, err := r.from.Page(ctx, cursor.position)
		if err != nil {
			return err
		} else if cursor.position > 0 && (page.Opening != cursor.opening || page.Last < cursor.position) { // it may have another data folder now
			if *cursor = (Cursor{recorded: recorded}); rewound { // so that no peer can keep it reading
				return nil
			}
			rewound = true
			continue
		}
		cursor.opening = page.Opening
		if err := r.takeAll(ctx, page.Documents); err != nil {
			return err
		} else if len(page.Documents) < pageSize {
			return r.takeRuled(ctx)
		}
	}
}

// A reading is one call of Sync.
type reading struct {
	*Ledger
	from   Server
	cursor *Cursor
	newest uint64
	block  func() uint64
}

// takeAll moves the cursor past documents.
func (r reading) takeAll(ctx context.Context, documents []Listed) (err error) {
	c := r.cursor
	for _, d := range documents {
		taken := false
		if d.Number <= r.newest {
			if taken, err = r.take(ctx, d); err != nil {
				return err
			} else if !taken && c.refused == nil {
				c.refused = map[uint64]bool{d.Number: true}
			} else if !taken {
				c.refused[d.Number] = true
			}
		}
		if !taken && len(c.passed) <= maxPassed {
			c.passed = append(c.passed, Listed{Kind: clip(d.Kind), Number: d.Number, Digest: clip(d.Digest)})
		}
		c.position = max(c.position, d.Position)
	}
	return nil
}

// clip bounds a peer's word that is kept. No true one is so long.
func clip(text string) string { return strings.Clone(text[:min(len(text), maxName)]) }

// takeRuled asks again for the rounds that rulings name. Their authors may have
// crowded them out with other versions, before the rulings came.
func (r reading) takeRuled(ctx context.Context) error {
	if len(r.cursor.refused) == 0 {
		return nil
	}
	lacking, err := list(ctx, r.DB(), column[string], `SELECT digest FROM rulings r WHERE number IN (SELECT value FROM json_each(?)) AND digest != ''
		AND NOT EXISTS (SELECT 1 FROM documents WHERE digest = r.digest) AND EXISTS (SELECT 1 FROM closes WHERE number = r.number)
		ORDER BY number DESC LIMIT ?`, string(world.JSON(slices.Collect(maps.Keys(r.cursor.refused)))), pageSize)
	for _, digest := range lacking {
		if _, err := r.take(ctx, Listed{Kind: roundKind, Digest: digest}); err != nil && !remote.NotFound(err) {
			return err
		}
	}
	return err
}

// take reports whether the ledger now holds a document.
func (r reading) take(ctx context.Context, d Listed) (bool, error) {
	if _, err := bytesOf(ctx, r.DB(), `SELECT '' FROM documents WHERE digest = ?`, d.Digest); !errors.Is(err, round.ErrNotFound) {
		return err == nil, err
	}
	data, err := r.from.Document(ctx, d.Digest)
	if err != nil {
		return false, err
	}
	add := r.AddRound
	if d.Kind == disputeKind {
		add = r.AddDispute
	}
	if err := add(ctx, data, r.block()); !refused(err) {
		return err == nil, err
	}
	return false, nil
}

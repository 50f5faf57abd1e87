package audit

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"skillforest/internal/arena/world"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/digests"
	"skillforest/internal/store"
	"skillforest/internal/subnet/remote"
	"skillforest/internal/subnet/round"
)

// extend gives a trail with one more document. That of none is empty.
func extend(trail, digest string) string { return digests.Of([]byte(trail + digest)) }

// trailAt is that of the documents up to a position.
func trailAt(ctx context.Context, q querier, position int64) (trail string, err error) {
	err = q.QueryRowContext(ctx, `SELECT coalesce((SELECT trail FROM documents WHERE position <= ? ORDER BY position DESC LIMIT 1), '')`, position).Scan(&trail)
	return trail, err
}

// Page lists the ledger's documents after a position.
func (l *Ledger) Page(ctx context.Context, after int64) (page Page, err error) {
	if page.Trail, err = trailAt(ctx, l.DB(), after); err != nil {
		return page, err
	}
	page.Documents, err = store.List(ctx, l.DB(), func(d *Listed) []any {
		return []any{&d.Position, &d.Kind, &d.Number, &d.Signer, &d.Digest}
	}, `SELECT position, kind, number, signer, digest FROM documents WHERE position > ? ORDER BY position LIMIT ?`, after, pageSize)
	return page, err
}

// maxPassed documents of one peer are remembered. With more, its whole index is read again at each close.
const maxPassed = pageSize

// A Cursor is how far one peer's ledger has been read. One with only a Peer goes on from that peer's bookmark.
type Cursor struct {
	Peer account.ID

	bookmark
	loaded bool
	// Passed documents are tried again once Ledger.recorded has moved from this.
	recorded uint64
	// saved is the newest close when the bookmark was last stored.
	saved uint64
}

// A bookmark is what a cursor keeps through a restart. The zero value is a ledger's start.
type bookmark struct {
	Position int64  `json:"position"`
	Trail    string `json:"trail"`
	// Passed are the documents up to Position that were refused, or ahead of the newest close.
	Passed []Listed `json:"passed"`
	// refused holds the numbers of the rounds of which the peer has something that this ledger did not take.
	refused map[uint64]bool
}

// Sync takes what a peer holds and this ledger lacks, until ctx ends. block gives the
// newest final one.
func (l *Ledger) Sync(ctx context.Context, peer remote.Validator, cursor *Cursor, block func() uint64) (err error) {
	recorded := l.recorded.Load() // before the newest close, so that none comes between unseen
	r := reading{Ledger: l, from: l.signedTo(peer), cursor: cursor, block: block}
	if r.newest, err = l.newestClose(ctx); err != nil {
		return err
	}
	if !cursor.loaded || recorded != cursor.recorded {
		if err := r.load(ctx); err != nil {
			return err
		}
		passed := cursor.Passed
		cursor.Passed, cursor.refused, cursor.recorded = nil, nil, recorded
		if len(passed) > maxPassed || r.takeAll(ctx, passed) != nil {
			cursor.bookmark = bookmark{}
		}
	}
	for rewound := false; ; {
		page, err := Server{l.Client, peer.Address, l.Slug}.Page(ctx, cursor.Position) // it waits in no queue
		if err != nil {
			return err
		} else if cursor.Position > 0 && page.Trail != cursor.Trail { // it has another data folder now
			if cursor.bookmark = (bookmark{}); rewound { // so that no peer can keep it reading
				return nil
			}
			rewound = true
			continue
		}
		if err := r.takeAll(ctx, page.Documents); err != nil {
			return err
		} else if len(page.Documents) < pageSize {
			return errors.Join(r.save(ctx), r.takeRuled(ctx))
		}
	}
}

// signedTo asks as this validator, to which a peer gives turns that no stranger can take.
func (l *Ledger) signedTo(peer remote.Validator) Server {
	return Server{l.Client.Signed(l.Signer, peer.Hotkey), peer.Address, l.Slug}
}

// A reading is one call of Sync.
type reading struct {
	*Ledger
	from   Server
	cursor *Cursor
	newest uint64
	block  func() uint64
}

// load gives a new cursor its bookmark.
func (r reading) load(ctx context.Context) error {
	if r.cursor.loaded {
		return nil
	}
	data, err := bytesOf(ctx, r.DB(), `SELECT coalesce((SELECT bookmark FROM bookmarks WHERE peer = ?), '{}')`, r.cursor.Peer.String())
	if err == nil {
		err = json.Unmarshal(data, &r.cursor.bookmark)
	}
	r.cursor.loaded = err == nil
	return err
}

// save stores the bookmark once for each close, since every peer lists every other's documents as they come.
func (r reading) save(ctx context.Context) error {
	if r.cursor.saved == r.newest {
		return nil
	}
	_, err := r.DB().ExecContext(ctx, `INSERT INTO bookmarks VALUES (?, ?) ON CONFLICT DO UPDATE SET bookmark = excluded.bookmark`,
		r.cursor.Peer.String(), string(world.JSON(r.cursor.bookmark)))
	if err == nil {
		r.cursor.saved = r.newest
	}
	return err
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
		if !taken && len(c.Passed) <= maxPassed {
			c.Passed = append(c.Passed, Listed{Kind: clip(d.Kind), Number: d.Number, Digest: clip(d.Digest)})
		}
		if d.Position > c.Position { // one that is tried again has none
			c.Position, c.Trail = d.Position, extend(c.Trail, d.Digest)
		}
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
	lacking, err := store.Column[string](ctx, r.DB(), `SELECT digest FROM rulings r WHERE number IN (SELECT value FROM json_each(?)) AND digest != ''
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

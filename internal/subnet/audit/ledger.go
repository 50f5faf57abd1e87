// Package audit is how validators check each other. A Ledger holds every validator's
// signed rounds, and disputes of them; the standing is a pure function of those and
// of the closes. docs/audits.md describes the rules.
package audit

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"

	"skillforest/internal/arena/world"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/store"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/remote"
	"skillforest/internal/subnet/round"
	"skillforest/internal/subnet/signed"
	"skillforest/internal/textfile"
)

const (
	// MaxDocumentBytes bounds a signed round. One of the default size has some 100 kB.
	MaxDocumentBytes = 16 << 20
	// maxVersions of one round are kept, since two prove all that more would.
	maxVersions = 2
	maxFault    = 300 // runes
)

// A Ledger is one challenge's on one validator. It is safe for concurrent use, but
// only one caller at a time may use each of Audit and Decide.
type Ledger struct {
	*round.Driver
	// Auditor is nil for a challenge whose evidence cannot be checked.
	Auditor challenge.Auditor
	Client  *remote.Client

	recorded atomic.Uint64 // counts the calls of Record
	packing  sync.Mutex
	retries  map[string]retry // Decide's, by dispute
}

// A Refusal says why a document is not taken.
type Refusal struct{ Reason string }

func (r *Refusal) Error() string { return r.Reason }

func refuse(format string, args ...any) error { return &Refusal{fmt.Sprintf(format, args...)} }

// The kinds of document.
const (
	roundKind   = "round"
	disputeKind = "dispute"
)

// querier is a database or a transaction.
type querier interface {
	store.Querier
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

func bytesOf(ctx context.Context, q querier, query string, args ...any) (data []byte, err error) {
	if err = q.QueryRowContext(ctx, query, args...).Scan(&data); errors.Is(err, sql.ErrNoRows) {
		err = round.ErrNotFound
	}
	return data, err
}

// reopen has a round, and all after it, pooled again.
func reopen(ctx context.Context, tx *sql.Tx, number uint64) error {
	_, err := tx.ExecContext(ctx, `DELETE FROM checkpoints WHERE number >= ? AND number > (SELECT min(number) FROM checkpoints)`, number)
	return err
}

// Record keeps a close, unless one with its number is kept.
func (l *Ledger) Record(ctx context.Context, c round.Close) error {
	c.Secret = commitment.Hash{}
	defer l.recorded.Add(1)
	return l.DB().Write(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, `INSERT OR IGNORE INTO closes (number, close) VALUES (?, ?)`, c.Number, string(world.JSON(c))); err != nil {
			return err
		}
		return errors.Join(rule(ctx, tx, c.Number), reopen(ctx, tx, c.Number))
	})
}

// CloseOf gives a close, or round.ErrNotFound.
func (l *Ledger) CloseOf(ctx context.Context, number uint64) (*round.Close, error) {
	return closeOf(ctx, l.DB(), number)
}

func closeOf(ctx context.Context, q querier, number uint64) (*round.Close, error) {
	data, err := bytesOf(ctx, q, `SELECT close FROM closes WHERE number = ?`, int64(number))
	if err != nil {
		return nil, err
	}
	var c round.Close
	return &c, json.Unmarshal(data, &c)
}

func (l *Ledger) newestClose(ctx context.Context) (number uint64, err error) {
	err = l.DB().QueryRowContext(ctx, `SELECT coalesce(max(number), 0) FROM closes`).Scan(&number)
	return number, err
}

// Lacking gives those of some rounds whose closes are not kept, in the same order.
func (l *Ledger) Lacking(ctx context.Context, numbers []uint64) ([]uint64, error) {
	return store.Column[uint64](ctx, l.DB(), `SELECT value FROM json_each(?) WHERE type = 'integer'
		AND NOT EXISTS (SELECT 1 FROM closes WHERE number = value) ORDER BY key`, string(world.JSON(numbers)))
}

// Document gives a signed round or dispute, or round.ErrNotFound.
func (l *Ledger) Document(ctx context.Context, digest string) ([]byte, error) {
	return bytesOf(ctx, l.DB(), `SELECT data FROM documents WHERE digest = ?`, digest)
}

// A held document's signature was checked when it came.
type held[Body any] struct {
	Body    Body
	Digest  string
	Signer  account.ID
	Arrived uint64
	// Fault is what a round shows by itself.
	Fault string
	// Outcome is of a round's audit or of a dispute's evidence, once there is one.
	Outcome *Outcome
}

func documents[Body any](ctx context.Context, q querier, kind, where string, args ...any) ([]held[Body], error) {
	return store.Rows(ctx, q, func(rows *sql.Rows, h *held[Body]) error {
		var outcome, data []byte
		if err := rows.Scan(&h.Digest, &h.Arrived, &h.Fault, &outcome, &data); err != nil {
			return err
		}
		var d signed.Document
		err := json.Unmarshal(data, &d)
		h.Signer = d.Signer
		return errors.Join(err, json.Unmarshal(d.Body, &h.Body), json.Unmarshal(outcome, &h.Outcome))
	}, `SELECT digest, arrived, fault, coalesce(finding, 'null'), data FROM documents WHERE kind = '`+kind+`' AND `+where+` ORDER BY number, digest`, args...)
}

func roundOf(ctx context.Context, q querier, digest string) (*held[round.Round], error) {
	found, err := documents[round.Round](ctx, q, roundKind, `digest = ?`, digest)
	if err != nil {
		return nil, err
	} else if len(found) == 0 {
		return nil, round.ErrNotFound
	}
	return &found[0], nil
}

// keep stores a document unless it is held. It refuses one that is over its signer's
// most for the round, unless a ruling names it, and has the round pooled again.
func (l *Ledger) keep(ctx context.Context, kind string, d signed.Document, number, block uint64, most int, fault string) error {
	return l.DB().Write(ctx, func(tx *sql.Tx) error {
		var same, all int
		var ruled bool
		if err := tx.QueryRowContext(ctx, `SELECT count(*) FILTER (WHERE digest = ?1), count(*), EXISTS (SELECT 1 FROM rulings WHERE number = ?2 AND digest = ?1)
			FROM documents WHERE number = ?2 AND kind = ?3 AND signer = ?4`, d.Digest(), number, kind, d.Signer.String()).Scan(&same, &all, &ruled); err != nil || same > 0 {
			return err
		} else if all >= most && !ruled {
			return refuse("%s already has %d %ss for round %d, which is the limit", d.Signer, all, kind, number)
		}
		trail, err := trailAt(ctx, tx, math.MaxInt64)
		if err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, `INSERT INTO documents (digest, trail, kind, number, signer, arrived, fault, data) VALUES (?, ?, ?, ?, ?, ?, ?, ?)`,
			d.Digest(), extend(trail, d.Digest()), kind, number, d.Signer.String(), block, fault, d.JSON()); err != nil {
			return err
		}
		if kind == roundKind {
			if err := rule(ctx, tx, number); err != nil {
				return err
			}
		}
		return reopen(ctx, tx, number)
	})
}

// AddRound takes a member's signed round from anyone, at a final block. One that
// contradicts its close is kept too, as the proof of that.
func (l *Ledger) AddRound(ctx context.Context, data []byte, block uint64) error {
	r, document, err := round.Open(data)
	if err != nil {
		return refuse("%v", err)
	}
	c, err := l.closeFor(ctx, r.Netuid, r.Challenge, r.Number)
	if err != nil {
		return err
	} else if _, member := c.Member(r.Validator); !member {
		return refuse("%s was not a validator at the close of round %d", r.Validator, r.Number)
	}
	fault := ""
	if err := r.Check(c); err != nil {
		fault = textfile.OneLine(err.Error(), maxFault)
	}
	return l.keep(ctx, roundKind, document, r.Number, block, maxVersions, fault)
}

func (l *Ledger) closeFor(ctx context.Context, netuid uint16, slug string, number uint64) (*round.Close, error) {
	if netuid != l.Netuid || slug != l.Slug {
		return nil, refuse("it is for %.60q on subnet %d, and this is %s on subnet %d", slug, netuid, l.Slug, l.Netuid)
	}
	c, err := l.CloseOf(ctx, number)
	if errors.Is(err, round.ErrNotFound) {
		return nil, refuse("this validator has no close of round %d; ask another, or try again later", number)
	}
	return c, err
}

func refused(err error) bool {
	_, ok := errors.AsType[*Refusal](err)
	return ok
}

// addOwn enters the rounds that the driver has signed.
func (l *Ledger) addOwn(ctx context.Context, block uint64) error {
	own, err := store.Column[[]byte](ctx, l.DB(), `SELECT signed FROM rounds r JOIN closes USING (number) WHERE signed IS NOT NULL
		AND number > (SELECT coalesce(max(number), 0) FROM closes) - ?2
		AND NOT EXISTS (SELECT 1 FROM documents d WHERE d.number = r.number AND kind = 'round' AND signer = ?1)`, l.Signer.ID().String(), ownRounds)
	for _, data := range own {
		if err := l.AddRound(ctx, data, block); err != nil && !refused(err) { // it may be no member
			return err
		}
	}
	return err
}

// ownRounds is how far back addOwn looks. It runs at every poll.
const ownRounds = 16

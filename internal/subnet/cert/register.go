package cert

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"skillforest/internal/store"
	"skillforest/internal/subnet/gateway"
	"skillforest/internal/textfile"
)

// File is the register in a data folder.
const File = "certificates.sqlite3"

const maxReasonRunes = 200

//go:embed migrations
var migrations embed.FS

// A Register keeps an issuer's certificates. It needs no key, and several processes may share it.
type Register struct {
	db *store.DB
	// Now is the clock.
	Now func() time.Time
	// turn is held for the reads that cost most, so that strangers get one core.
	turn sync.Mutex
}

// OpenRegister opens that of a data folder.
func OpenRegister(ctx context.Context, dir string) (*Register, error) {
	files, _ := fs.Sub(migrations, "migrations") // the name is valid
	db, err := store.Open(ctx, filepath.Join(dir, File), store.Schema{Name: "certificates", Migrations: files})
	return &Register{db: db, Now: time.Now}, err
}

// Close closes the file.
func (r *Register) Close() error { return r.db.Close() }

// A State is a certificate's, now.
type State string

const (
	Valid   State = "valid"
	Expired State = "expired"
	Revoked State = "revoked"
)

// A Record is a certificate as its issuer has it.
type Record struct {
	*Certificate
	State      State
	Revocation *Revocation
	// Challenge and Entry are set if it is of a round.
	Challenge, Entry string

	position int64
}

func (r *Register) records(ctx context.Context, where string, args ...any) (records []Record, _ error) {
	rows, err := r.db.QueryContext(ctx, `SELECT position, challenge, entry, revoked_at, reason, envelope FROM certificates WHERE `+where, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var revoked sql.NullInt64
		var reason string
		var envelope []byte
		found := Record{State: Valid}
		if err := rows.Scan(&found.position, &found.Challenge, &found.Entry, &revoked, &reason, &envelope); err != nil {
			return nil, err
		}
		if found.Certificate, err = Read(envelope); err != nil {
			return nil, fmt.Errorf("%s is damaged (%w); restore a backup", File, err)
		}
		if revoked.Valid {
			found.State, found.Revocation = Revoked, &Revocation{hashOf(found.ID), time.Unix(revoked.Int64, 0).UTC(), reason}
		} else if !r.Now().Before(found.Predicate.ExpiresAt) {
			found.State = Expired
		}
		records = append(records, found)
	}
	return records, rows.Err()
}

// Get finds a certificate by its whole ID, which nobody can guess.
func (r *Register) Get(ctx context.Context, id string) (Record, error) {
	found, err := r.records(ctx, `id = ?`, strings.ToLower(id))
	if err != nil {
		return Record{}, err
	} else if len(found) == 0 {
		return Record{}, gateway.Errorf(http.StatusNotFound, "this validator has issued no certificate %.64q; give all 64 digits of its ID", id)
	}
	return found[0], nil
}

const pageSize = 50

// Listed gives a page of the certificates of rounds, newest first, and where the next begins, or 0.
func (r *Register) Listed(ctx context.Context, before int64) (page []Record, next int64, err error) {
	r.turn.Lock()
	defer r.turn.Unlock()
	page, err = r.records(ctx, `entry != '' AND position < iif(?1 > 0, ?1, 1 << 62) ORDER BY position DESC LIMIT ?2`, before, pageSize+1)
	if len(page) > pageSize {
		page, next = page[:pageSize], page[pageSize-1].position
	}
	return page, next, err
}

// held gives the last certificate that a round gave a digest, or nil. One that was revoked comes before any later one.
func (r *Register) held(ctx context.Context, digest string) (*Record, error) {
	found, err := r.records(ctx, `digest = ? AND entry != '' ORDER BY revoked_at IS NULL, position DESC LIMIT 1`, digest)
	if len(found) == 0 {
		return nil, err
	}
	return &found[0], nil
}

// Revoke withdraws a certificate for good, with a reason that is public. A second call changes nothing.
func (r *Register) Revoke(ctx context.Context, id, reason string) (Record, error) {
	if reason = textfile.OneLine(strings.TrimSpace(reason), maxReasonRunes); reason == "" {
		return Record{}, gateway.Errorf(http.StatusBadRequest, "the reason is empty; say in a few words why it no longer holds")
	}
	if _, err := r.db.ExecContext(ctx, `UPDATE certificates SET revoked_at = ?, reason = ? WHERE id = ? AND revoked_at IS NULL`, r.Now().Unix(), reason, strings.ToLower(id)); err != nil {
		return Record{}, err
	}
	return r.Get(ctx, id)
}

func (r *Register) revocations(ctx context.Context) (Revocations, error) {
	list := Revocations{At: r.Now().UTC().Truncate(time.Second), Revoked: []Revocation{}}
	rows, err := r.db.QueryContext(ctx, `SELECT id, revoked_at, reason FROM certificates WHERE revoked_at IS NOT NULL AND expires_at > ? ORDER BY expires_at`, list.At.Unix())
	if err != nil {
		return list, err
	}
	defer rows.Close()
	for rows.Next() {
		var id, reason string
		var at int64
		if err := rows.Scan(&id, &at, &reason); err != nil {
			return list, err
		}
		list.Revoked = append(list.Revoked, Revocation{hashOf(id), time.Unix(at, 0).UTC(), reason})
	}
	return list, rows.Err()
}

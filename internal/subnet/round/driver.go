package round

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"io/fs"
	"log/slog"
	"path/filepath"
	"strconv"
	"sync/atomic"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/store"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/notice"
	"skillforest/internal/subnet/reward"
)

// File is the challenge's database in its folder.
const File = "challenge.sqlite3"

//go:embed migrations
var migrations embed.FS

// Config describes one challenge on one validator.
type Config struct {
	// Dir holds the database, and the evidence of recent rounds.
	Dir       string
	Netuid    uint16
	Slug      string
	Challenge challenge.Challenge
	// Machine must have a Log.
	Machine challenge.Machine
	Signer  account.Signer
	// Fetch looks for an entry's package, offers what it finds to accept until that
	// returns nil, and gives up within a time of its own. It is nil where packages
	// only arrive.
	Fetch func(ctx context.Context, e Committed, accept func(data []byte) error) error
	// Noticeboard is needed to serve a challenge that reads notices.
	Noticeboard Noticeboard
	// FetchNotice, if set, asks peers for a notice, and gives nil if none has it.
	FetchNotice func(ctx context.Context, digest string) *notice.Signed
	// OnMeasured, if set, is told what each round cost.
	OnMeasured func(challenge.Measured)
	// Finder, if set, is the hotkey under which this validator enters attacks.
	Finder string
	// Attest, if set, adds to a round what is known of peers', just before it is signed.
	// The standing is then pooled by its owner. Without it, each round pays alone.
	Attest func(ctx context.Context, r *Round) error
}

// A Driver keeps one challenge's entries and rounds. Only one caller at a time may
// use Close, Pass, Play and Prune; the rest is safe for concurrent use.
type Driver struct {
	Config
	db  *store.DB
	log *slog.Logger
	// standing is the last that was read. It is large, and public routes need it.
	standing atomic.Pointer[Standing]
	// lastNotice spares each request the check of a signature.
	lastNotice atomic.Pointer[openedNotice]
}

// NewDriver opens the challenge's folder, creating it if need be.
func NewDriver(ctx context.Context, c Config) (*Driver, error) {
	files, _ := fs.Sub(migrations, "migrations") // the name is valid
	db, err := store.Open(ctx, filepath.Join(c.Dir, File), store.Schema{Name: "challenge", Migrations: files})
	if err != nil {
		return nil, err
	}
	c.Machine.Log = c.Machine.Log.With("challenge", c.Slug)
	return &Driver{Config: c, db: db, log: c.Machine.Log}, nil
}

// Release closes the database.
func (d *Driver) Release() error { return d.db.Close() }

// Evidence is the folder of a round's runs.
func (d *Driver) Evidence(number uint64) string {
	return filepath.Join(d.Dir, evidenceDir, strconv.FormatUint(number, 10))
}

const evidenceDir = "rounds"

// A Standing is the reward state after round Number, which is 0 before the first.
type Standing struct {
	Number    uint64
	Constants reward.Constants
	State

	revision uint64
}

// querier is a database or a transaction.
type querier interface {
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// Standing gives the state after the last round paid. It is shared, so do not change it.
func (d *Driver) Standing(ctx context.Context) (*Standing, error) { return d.sharedStanding(ctx, d.db) }

func (d *Driver) sharedStanding(ctx context.Context, q querier) (*Standing, error) {
	var revision uint64
	if err := q.QueryRowContext(ctx, `SELECT revision FROM standing`).Scan(&revision); err != nil {
		return nil, err
	}
	if s := d.standing.Load(); s != nil && s.revision == revision {
		return s, nil
	}
	s, err := readStanding(ctx, q)
	if err == nil {
		d.standing.Store(s)
	}
	return s, err
}

func readStanding(ctx context.Context, q querier) (*Standing, error) {
	var s Standing
	var constants, state string
	if err := q.QueryRowContext(ctx, `SELECT number, constants, state, revision FROM standing`).Scan(&s.Number, &constants, &state, &s.revision); err != nil {
		return nil, err
	}
	return &s, errors.Join(fromJSON(constants, &s.Constants), fromJSON(state, &s.State))
}

// ErrNotFound means that there is no such round, entry or package here.
var ErrNotFound = errors.New("not found")

func notFound(err error) error {
	if errors.Is(err, sql.ErrNoRows) {
		return ErrNotFound
	}
	return err
}

// Signed gives a signed round, or with number 0 the latest.
func (d *Driver) Signed(ctx context.Context, number uint64) (data []byte, err error) {
	err = d.db.QueryRowContext(ctx, `SELECT signed FROM rounds WHERE signed IS NOT NULL AND number BETWEEN ?1 AND iif(?1 = 0, 1 << 62, ?1)
		ORDER BY number DESC LIMIT 1`, int64(number)).Scan(&data)
	return data, notFound(err)
}

// Progress gives the last round closed, and whether any is still to be paid.
func (d *Driver) Progress(ctx context.Context) (closed uint64, pending bool, err error) {
	err = d.db.QueryRowContext(ctx, `SELECT (`+lastClosed+`), EXISTS (SELECT 1 FROM rounds WHERE `+unfinished+`)`).Scan(&closed, &pending)
	return closed, pending, err
}

const (
	lastClosed = `SELECT coalesce(max(number), 0) FROM rounds`
	unfinished = `step IN ('closed', 'fetched', 'sealed')`
)

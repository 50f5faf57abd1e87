package evidence

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"skillforest/internal/arena/world"
	"skillforest/internal/store"
	"skillforest/internal/subnet/audit"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/round"
	"skillforest/internal/subnet/station"
)

// update is the job. Each round and each run is one transaction, so it resumes anywhere.
func (x *Index) update(ctx context.Context) (failure error) {
	for _, l := range x.station.Lanes() {
		if err := x.updateLane(ctx, l); err != nil {
			failure = errors.Join(failure, fmt.Errorf("%s: %w", l.Slug, err))
		}
	}
	return failure
}

func (x *Index) updateLane(ctx context.Context, l station.Lane) error {
	if first, err := l.NextSigned(ctx, 0); err != nil || first == 0 {
		return err
	}
	db, err := x.open(ctx)
	if err != nil {
		return err
	}
	if !x.checked[l.Slug] {
		if err := dropIfForeign(ctx, db, l); err != nil {
			return err
		}
		x.checked[l.Slug] = true
	}
	if err := addRounds(ctx, db, l); err != nil {
		return err
	}
	if err := dropPruned(ctx, db, l); err != nil {
		return err
	}
	unread, err := store.List(ctx, db, (*seatRun).columns, unreadQuery, l.Slug)
	for _, r := range unread {
		// Beside a round, it reads one run at each call.
		if err := x.addRun(ctx, db, l, r); err != nil || x.station.Busy() {
			return err
		}
	}
	return err
}

func progress(ctx context.Context, db *store.DB, slug string) (number uint64, digest string, err error) {
	if err = db.QueryRowContext(ctx, `SELECT number, digest FROM progress WHERE slug = ?`, slug).Scan(&number, &digest); errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return number, digest, err
}

// signedRound gives round.ErrNotFound for one that this validator has not signed.
func signedRound(ctx context.Context, l station.Lane, number uint64) (_ *round.Round, digest string, _ error) {
	data, err := l.Signed(ctx, number)
	if err != nil {
		return nil, "", err
	}
	r, document, err := round.Open(data)
	return r, document.Digest(), err
}

// dropIfForeign forgets a challenge whose own file was replaced, as from a backup.
func dropIfForeign(ctx context.Context, db *store.DB, l station.Lane) error {
	number, indexed, err := progress(ctx, db, l.Slug)
	if err != nil || number == 0 {
		return err
	}
	if _, digest, err := signedRound(ctx, l, number); digest == indexed || err != nil && !errors.Is(err, round.ErrNotFound) {
		return err
	}
	return db.Write(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `DELETE FROM episodes WHERE run IN (SELECT id FROM runs WHERE slug = ?1); DELETE FROM runs WHERE slug = ?1;
			DELETE FROM points WHERE slug = ?1; DELETE FROM entries WHERE slug = ?1; DELETE FROM progress WHERE slug = ?1`, l.Slug)
		return err
	})
}

func addRounds(ctx context.Context, db *store.DB, l station.Lane) error {
	number, _, err := progress(ctx, db, l.Slug)
	var packages map[string]*challenge.Package
	for err == nil {
		if number, err = l.NextSigned(ctx, number); err != nil || number == 0 {
			break
		}
		if packages == nil {
			packages, err = packagesOf(ctx, l)
		}
		if err == nil {
			err = addRound(ctx, db, l, number, packages)
		}
	}
	return err
}

func packagesOf(ctx context.Context, l station.Lane) (map[string]*challenge.Package, error) {
	statuses, err := l.Statuses(ctx, round.Filter{})
	packages := map[string]*challenge.Package{}
	for _, s := range statuses {
		if s.Package != nil {
			packages[s.ID] = s.Package
		}
	}
	return packages, err
}

var addEntry = `INSERT INTO entries VALUES ((SELECT position FROM entries WHERE slug = ?1 AND ` + store.ByTail("id", "?2") + `), ?1, ?2, ?3, ?4, ?5, ?6, ?7)
	ON CONFLICT DO UPDATE SET block = excluded.block WHERE block != excluded.block`

func addRound(ctx context.Context, db *store.DB, l station.Lane, number uint64, packages map[string]*challenge.Package) error {
	r, digest, err := signedRound(ctx, l, number)
	if err != nil {
		return err
	}
	runs, err := runsOf(ctx, l, r, digest)
	if err != nil {
		return err
	}
	return db.Write(ctx, func(tx *sql.Tx) (err error) {
		exec := func(query string, args ...any) {
			if err == nil {
				_, err = tx.ExecContext(ctx, query, append([]any{l.Slug}, args...)...)
			}
		}
		for i, e := range slices.Concat(r.Entries, r.AttackPool.Entries) {
			p := packages[e.ID]
			if p == nil { // it was pruned before the index was built
				p = &challenge.Package{Digest: e.Digest, Attack: i >= len(r.Entries)}
			}
			exec(addEntry, e.ID, e.Hotkey, e.Digest, e.Block, p.Parent, string(world.JSON(p)))
		}
		for id, p := range pointsOf(r) {
			exec(`INSERT INTO points VALUES (?, ?, ?, ?)`, id, number, string(world.JSON(p)))
		}
		for _, run := range runs {
			exec(`INSERT INTO runs (slug, seat, number, unread, about) VALUES (?, ?, ?, 1, ?)`, run.Seat, number, string(world.JSON(run.about)))
		}
		exec(`INSERT OR REPLACE INTO progress VALUES (?, ?, ?)`, number, digest)
		return err
	})
}

// runsOf lists the seats whose runs are kept. The runs in which attacks met their targets are never public.
func runsOf(ctx context.Context, l station.Lane, r *round.Round, digest string) (runs []seatRun, _ error) {
	if pruned(l, r.Number) {
		return nil, nil
	}
	c, err := l.Ledger.CloseOf(ctx, r.Number)
	if errors.Is(err, round.ErrNotFound) { // then nothing says what is secret
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for _, seat := range r.Seats {
		seals := map[string]string{}
		for _, folder := range audit.Folders(r, seat.ID) {
			seals[folder] = r.Runs[folder]
		}
		if len(seals) == 1 || seat.ID == reward.Baseline && len(seals) > 1 {
			runs = append(runs, seatRun{Seat: seat.ID, about: about{Seals: seals, Secrets: audit.SecretsOf(r, c), Digest: digest, Scoring: r.Scoring, Unaudited: c.Unaudited}})
		}
	}
	return runs, nil
}

func pruned(l station.Lane, number uint64) bool {
	_, err := os.Stat(l.Evidence(number))
	return errors.Is(err, fs.ErrNotExist)
}

func dropPruned(ctx context.Context, db *store.DB, l station.Lane) error {
	numbers, err := store.Column[uint64](ctx, db, `SELECT DISTINCT number FROM runs WHERE slug = ?`, l.Slug)
	for _, number := range numbers {
		if err == nil && pruned(l, number) {
			err = db.Write(ctx, func(tx *sql.Tx) error {
				_, err := tx.ExecContext(ctx, `DELETE FROM episodes WHERE run IN (SELECT id FROM runs WHERE slug = ?1 AND number = ?2);
					DELETE FROM runs WHERE slug = ?1 AND number = ?2`, l.Slug, number)
				return err
			})
		}
	}
	return err
}

// addRun passes over a run that cannot be read, so that one bad folder stops no other.
func (x *Index) addRun(ctx context.Context, db *store.DB, l station.Lane, r seatRun) error {
	episodes, err := r.read(ctx, l.Evidence(r.Round))
	if ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err != nil {
		x.station.Log.Warn("a run is left out of the index", "challenge", l.Slug, "round", r.Round, "seat", r.Seat, "error", err)
	}
	return r.store(ctx, db, episodes)
}

package round

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/textfile"
)

const (
	fetchesAtOnce = 32
	// maxUnclosed is how many of a hotkey's earlier entries are kept although no
	// close has held them. One may be in a close that is yet to be recorded.
	maxUnclosed = 2
	maxTrouble  = 500 // runes
)

// Committed is a hotkey's entry as the chain shows it.
type Committed struct {
	Hotkey  account.ID      `json:"hotkey"`
	ID      commitment.Hash `json:"id"`
	Block   uint64          `json:"block"`
	Address string          `json:"address,omitempty"`
	// Attack means that it is for the attack pool.
	Attack bool `json:"attack,omitempty"`
}

// Commitments lists a challenge's entries on a board, in UID order. None is older than
// its hotkey's registration: a commitment outlasts that, and no round asks for its
// package meanwhile, so it could reserve a place for ever.
func Commitments(board commitment.Board, slug string) []Committed {
	var list []Committed
	for _, n := range board.Neurons {
		posted := board.Posted[n.Hotkey]
		for _, track := range []string{slug, commitment.AttackTrack(slug)} {
			if e, ok := posted.Entry(track); ok {
				list = append(list, Committed{n.Hotkey, e.ID, max(posted.Block, n.RegisteredAt), e.Address, track != slug})
			}
		}
	}
	return list
}

// A Refusal says why a package is not its entry's.
type Refusal struct{ Reason string }

func (r *Refusal) Error() string { return r.Reason }

func note(ctx context.Context, tx *sql.Tx, e Committed) error {
	_, err := tx.ExecContext(ctx, `INSERT INTO entries (hotkey, id, last_seen) VALUES (?, ?, (`+lastClosed+`))
		ON CONFLICT DO UPDATE SET last_seen = excluded.last_seen`, e.Hotkey.String(), e.ID.String())
	return err
}

// Receive keeps a package if it is the one that e commits to. Otherwise the error
// is a *Refusal, which the entry's status shows until the right one comes.
func (d *Driver) Receive(ctx context.Context, e Committed, data []byte) (challenge.Package, error) {
	p, err := d.admit(e, data)
	if err != nil {
		refusal := &Refusal{textfile.OneLine(err.Error(), maxTrouble)}
		if err := d.noteTrouble(ctx, e, refusal); err != nil {
			return p, err
		}
		return p, refusal
	}
	return p, d.db.Write(ctx, func(tx *sql.Tx) error {
		if err := note(ctx, tx, e); err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, `INSERT OR IGNORE INTO packages VALUES (?, ?)`, p.Digest, data); err != nil {
			return err
		}
		// A hotkey that commits anew at every block must not fill the disk. Its agents and its attacks are counted apart.
		dropped, err := tx.ExecContext(ctx, `DELETE FROM entries WHERE rowid IN (SELECT rowid FROM entries
			WHERE hotkey = ?1 AND id != ?2 AND last_close = 0 AND coalesce(package ->> 'attack', 0) = ?4 ORDER BY rowid DESC LIMIT -1 OFFSET ?3)`,
			e.Hotkey.String(), e.ID.String(), maxUnclosed, e.Attack)
		if err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, `UPDATE entries SET package = ?, digest = ?, trouble = '' WHERE hotkey = ? AND id = ?`,
			toJSON(p), p.Digest, e.Hotkey.String(), e.ID.String()); err != nil {
			return err
		}
		if n, err := dropped.RowsAffected(); err != nil || n == 0 {
			return err
		}
		return dropUnusedPackages(ctx, tx) // it reads every entry
	})
}

func (d *Driver) admit(e Committed, data []byte) (challenge.Package, error) {
	if len(data) > challenge.MaxPackageBytes {
		return challenge.Package{}, fmt.Errorf("the package is over %s; make it smaller", textfile.Size(challenge.MaxPackageBytes))
	}
	p, err := d.Challenge.Admit(data)
	if err == nil {
		err = admitKind(e, p)
	}
	if err == nil && p.Hotkey != "" && p.Hotkey != e.Hotkey.String() {
		err = fmt.Errorf("the package is bound to the hotkey %s; submit your own work", p.Hotkey)
	}
	if err == nil && commitment.EntryID(d.Netuid, e.track(d.Slug), e.Hotkey, p.Digest) != e.ID {
		err = errors.New("the package is not the one that this hotkey committed to; run submit again")
	}
	return p, err
}

func (d *Driver) noteTrouble(ctx context.Context, e Committed, trouble error) error {
	return d.db.Write(ctx, func(tx *sql.Tx) error {
		if err := note(ctx, tx, e); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, `UPDATE entries SET trouble = ? WHERE hotkey = ? AND id = ? AND digest IS NULL`,
			textfile.OneLine(trouble.Error(), maxTrouble), e.Hotkey.String(), e.ID.String())
		return err
	})
}

// Gather notes entries, and fetches the packages that are missing, side by side.
// Between closes it spares a round the wait.
func (d *Driver) Gather(ctx context.Context, entries []Committed) error {
	var missing []Committed
	if err := d.db.Write(ctx, func(tx *sql.Tx) error {
		for _, e := range entries {
			var held bool
			err := note(ctx, tx, e)
			if err == nil {
				err = tx.QueryRowContext(ctx, `SELECT digest IS NOT NULL FROM entries WHERE hotkey = ? AND id = ?`, e.Hotkey.String(), e.ID.String()).Scan(&held)
			}
			if err != nil {
				return err
			}
			if !held && d.Fetch != nil {
				missing = append(missing, e)
			}
		}
		return nil
	}); err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(fetchesAtOnce)
	for _, e := range missing {
		group.Go(func() error {
			err := d.Fetch(ctx, e, func(data []byte) error { _, err := d.Receive(ctx, e, data); return err })
			if err == nil || errors.Is(err, ErrNotFound) { // nowhere to look is no news
				return nil
			}
			return d.noteTrouble(ctx, e, err)
		})
	}
	return group.Wait()
}

// Package gives the package of the entry with this ID.
func (d *Driver) Package(ctx context.Context, id string) (data []byte, err error) {
	err = d.db.QueryRowContext(ctx, `SELECT data FROM entries JOIN packages USING (digest) WHERE id = ?`, id).Scan(&data)
	return data, notFound(err)
}

func dropUnusedPackages(ctx context.Context, tx *sql.Tx) error {
	_, err := tx.ExecContext(ctx, `DELETE FROM packages WHERE digest NOT IN (SELECT digest FROM entries WHERE digest IS NOT NULL)`)
	return err
}

package round

import (
	"context"
	"database/sql"
	"slices"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/store"
	"skillforest/internal/subnet/reward"
)

// DB is for the ledger, whose tables share the challenge's file and its backups.
func (d *Driver) DB() *store.DB { return d.db }

// Store makes s the standing. A driver with Config.Attest leaves that to its owner.
func (s *Standing) Store(ctx context.Context, tx *sql.Tx) error {
	_, err := tx.ExecContext(ctx, `UPDATE standing SET number = ?, constants = ?, state = ?, revision = revision + 1`, s.Number, toJSON(s.Constants), toJSON(s.State))
	return err
}

// gatherStanding fetches the packages of entries that peers admitted, and that
// their miners have since replaced on the chain.
func (d *Driver) gatherStanding(ctx context.Context, c Close) error {
	s, err := d.Standing(ctx)
	if err != nil || d.Attest == nil {
		return err
	}
	var earlier []Committed
	agents := len(s.Entries())
	for i, e := range s.Needed() {
		old := Committed{Attack: i >= agents}
		if old.Hotkey, err = account.Parse(e.Hotkey); err != nil {
			return err
		} else if err := old.ID.UnmarshalText([]byte(e.ID)); err != nil {
			return err
		}
		if !slices.ContainsFunc(c.Entries, func(now Committed) bool { return now.ID == old.ID }) {
			earlier = append(earlier, old)
		}
	}
	return d.Gather(ctx, earlier)
}

// playable leaves out the seats whose packages only peers have.
func playable(ctx context.Context, tx *sql.Tx, seats []reward.Seat) (kept []reward.Seat, _ error) {
	for _, seat := range seats {
		var held bool
		if err := tx.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM entries WHERE id = ? AND digest IS NOT NULL)`, seat.ID).Scan(&held); err != nil {
			return nil, err
		}
		if held || seat.ID == reward.Baseline {
			kept = append(kept, seat)
		}
	}
	return kept, nil
}

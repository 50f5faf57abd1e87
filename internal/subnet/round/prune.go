package round

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strconv"
)

// Prune keeps the evidence of the last so many rounds, up to the last that was paid.
// It keeps the entries and packages that ran in those, that were heard of in as many
// closes, or that a round may yet run. Signed rounds stay for good.
func (d *Driver) Prune(ctx context.Context, rounds uint64) error {
	var oldest uint64
	if err := d.db.Write(ctx, func(tx *sql.Tx) error {
		s, err := d.sharedStanding(ctx, tx)
		if err != nil {
			return err
		}
		var paid uint64 // the standing may be ahead of it or behind, where rounds are pooled
		if err := tx.QueryRowContext(ctx, `SELECT coalesce(max(number), 0) FROM rounds WHERE step = 'paid'`).Scan(&paid); err != nil {
			return err
		}
		oldest = paid + 1 - min(max(rounds, 1), paid) // so no unfinished round is touched
		needed := []string{}
		for _, e := range s.Needed() {
			needed = append(needed, e.ID)
		}
		if _, err := tx.ExecContext(ctx, `DELETE FROM entries WHERE last_seen + ? < (`+lastClosed+`) AND (last_run = 0 OR last_run + 1 < ?)
			AND id NOT IN (SELECT value FROM json_each(?))
			AND id NOT IN (SELECT e.value ->> 'id' FROM rounds, json_each(close, '$.entries') e WHERE `+unfinished+`)`,
			min(max(rounds, 1), math.MaxInt32), oldest, toJSON(needed)); err != nil {
			return err
		}
		return dropUnusedPackages(ctx, tx)
	}); err != nil {
		return err
	}
	folders, err := os.ReadDir(filepath.Join(d.Dir, evidenceDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, folder := range folders {
		if number, err := strconv.ParseUint(folder.Name(), 10, 64); err == nil && number < oldest {
			if err := os.RemoveAll(d.Evidence(number)); err != nil {
				return err
			}
		}
	}
	return nil
}

package round

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
)

// Prune keeps the evidence of the last so many rounds, and the entries and packages
// that were heard of in them or that a round may yet run. Signed rounds stay for good.
func (d *Driver) Prune(ctx context.Context, rounds uint64) error {
	var oldest uint64
	if err := d.db.Write(ctx, func(tx *sql.Tx) error {
		s, err := readStanding(ctx, tx)
		if err != nil {
			return err
		}
		oldest = s.Number + 1 - min(max(rounds, 1), s.Number) // so no unfinished round is touched
		needed := []string{}
		for _, e := range s.Entries() {
			needed = append(needed, e.ID)
		}
		if _, err := tx.ExecContext(ctx, `DELETE FROM entries WHERE max(last_seen, last_run) + 1 < ? AND id NOT IN (SELECT value FROM json_each(?))`, oldest, toJSON(needed)); err != nil {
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

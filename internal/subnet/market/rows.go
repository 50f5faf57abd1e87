package market

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"skillforest/internal/store"
	"skillforest/internal/subnet/gateway"
)

// documents decodes a query's one column of JSON.
func documents[T any](ctx context.Context, s *shop, query string, args ...any) ([]T, error) {
	return store.Rows(ctx, s.db, func(rows *sql.Rows, item *T) error {
		var data []byte
		if err := rows.Scan(&data); err != nil {
			return err
		} else if err := json.Unmarshal(data, item); err != nil {
			return fmt.Errorf("%s is damaged (%w); restore a backup", File, err)
		}
		return nil
	}, query, args...)
}

func (s *shop) keepPackage(ctx context.Context, digest string, get func() ([]byte, error)) error {
	var kept bool
	if err := s.db.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM packages WHERE digest = ?)`, digest).Scan(&kept); err != nil || kept {
		return err
	}
	data, err := get()
	if err == nil {
		_, err = s.db.ExecContext(ctx, `INSERT OR IGNORE INTO packages VALUES (?, ?)`, digest, data)
	}
	return err
}

func (s *shop) packaged(ctx context.Context, digest string) (data []byte, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT data FROM packages WHERE digest = ?`, digest).Scan(&data)
	if errors.Is(err, sql.ErrNoRows) {
		err = gateway.Errorf(http.StatusGone, "the market has lost that package; ask its operator to restore a backup")
	}
	return data, err
}

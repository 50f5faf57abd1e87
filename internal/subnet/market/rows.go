package market

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"skillforest/internal/subnet/gateway"
)

// documents decodes a query's one column of JSON.
func documents[T any](ctx context.Context, s *shop, query string, args ...any) ([]T, error) {
	rows, err := s.db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	all := []T{}
	for rows.Next() {
		var data []byte
		var item T
		if err := rows.Scan(&data); err != nil {
			return nil, err
		} else if err := json.Unmarshal(data, &item); err != nil {
			return nil, fmt.Errorf("%s is damaged (%w); restore a backup", File, err)
		}
		all = append(all, item)
	}
	return all, rows.Err()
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

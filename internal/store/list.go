package store

import (
	"context"
	"database/sql"
)

// List gives a query's rows, as Collect does.
func List[T any](ctx context.Context, db *DB, columns func(*T) []any, query string, args ...any) ([]T, error) {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	return Collect(rows, columns)
}

// Collect reads and closes rows. columns points to where each of an item's goes.
// No rows give an empty list, not nil, so that JSON has [].
func Collect[T any](rows *sql.Rows, columns func(*T) []any) ([]T, error) {
	defer rows.Close()
	all := []T{}
	for rows.Next() {
		var item T
		if err := rows.Scan(columns(&item)...); err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, rows.Err()
}

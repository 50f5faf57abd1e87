package store

import (
	"context"
	"database/sql"
)

// A Querier is a database or a transaction.
type Querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// Rows gives a query's rows, as scan reads each. No rows give an empty list, not nil, so that JSON has [].
func Rows[T any](ctx context.Context, q Querier, scan func(*sql.Rows, *T) error, query string, args ...any) ([]T, error) {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	return scanAll(rows, scan)
}

func scanAll[T any](rows *sql.Rows, scan func(*sql.Rows, *T) error) ([]T, error) {
	defer rows.Close()
	all := []T{}
	for rows.Next() {
		var item T
		if err := scan(rows, &item); err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, rows.Err()
}

// List is Rows for items that need no decoding. columns points to where each of an item's goes.
func List[T any](ctx context.Context, q Querier, columns func(*T) []any, query string, args ...any) ([]T, error) {
	return Rows(ctx, q, into(columns), query, args...)
}

// Column is List for a query of one column.
func Column[T any](ctx context.Context, q Querier, query string, args ...any) ([]T, error) {
	return List(ctx, q, func(item *T) []any { return []any{item} }, query, args...)
}

// Collect is List for rows that are open. It closes them.
func Collect[T any](rows *sql.Rows, columns func(*T) []any) ([]T, error) {
	return scanAll(rows, into(columns))
}

func into[T any](columns func(*T) []any) func(*sql.Rows, *T) error {
	return func(rows *sql.Rows, item *T) error { return rows.Scan(columns(item)...) }
}

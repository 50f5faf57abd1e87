package round

import "context"

// NextSigned gives the number of the first signed round after one, or 0.
func (d *Driver) NextSigned(ctx context.Context, after uint64) (number uint64, err error) {
	err = d.db.QueryRowContext(ctx, `SELECT coalesce((SELECT number FROM rounds WHERE number > ? AND signed IS NOT NULL ORDER BY number LIMIT 1), 0)`, after).Scan(&number)
	return number, err
}

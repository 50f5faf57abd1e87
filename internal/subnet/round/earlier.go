package round

import (
	"context"
	"iter"

	"skillforest/internal/subnet/challenge"
)

// before gives a round's Job.Earlier. A peer's round that contradicts its close is left out.
func (d *Driver) before(number uint64) func(context.Context, uint64) iter.Seq2[challenge.Past, error] {
	return func(ctx context.Context, after uint64) iter.Seq2[challenge.Past, error] {
		return func(yield func(challenge.Past, error) bool) {
			rows, err := d.db.QueryContext(ctx, `SELECT data FROM (
				SELECT number, ?3 AS signer, signed AS data FROM rounds WHERE signed IS NOT NULL
				UNION ALL SELECT number, signer, data FROM documents WHERE kind = 'round' AND fault = '' AND signer != ?3
			) WHERE number > ?1 AND number < ?2 ORDER BY number, signer`, after, number, d.Signer.ID().String())
			if err != nil {
				yield(challenge.Past{}, err)
				return
			}
			defer rows.Close()
			for rows.Next() {
				var data []byte
				var r *Round
				if err = rows.Scan(&data); err == nil {
					r, _, err = Open(data)
				}
				if err != nil {
					yield(challenge.Past{}, err)
					return
				}
				if !yield(challenge.Past{Number: r.Number, Validator: r.Validator.String(), Own: r.Validator == d.Signer.ID(), Entries: r.Entries, Measured: r.Measured}, nil) {
					return
				}
			}
			if err := rows.Err(); err != nil {
				yield(challenge.Past{}, err)
			}
		}
	}
}

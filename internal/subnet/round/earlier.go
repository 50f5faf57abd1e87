package round

import (
	"context"
	"iter"

	"skillforest/internal/store"
	"skillforest/internal/subnet/challenge"
)

// before gives a round's Job.Earlier. A peer's round that contradicts its close is left out.
// Rounds are read one at a time, so a caller that stops early pays for no more.
func (d *Driver) before(number uint64) func(context.Context, uint64) iter.Seq2[challenge.Past, error] {
	return func(ctx context.Context, after uint64) iter.Seq2[challenge.Past, error] {
		return func(yield func(challenge.Past, error) bool) {
			places, err := d.placesBetween(ctx, after, number)
			if err != nil {
				yield(challenge.Past{}, err)
			}
			for _, p := range places {
				if past, err := d.past(ctx, p); !yield(past, err) || err != nil {
					return
				}
			}
		}
	}
}

// A place is where a signed round is stored: at a position of the ledger, or among this validator's own.
type place struct {
	number   uint64
	position *int64
}

func (d *Driver) placesBetween(ctx context.Context, after, before uint64) ([]place, error) {
	return store.List(ctx, d.db, func(p *place) []any { return []any{&p.number, &p.position} }, `SELECT number, position FROM (
		SELECT number, ?3 AS signer, NULL AS position FROM rounds WHERE signed IS NOT NULL
		UNION ALL SELECT number, signer, position FROM documents WHERE kind = 'round' AND fault = '' AND signer != ?3
	) WHERE number > ?1 AND number < ?2 ORDER BY number, signer, position`, after, before, d.Signer.ID().String())
}

func (d *Driver) past(ctx context.Context, p place) (challenge.Past, error) {
	var data []byte
	var err error
	if p.position == nil {
		data, err = d.Signed(ctx, p.number)
	} else {
		err = d.db.QueryRowContext(ctx, `SELECT data FROM documents WHERE position = ?`, *p.position).Scan(&data)
	}
	if err != nil {
		return challenge.Past{}, err
	}
	r, _, err := Open(data)
	if err != nil {
		return challenge.Past{}, err
	}
	return challenge.Past{Number: r.Number, Validator: r.Validator.String(), Own: p.position == nil, Entries: r.Entries, Measured: r.Measured}, nil
}

package cert

import "context"

// OfEntry gives the last certificate that a round gave an entry with this digest, or nil.
func (r *Register) OfEntry(ctx context.Context, id, digest string) (*Record, error) {
	found, err := r.records(ctx, `digest = ? AND entry = ? AND entry != '' ORDER BY position DESC LIMIT 1`, digest, id)
	if len(found) == 0 {
		return nil, err
	}
	return &found[0], nil
}

// Package evidence indexes rounds and episodes, and shows an entry and an episode.
package evidence

import (
	"context"

	"skillforest/internal/subnet/station"
)

// An Index is a station.Service.
type Index struct{}

// Open adds its routes to the station.
func Open(ctx context.Context, st *station.Station) (*Index, error) {
	return &Index{}, nil
}

// Jobs implements station.Service.
func (*Index) Jobs() map[string]func(context.Context) error { return nil }

// Close implements station.Service.
func (*Index) Close() error { return nil }

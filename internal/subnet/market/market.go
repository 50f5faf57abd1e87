// Package market sells premium skills and funded tracks.
package market

import (
	"context"

	"skillforest/internal/subnet/station"
)

// Config is the operator's.
type Config struct{}

// A Market is a station.Service.
type Market struct{}

// Open adds its routes to the station.
func Open(ctx context.Context, st *station.Station, c Config) (*Market, error) {
	return &Market{}, nil
}

// Jobs implements station.Service.
func (*Market) Jobs() map[string]func(context.Context) error { return nil }

// Close implements station.Service.
func (*Market) Close() error { return nil }

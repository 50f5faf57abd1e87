// Package cert signs what a validator has measured.
package cert

import (
	"context"

	"skillforest/internal/subnet/station"
)

// Config is the operator's.
type Config struct{}

// An Issuer is a station.Service.
type Issuer struct{}

// Open adds its routes to the station.
func Open(ctx context.Context, st *station.Station, c Config) (*Issuer, error) {
	return &Issuer{}, nil
}

// Jobs implements station.Service.
func (*Issuer) Jobs() map[string]func(context.Context) error { return nil }

// Close implements station.Service.
func (*Issuer) Close() error { return nil }

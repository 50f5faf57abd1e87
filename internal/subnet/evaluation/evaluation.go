// Package evaluation measures the uploads of customers who have an API key.
package evaluation

import (
	"context"

	"skillforest/internal/subnet/cert"
	"skillforest/internal/subnet/market"
	"skillforest/internal/subnet/station"
)

// Config is the operator's.
type Config struct{}

// A Service is a station.Service.
type Service struct{}

// Open adds its routes to the station.
func Open(ctx context.Context, st *station.Station, c Config, issuer *cert.Issuer, m *market.Market) (*Service, error) {
	return &Service{}, nil
}

// Jobs implements station.Service.
func (*Service) Jobs() map[string]func(context.Context) error { return nil }

// Close implements station.Service.
func (*Service) Close() error { return nil }

// Package web is the dashboard.
package web

import (
	"context"

	"skillforest/internal/subnet/market"
	"skillforest/internal/subnet/station"
	"skillforest/internal/web/evidence"
	"skillforest/internal/web/page"
)

// A Site is a station.Service.
type Site struct{}

// Open adds its routes to the station.
func Open(ctx context.Context, st *station.Station, index *evidence.Index, m *market.Market) (*Site, error) {
	page.ServeAssets(st.Pages)
	return &Site{}, nil
}

// Jobs implements station.Service.
func (*Site) Jobs() map[string]func(context.Context) error { return nil }

// Close implements station.Service.
func (*Site) Close() error { return nil }

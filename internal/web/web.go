// Package web is the dashboard's main pages. docs/dashboard.md lists them.
package web

import (
	"context"
	"embed"
	"net/http"
	"slices"
	"strings"

	"skillforest/internal/subnet/gateway"
	"skillforest/internal/subnet/market"
	"skillforest/internal/subnet/station"
	"skillforest/internal/web/evidence"
	"skillforest/internal/web/page"
)

//go:embed pages
var pages embed.FS

// A Site is a station.Service.
type Site struct {
	station *station.Station
	market  *market.Market
	history *history

	boards memo[*board]
	audits memo[*audits]
	goods  memo[*goods]
}

// A reader gives what a page shows.
type reader func(r *http.Request, now view) (page.Page, error)

// Open adds its routes to the station.
func Open(ctx context.Context, st *station.Station, _ *evidence.Index, m *market.Market) (*Site, error) {
	h, err := openHistory(ctx, st.Dir)
	if err != nil {
		return nil, err
	}
	s := &Site{station: st, market: m, history: h}
	page.ServeAssets(st.Pages)
	s.serve("overview", s.overview, "GET /{$}")
	s.serve("rounds", s.rounds, "GET /rounds")
	s.serve("leaderboards", s.leaderboards, "GET /leaderboards")
	s.serve("leaderboard", s.leaderboard, "GET /leaderboards/{slug}")
	s.serve("redteam", s.redTeam, "GET /red-team")
	s.serve("validators", s.validators, "GET /validators")
	s.serve("forest", s.forest, "GET /forest", "GET /forest/{slug}")
	s.serve("bounties", s.bounties, "GET /bounties")
	s.serve("rules", s.rules, "GET /rules")
	s.serve("market", s.marketPage, "GET /market")
	return s, nil
}

func (s *Site) serve(name string, read reader, patterns ...string) {
	handler := page.Handler(s.station.Log, page.Parse(pages, "pages/parts.html", "pages/"+name+".html"), func(r *http.Request) (page.Page, error) {
		now, err := s.view()
		if err != nil {
			return page.Page{}, err
		}
		return read(r, now)
	})
	for _, pattern := range patterns {
		s.station.Pages.Handle(pattern, handler)
	}
}

// Lost answers a browser that asked for a page which no service has, and reports
// whether it did. Programs' paths keep their errors in JSON.
func Lost(w http.ResponseWriter, r *http.Request) bool {
	first, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	if r.Method != http.MethodGet || !strings.Contains(r.Header.Get("Accept"), "text/html") || slices.Contains([]string{"v1", "api", "challenges", "health"}, first) {
		return false
	}
	page.Fail(w, &gateway.Error{Status: http.StatusNotFound, Detail: "there is no page at this address; check the link"})
	return true
}

// Jobs implements station.Service.
func (s *Site) Jobs() map[string]func(context.Context) error {
	return map[string]func(context.Context) error{"dashboard": func(ctx context.Context) error { return s.history.follow(ctx, s.station.Lanes()) }}
}

// Close implements station.Service.
func (s *Site) Close() error { return s.history.db.Close() }

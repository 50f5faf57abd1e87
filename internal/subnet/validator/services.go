package validator

import (
	"context"
	"maps"
	"net/http"
	"slices"

	"skillforest/internal/bittensor/network"
	"skillforest/internal/subnet/cert"
	"skillforest/internal/subnet/evaluation"
	"skillforest/internal/subnet/market"
	"skillforest/internal/subnet/station"
	"skillforest/internal/web"
	"skillforest/internal/web/api"
	"skillforest/internal/web/evidence"
)

// Services are what a validator offers the public.
type Services struct {
	Station     *station.Station
	Issuer      *cert.Issuer
	Market      *market.Market
	Evaluations *evaluation.Service

	opened []station.Service
}

// Services are for a caller that plays their users, as the demo does.
func (v *Validator) Services() Services { return v.services }

func (v *Validator) station() *station.Station {
	pages := http.NewServeMux()
	return &station.Station{
		Dir: v.config.Data, Netuid: v.config.Netuid, Address: v.config.Address, Network: network.Public(v.config.Network, v.parts.Chain.Info()),
		Hotkey: v.parts.Hotkey, Chain: v.parts.Chain, Machine: v.machine, Log: v.log,
		Sealed: v.gateway.Latest, Busy: func() bool { return v.playing.Load() > 0 }, Pages: pages, API: api.New(pages),
		Now: func() (station.Now, bool) {
			now := v.current()
			return station.Now{Board: now.Board, History: now.history}, now.read
		},
		Lanes: func() (lanes []station.Lane) {
			for _, l := range v.allLanes() {
				lanes = append(lanes, station.Lane{Driver: l.Driver, Ledger: l.ledger})
			}
			return lanes
		},
	}
}

// openServices leaves those that it has opened for Close, even if it fails.
func (v *Validator) openServices(ctx context.Context) (err error) {
	s := &v.services
	s.Station = v.station()
	keep := func(service station.Service, err error) error {
		if err == nil {
			s.opened = append(s.opened, service)
		}
		return err
	}
	if s.Issuer, err = cert.Open(ctx, s.Station, v.config.Certificates); keep(s.Issuer, err) != nil {
		return err
	}
	if s.Market, err = market.Open(ctx, s.Station, v.config.Market); keep(s.Market, err) != nil {
		return err
	}
	if s.Evaluations, err = evaluation.Open(ctx, s.Station, v.config.API, s.Issuer, s.Market); keep(s.Evaluations, err) != nil {
		return err
	}
	index, err := evidence.Open(ctx, s.Station)
	if keep(index, err) != nil {
		return err
	}
	return keep(web.Open(ctx, s.Station, index, s.Market))
}

func (s Services) jobs() (jobs []job) {
	for _, service := range s.opened {
		named := service.Jobs()
		for _, name := range slices.Sorted(maps.Keys(named)) {
			jobs = append(jobs, job{name, func(ctx context.Context, _ view) error { return named[name](ctx) }})
		}
	}
	return jobs
}

// serve reports whether the request was for one of them.
func (s Services) serve(w http.ResponseWriter, r *http.Request) bool {
	if s.Station == nil {
		return false
	}
	_, pattern := s.Station.Pages.Handler(r)
	if pattern != "" {
		s.Station.Pages.ServeHTTP(w, r)
	}
	return pattern != ""
}

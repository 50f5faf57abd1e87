package evidence

import (
	"context"
	"net/http"
	"strconv"
	"strings"

	"skillforest/internal/store"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/challenge/premium"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/gateway"
	"skillforest/internal/subnet/station"
	"skillforest/internal/web/page"
)

const section = "/leaderboards"

func (x *Index) servePages() {
	st := x.station
	for pattern, p := range map[string]struct {
		file string
		read func(visit, *http.Request) (page.Page, error)
	}{
		"GET /entries/{slug}/{id}":                     {"entry", visit.entry},
		"GET /rounds/{slug}/{n}":                       {"round", visit.round},
		"GET /episodes/{slug}/{n}/{seat}/{episode...}": {"episode", visit.episode},
	} {
		st.Pages.Handle(pattern, x.gate.guard(page.Handler(st.Log, page.Parse(files, "pages/parts.html", "pages/"+p.file+".html"), func(r *http.Request) (page.Page, error) {
			v, err := x.visit(r)
			if err != nil {
				return page.Page{}, err
			}
			return p.read(v, r)
		})))
	}
}

// A visit is one request's view of a challenge.
type visit struct {
	index *Index
	ctx   context.Context
	db    *store.DB
	lane  station.Lane
	now   station.Now
}

func (x *Index) visit(r *http.Request) (v visit, err error) {
	v = visit{index: x, ctx: r.Context()}
	var ok bool
	if v.now, ok = x.station.Now(); !ok {
		return v, gateway.Errorf(http.StatusServiceUnavailable, "the subnet has not been read yet; try again shortly")
	} else if v.lane, ok = x.station.Lane(r.PathValue("slug")); !ok {
		return v, notFound("this validator runs no such challenge; the leaderboards list those that it does")
	}
	v.db, err = x.open(v.ctx)
	return v, err
}

func notFound(format string, args ...any) error {
	return gateway.Errorf(http.StatusNotFound, format, args...)
}

func roundNumber(r *http.Request) (uint64, error) {
	number, err := strconv.ParseUint(r.PathValue("n"), 10, 63)
	if err != nil || number == 0 {
		return 0, notFound("that is no round; give a number from 1")
	}
	return number, nil
}

func isID(text string) bool { return new(commitment.Hash).UnmarshalText([]byte(text)) == nil }

// A place is what every page knows of where it is.
type place struct {
	Slug, Address, Validator string
	// Booked means that the challenge pays by verdicts, and its seats' numbers are no scores.
	Booked bool
	// Sold means that the market sells its packages.
	Sold bool
}

func (v visit) place() place {
	st := v.index.station
	_, booked := v.lane.Challenge.(challenge.Keeper)
	return place{v.lane.Slug, strings.TrimRight(st.Address, "/"), st.Hotkey.ID().String(), booked, premium.Sold(v.lane.Slug)}
}

// Package host serves a round.Driver over HTTP: its public routes, and the parts that
// a gateway mounts. Package alone serves one with no validator around it.
package host

import (
	"context"
	"errors"
	"net/http"
	"strconv"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/subnet/gateway"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/round"
)

// Submissions answers GET /v1/submissions. Round is the last one paid.
type Submissions struct {
	Round       uint64         `json:"round"`
	Submissions []round.Status `json:"submissions"`
}

// Leader answers GET /v1/leader. While ID is reward.Baseline, Submission is nil.
type Leader struct {
	Round      uint64        `json:"round"`
	ID         string        `json:"id"`
	Submission *round.Status `json:"submission"`
}

// Routes are a challenge's public routes. Errors are {"detail": "cause; cure"}.
//
//	GET /v1/submissions[?hotkey=]   Submissions
//	GET /v1/submissions/{id}        round.Status
//	GET /v1/leader                  Leader
//	GET /v1/founders                Founders
//	GET /v1/packages/{id}           the package of a holder or a paid entry, and no other
//	GET /v1/attacks                 round.Attacks
//	GET /v1/attacks/{id}[/package]  a retired attack's file, or its package, and no other
//	GET /v1/rounds/{n|latest}       the signed round
//	GET, PUT /v1/notices            notice.Board, or takes a notice, where the challenge reads them
//	GET /v1/notices/{digest}        a signed notice
func Routes(d *round.Driver) http.Handler {
	p, mux := public{d}, http.NewServeMux()
	for pattern, serve := range map[string]func(http.ResponseWriter, *http.Request) error{
		"GET /v1/submissions":          p.submissions,
		"GET /v1/submissions/{id}":     p.submission,
		"GET /v1/attacks":              p.attacks,
		"GET /v1/attacks/{id}":         p.attackFile,
		"GET /v1/attacks/{id}/package": p.attackPackage,
		"GET /v1/leader":               p.leader,
		"GET /v1/founders":             p.founders,
		"GET /v1/packages/{id}":        p.packaged,
		"GET /v1/rounds/{n}":           p.round,
		"/":                            gateway.NoRoute,
	} {
		mux.Handle(pattern, gateway.Handler(d.Machine.Log, serve))
	}
	for pattern, serve := range p.ownRoutes() {
		mux.Handle(pattern, gateway.Handler(d.Machine.Log, serve))
	}
	return mux
}

type public struct{ *round.Driver }

func (p public) submissions(w http.ResponseWriter, r *http.Request) error {
	hotkey := r.URL.Query().Get("hotkey")
	if _, err := account.Parse(hotkey); hotkey != "" && err != nil {
		return gateway.Errorf(http.StatusBadRequest, "hotkey %.60q is not an SS58 address; copy it again", hotkey)
	}
	standing, err := p.Standing(r.Context())
	if err != nil {
		return err
	}
	list, err := p.Statuses(r.Context(), round.Filter{Hotkey: hotkey})
	if err != nil {
		return err
	}
	return gateway.Reply(w, http.StatusOK, Submissions{standing.Number, list})
}

// status prefers the entry that has the package, as a copied commitment has the same ID.
func (p public) status(ctx context.Context, f round.Filter) (*round.Status, error) {
	list, err := p.Statuses(ctx, f)
	if err != nil {
		return nil, err
	}
	if len(list) == 0 {
		return nil, gateway.Errorf(http.StatusNotFound, "there is no submission %.64q here; see /v1/submissions", f.ID)
	}
	for _, s := range list {
		if s.Package != nil {
			return &s, nil
		}
	}
	return &list[0], nil
}

func (p public) submission(w http.ResponseWriter, r *http.Request) error {
	s, err := p.status(r.Context(), round.Filter{ID: r.PathValue("id")})
	if err != nil {
		return err
	}
	return gateway.Reply(w, http.StatusOK, s)
}

func (p public) leader(w http.ResponseWriter, r *http.Request) error {
	standing, err := p.Standing(r.Context())
	if err != nil {
		return err
	}
	leader := Leader{Round: standing.Number, ID: standing.Leader()}
	if leader.ID != reward.Baseline {
		if leader.Submission, err = p.status(r.Context(), round.Filter{ID: leader.ID}); err != nil {
			return err
		}
	}
	return gateway.Reply(w, http.StatusOK, leader)
}

func (p public) packaged(w http.ResponseWriter, r *http.Request) error {
	s, err := p.status(r.Context(), round.Filter{ID: r.PathValue("id")})
	if err != nil {
		return err
	}
	if s.Package != nil && s.Package.Private {
		return gateway.Errorf(http.StatusNotFound, "that package is never public; its scores are at /v1/submissions/%s", s.ID)
	} else if s.Stage != reward.Holding && s.Weight == 0 {
		return gateway.Errorf(http.StatusNotFound, "that package is private until it holds a place or is paid; see /v1/leader for one that does")
	}
	data, err := p.Package(r.Context(), s.ID)
	if err == nil {
		gateway.Send(w, http.StatusOK, "application/zip", data)
	}
	return err
}

func (p public) round(w http.ResponseWriter, r *http.Request) error {
	name := r.PathValue("n")
	number, err := strconv.ParseUint(name, 10, 63)
	if name != "latest" && (err != nil || number == 0) {
		return gateway.Errorf(http.StatusBadRequest, "%.40q is not a round; give a number from 1, or latest", name)
	}
	data, err := p.Signed(r.Context(), number)
	if errors.Is(err, round.ErrNotFound) {
		return gateway.Errorf(http.StatusNotFound, "no such round has been signed here; it was skipped, or is yet to be played")
	} else if err == nil {
		gateway.Send(w, http.StatusOK, "application/json", data)
	}
	return err
}

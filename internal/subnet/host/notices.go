package host

import (
	"errors"
	"maps"
	"net/http"

	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/gateway"
	"skillforest/internal/subnet/notice"
	"skillforest/internal/subnet/round"
)

// ownRoutes are those that only some challenges have.
func (p public) ownRoutes() map[string]challenge.Route {
	routes := map[string]challenge.Route{}
	if server, ok := p.Challenge.(challenge.Server); ok {
		maps.Copy(routes, server.Routes(p.Driver))
	}
	if p.ReadsNotices() {
		routes["GET /v1/notices"] = p.noticeboard
		routes["PUT /v1/notices"] = p.putNotice
		routes["GET /v1/notices/{digest}"] = p.notice
	}
	for pattern, serve := range routes {
		routes[pattern] = func(w http.ResponseWriter, r *http.Request) error {
			err := serve(w, r)
			if errors.Is(err, round.ErrNoNotice) {
				return gateway.Errorf(http.StatusServiceUnavailable, "%v", err)
			} else if errors.Is(err, round.ErrNotFound) {
				return gateway.Errorf(http.StatusNotFound, "this validator does not have that; ask another")
			}
			return err
		}
	}
	return routes
}

func (p public) noticeboard(w http.ResponseWriter, r *http.Request) error {
	board, err := p.Noticeboard.Read(r.Context())
	if err != nil {
		return err
	}
	return gateway.Reply(w, http.StatusOK, board)
}

func (p public) notice(w http.ResponseWriter, r *http.Request) error {
	s, err := p.Notice(r.Context(), r.PathValue("digest"))
	if errors.Is(err, round.ErrNoNotice) {
		return round.ErrNotFound
	} else if err == nil {
		gateway.Send(w, http.StatusOK, "application/json", s.Document.JSON())
	}
	return err
}

// putNotice takes a document from anyone, since its signature says whose it is.
func (p public) putNotice(w http.ResponseWriter, r *http.Request) error {
	board, err := p.Noticeboard.Read(r.Context())
	if err != nil {
		return err
	}
	data, err := gateway.ReadBody(w, r, notice.MaxBytes)
	if err != nil {
		return err
	}
	s, err := notice.Open(data)
	if err != nil {
		return gateway.Errorf(http.StatusBadRequest, "%v", err)
	} else if err := board.Check(s); err != nil {
		return gateway.Errorf(http.StatusForbidden, "%v", err)
	}
	err = p.KeepNotice(r.Context(), s)
	if refusal, ok := errors.AsType[*round.Refusal](err); ok {
		return gateway.Errorf(http.StatusBadRequest, "%s", refusal.Reason)
	} else if err != nil {
		return err
	}
	if err := p.Noticeboard.Handed(r.Context(), s); err != nil {
		return err
	}
	return gateway.Reply(w, http.StatusOK, map[string]string{"digest": s.Digest()})
}

package alone

import (
	"cmp"
	"database/sql"
	"errors"
	"net/http"

	"skillforest/internal/subnet/gateway"
	"skillforest/internal/subnet/host"
)

type route = func(http.ResponseWriter, *http.Request) error

// Handler serves the contract, and the challenge's public routes.
func (h *Host) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", host.Routes(h.driver))
	for pattern, serve := range map[string]route{
		"GET /health":                          h.serveHealth,
		"GET /version":                         h.serveVersion,
		"GET /internal/v1/get_weights":         h.internal(h.serveWeights),
		"POST /internal/v1/bridge/submissions": h.internal(inTurn(h.serveBridge)),
		"POST /v1/submissions":                 inTurn(h.serveEnvelope),
		"GET /v1/status":                       h.serveStatus,
		"GET /v1/rules/{digest}":               h.serveRules,
		"GET /v1/suites/{digest}":              h.serveSuite,
	} {
		mux.Handle(pattern, gateway.Handler(h.Log, serve))
	}
	return mux
}

// masterHeader reads a header under either name that BASE has had.
func masterHeader(r *http.Request, name string) string {
	return cmp.Or(r.Header.Get("X-Base-"+name), r.Header.Get("X-Platform-"+name))
}

func (h *Host) internal(serve route) route {
	return func(w http.ResponseWriter, r *http.Request) error {
		token := h.token()
		if token == "" {
			return gateway.Errorf(http.StatusServiceUnavailable, "the challenge has no token; set CHALLENGE_SHARED_TOKEN or CHALLENGE_SHARED_TOKEN_FILE")
		}
		if !gateway.SameToken(gateway.Bearer(r), token) {
			return gateway.Errorf(http.StatusUnauthorized, "the token is missing or wrong; send the challenge's as a bearer token")
		}
		if masterHeader(r, "Challenge-Slug") != h.Slug {
			status := http.StatusBadRequest
			if r.URL.Query().Has("epoch") { // as Cortex asks
				status = http.StatusForbidden
			}
			return gateway.Errorf(status, "this challenge is %s; send that in X-Base-Challenge-Slug or X-Platform-Challenge-Slug", h.Slug)
		}
		return serve(w, r)
	}
}

// serveHealth says ok even when nothing can be measured, since a master would
// restart the container, and drop the weights that stand.
func (h *Host) serveHealth(w http.ResponseWriter, r *http.Request) error {
	_, reason, err := h.weights(r.Context())
	if err != nil {
		return err
	}
	return gateway.Reply(w, http.StatusOK, map[string]any{"status": "ok", "ok": true, "slug": h.Slug, "version": h.Version, "reason": reason})
}

func (h *Host) serveVersion(w http.ResponseWriter, _ *http.Request) error {
	return gateway.Reply(w, http.StatusOK, map[string]any{
		"api_version": "1.0", "challenge_version": h.Version, "sdk_version": "1.0.0",
		"slug": h.Slug, "version": h.Version, "contract": 1, "capabilities": []string{"get_weights", "proxy_routes"},
	})
}

// serveStatus tells what a chain would: who signs, what binds the draw, and when.
func (h *Host) serveStatus(w http.ResponseWriter, r *http.Request) error {
	o, err := h.openRound(r.Context())
	if err != nil {
		return err
	}
	_, reason, err := h.weights(r.Context())
	if err != nil {
		return err
	}
	anchor, _ := h.anchor(o.number)
	h.mu.Lock()
	status := map[string]any{
		"slug": h.Slug, "netuid": h.Netuid, "signer": h.Signer(), "anchor": anchor, "rules": h.inForce,
		"open_round": o.number, "closes_at": o.closes, "ready": h.checked, "reason": reason,
	}
	h.mu.Unlock()
	return gateway.Reply(w, http.StatusOK, status)
}

func (h *Host) serveRules(w http.ResponseWriter, r *http.Request) error {
	var data []byte
	err := h.db.QueryRowContext(r.Context(), `SELECT signed FROM rules WHERE digest = ?`, r.PathValue("digest")).Scan(&data)
	if errors.Is(err, sql.ErrNoRows) {
		return gateway.Errorf(http.StatusNotFound, "there are no such rules; take their digest from /v1/status or from a round")
	} else if err == nil {
		gateway.Send(w, http.StatusOK, "application/json", data)
	}
	return err
}

// serveSuite publishes a suite of the host's own once a later round has been paid.
func (h *Host) serveSuite(w http.ResponseWriter, r *http.Request) error {
	standing, err := h.driver.Standing(r.Context())
	if err != nil {
		return err
	}
	var source []byte
	err = h.db.QueryRowContext(r.Context(), `SELECT source FROM suites WHERE digest = ? AND last_round < ?`, r.PathValue("digest"), standing.Number).Scan(&source)
	if errors.Is(err, sql.ErrNoRows) {
		return gateway.Errorf(http.StatusNotFound, "no such suite has retired; each is published after its %d rounds", suiteRounds)
	} else if err == nil {
		gateway.Send(w, http.StatusOK, "text/plain; charset=utf-8", source)
	}
	return err
}

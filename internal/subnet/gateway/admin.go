package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	"skillforest/internal/textfile"
)

const (
	maxAdminBytes = 64 << 10
	maxOutside    = 64
	maxTextRunes  = 500
	probeTimeout  = 5 * time.Second
)

func (g *Gateway) handleAdmin() {
	for pattern, serve := range map[string]func(http.ResponseWriter, *http.Request) error{
		"/v1/admin/":                                  NoRoute,
		"POST /v1/admin/challenges":                   g.register,
		"GET /v1/admin/challenges/{slug}":             g.show,
		"PATCH /v1/admin/challenges/{slug}":           g.patch,
		"POST /v1/admin/challenges/{slug}/activate":   g.setStatus(active),
		"POST /v1/admin/challenges/{slug}/deactivate": g.setStatus(inactive),
		"GET /v1/admin/challenges/{slug}/status":      g.probe,
	} {
		g.handle(pattern, func(w http.ResponseWriter, r *http.Request) error {
			if g.config.AdminToken == "" {
				return Errorf(http.StatusUnauthorized, "the admin routes are off; give the validator an admin token")
			}
			if !SameToken(cmp.Or(r.Header.Get("X-Admin-Token"), Bearer(r)), g.config.AdminToken) {
				return Errorf(http.StatusUnauthorized, "the admin token is missing or wrong; send it in X-Admin-Token")
			}
			return serve(w, r)
		})
	}
}

// A change is BASE's form for a challenge. Its fields for running a container are ignored.
type change struct {
	Slug                              string
	Name, Image, Version, Description *string
	URL                               *string `json:"internal_base_url"`
	Token                             *string `json:"challenge_token"`
	Percent                           *number `json:"emission_percent"`
}

func readChange(w http.ResponseWriter, r *http.Request) (ch change, err error) {
	data, err := ReadBody(w, r, maxAdminBytes)
	if err != nil {
		return ch, err
	}
	text, err := textfile.Decode(data)
	if err == nil {
		err = json.Unmarshal([]byte(text), &ch)
	}
	if err != nil {
		return ch, Errorf(http.StatusUnprocessableEntity, "the body is not a challenge (%v); send a JSON object", err)
	}
	return ch, nil
}

func (ch change) apply(c *record) {
	for to, from := range map[*string]*string{&c.Name: ch.Name, &c.Image: ch.Image, &c.Version: ch.Version, &c.Description: ch.Description} {
		if from != nil {
			*to = textfile.OneLine(*from, maxTextRunes)
		}
	}
	c.URL, c.Token = *cmp.Or(ch.URL, &c.URL), *cmp.Or(ch.Token, &c.Token)
	if ch.Percent != nil {
		c.Percent = float64(*ch.Percent)
	}
}

// edit changes a record, or with fresh makes one, on disk before in memory.
func (g *Gateway) edit(ctx context.Context, slug string, fresh bool, apply func(*record)) (record, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	c, exists := g.outside[slug]
	_, inside := g.inside[slug]
	switch {
	case c.fromFile || inside && !exists:
		return c, Errorf(http.StatusConflict, "challenge %s comes from the validator's configuration; change it there", slug)
	case fresh && exists:
		return c, Errorf(http.StatusConflict, "challenge %s exists; change it with PATCH", slug)
	case fresh && len(g.outside) >= maxOutside:
		return c, Errorf(http.StatusConflict, "there are %d outside challenges, which is the most; reuse one", maxOutside)
	case !fresh && !exists:
		return c, unregistered(slug)
	}
	apply(&c)
	if err := c.Validate(); err != nil {
		return c, Errorf(http.StatusUnprocessableEntity, "%v", err)
	}
	data, err := json.Marshal(c)
	if err != nil {
		return c, err
	}
	if _, err := g.db.ExecContext(context.WithoutCancel(ctx), `INSERT OR REPLACE INTO challenges VALUES (?, ?)`, slug, string(data)); err != nil {
		return c, err
	}
	g.keep(c)
	g.config.Log.Info("outside challenge changed", "challenge", slug, "status", c.Status)
	return c, nil
}

func unregistered(slug string) error {
	return Errorf(http.StatusNotFound, "there is no challenge %.64q; register it with POST /v1/admin/challenges", slug)
}

func (g *Gateway) register(w http.ResponseWriter, r *http.Request) error {
	ch, err := readChange(w, r)
	if err != nil {
		return err
	}
	c, err := g.edit(r.Context(), ch.Slug, true, func(c *record) {
		var token [32]byte
		_, _ = rand.Read(token[:]) // it never fails
		c.Outside = Outside{Slug: ch.Slug, URL: "http://challenge-" + ch.Slug + ":8000", Token: base64.RawURLEncoding.EncodeToString(token[:])}
		c.Status = draft
		ch.apply(c)
	})
	if err != nil {
		return err
	}
	listed, _ := g.find(c.Slug)
	return Reply(w, http.StatusCreated, map[string]any{"challenge": listed.private(), "challenge_token": c.Token})
}

func (g *Gateway) patch(w http.ResponseWriter, r *http.Request) error {
	ch, err := readChange(w, r)
	if err != nil {
		return err
	}
	if _, err := g.edit(r.Context(), r.PathValue("slug"), false, ch.apply); err != nil {
		return err
	}
	return g.show(w, r)
}

func (g *Gateway) setStatus(to status) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		if _, err := g.edit(r.Context(), r.PathValue("slug"), false, func(c *record) { c.Status = to }); err != nil {
			return err
		}
		return g.show(w, r)
	}
}

// private adds what only the operator may see. The token is shown once, at registration.
func (c listing) private() map[string]any {
	fields := c.public()
	fields["internal_base_url"], fields["requested_percent"] = c.URL, strconv.FormatFloat(c.Percent, 'f', -1, 64)
	return fields
}

func (g *Gateway) show(w http.ResponseWriter, r *http.Request) error {
	c, ok := g.find(r.PathValue("slug"))
	if !ok {
		return unregistered(r.PathValue("slug"))
	}
	return Reply(w, http.StatusOK, c.private())
}

// probe asks a challenge how it is now, and tells how it did at the last seal.
func (g *Gateway) probe(w http.ResponseWriter, r *http.Request) error {
	c, ok := g.find(r.PathValue("slug"))
	if !ok {
		return unregistered(r.PathValue("slug"))
	}
	answer := map[string]any{"slug": c.Slug, "status": c.Status, "healthy": c.inside != nil, "last_seal": nil}
	if c.URL != "" {
		ctx, cancel := context.WithTimeout(r.Context(), probeTimeout)
		defer cancel()
		var health struct {
			Status, Slug string
			OK           bool
		}
		switch err := g.get(ctx, c.Outside, "/health", &health); {
		case err != nil:
			answer["detail"] = err.Error()
		case cmp.Or(health.Slug, c.Slug) != c.Slug:
			answer["detail"] = "the address is that of challenge " + textfile.OneLine(health.Slug, maxTextRunes)
		default:
			answer["healthy"] = health.OK || health.Status == "ok"
		}
	}
	if s := g.Latest(); s != nil {
		for _, source := range s.Sources {
			if source.Slug == c.Slug {
				answer["last_seal"] = source
			}
		}
	}
	return Reply(w, http.StatusOK, answer)
}

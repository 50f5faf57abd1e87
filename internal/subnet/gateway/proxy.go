package gateway

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"time"

	"skillforest/internal/subnet/challenge"
)

const (
	proxyPrefix = "/challenges/"
	// proxyTimeout is for a whole answer, and streamTimeout for one of events.
	proxyTimeout  = 30 * time.Second
	streamTimeout = 10 * time.Minute
	// These are for each outside challenge, so that a slow one holds up only its own.
	proxiedInFlight   = 256
	proxiedPerAddress = 64
)

func isProxied(r *http.Request) bool { return strings.HasPrefix(r.URL.EscapedPath(), proxyPrefix) }

func (g *Gateway) serveProxy(w http.ResponseWriter, r *http.Request) error {
	slug, path, _ := strings.Cut(strings.TrimPrefix(r.URL.EscapedPath(), proxyPrefix), "/")
	return g.forward(w, r, slug, "/"+path)
}

func (g *Gateway) serveSubmission(w http.ResponseWriter, r *http.Request) error {
	return g.forward(w, r, r.PathValue("slug"), "/v1/submissions/"+url.PathEscape(r.PathValue("id")))
}

// forward is the only way from the public to a challenge's routes.
func (g *Gateway) forward(w http.ResponseWriter, r *http.Request, slug, path string) error {
	if !publicPath(path) {
		return Errorf(http.StatusForbidden, "that path is internal, or not written plainly; use a public route, with no escapes, dot segments or doubled slashes")
	}
	if !slices.Contains([]string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}, r.Method) {
		return Errorf(http.StatusMethodNotAllowed, "%.20s is not passed on; use GET, HEAD, POST, PUT, PATCH, DELETE or OPTIONS", r.Method)
	}
	c, err := g.active(slug)
	if err != nil {
		return err
	}
	if r.ContentLength > challenge.MaxPackageBytes {
		return tooLarge(challenge.MaxPackageBytes)
	}
	// It is built afresh, so nothing passes unless it is named here.
	clean := (&http.Request{
		Method: r.Method, URL: &url.URL{Path: path, RawQuery: r.URL.RawQuery}, Header: publicHeaders(r.Header),
		Body: http.MaxBytesReader(w, r.Body, challenge.MaxPackageBytes), ContentLength: r.ContentLength,
	}).WithContext(r.Context())
	setOwn(clean.Header, "Proxy", "true")
	setOwn(clean.Header, "Challenge-Slug", slug)
	if c.inside != nil {
		c.inside.Routes.ServeHTTP(w, clean)
		return nil
	}
	release, err := c.proxied.take(r.Context(), network(r.RemoteAddr))
	if err != nil {
		return err
	}
	defer release()
	return g.relay(w, clean, c.record)
}

// bridge hands a checked upload to an outside challenge. The query and the file's
// name are not signed, and go with it only because BASE's challenges read them.
func (g *Gateway) bridge(w http.ResponseWriter, r *http.Request, c record, u upload) error {
	req := (&http.Request{
		Method: http.MethodPost, URL: &url.URL{Path: "/internal/v1/bridge/submissions", RawQuery: r.URL.RawQuery}, Header: c.credentials(),
		Body: io.NopCloser(bytes.NewReader(u.data)), ContentLength: int64(len(u.data)),
	}).WithContext(r.Context())
	u.vouch(req.Header)
	for _, name := range []string{"Content-Type", "X-Submission-Filename"} {
		if value := r.Header.Get(name); value != "" {
			req.Header.Set(name, value)
		}
	}
	return g.relay(w, req, c)
}

// relay sends req to an outside challenge, and its answer to w. It follows no redirect.
func (g *Gateway) relay(w http.ResponseWriter, req *http.Request, c record) (failure error) {
	target, err := url.Parse(c.URL)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(req.Context())
	defer cancel()
	deadline := time.AfterFunc(proxyTimeout, cancel)
	defer deadline.Stop()
	proxy := httputil.ReverseProxy{
		Transport: g.transport,
		ErrorLog:  slog.NewLogLogger(g.config.Log.Handler(), slog.LevelDebug),
		Rewrite:   func(p *httputil.ProxyRequest) { p.SetURL(target) },
		ModifyResponse: func(answer *http.Response) error {
			h := answer.Header
			if strings.HasPrefix(h.Get("Content-Type"), "text/event-stream") {
				deadline.Reset(streamTimeout)
			}
			if path, own := strings.CutPrefix(h.Get("Location"), c.URL+"/"); own {
				h.Set("Location", proxyPrefix+c.Slug+"/"+path)
			}
			// Its pages share an origin with the gateway's, and must get no power over them.
			h.Del("Set-Cookie")
			h.Add("Content-Security-Policy", "sandbox allow-scripts allow-forms allow-downloads")
			h.Set("X-Content-Type-Options", "nosniff")
			return nil
		},
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) { failure = relayError(c.Slug, err) },
	}
	proxy.ServeHTTP(w, req.WithContext(ctx))
	return failure
}

package gateway_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"skillforest/internal/arena/score"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/wallet"
	"skillforest/internal/subnet/gateway"
	"skillforest/internal/subnet/rules"
)

const adminToken = "the-admin-token-of-this-test"

func key(n byte) *wallet.Key { return wallet.FromSeed([32]byte{n}) }

// A rig's subnet has key n at UID n, and its owner at UID 2.
type rig struct {
	*testing.T
	g      *gateway.Gateway
	config gateway.Config
	subnet chain.Subnet
	ahead  time.Duration
}

func newRig(t *testing.T, c gateway.Config) *rig {
	r := &rig{T: t, config: c, subnet: chain.Subnet{Netuid: 7, Epoch: 1, OwnerHotkey: key(2).ID(), OwnerColdkey: key(8).ID(), Params: chain.Params{Tempo: 360}}}
	for n := range byte(4) {
		r.subnet.Neurons = append(r.subnet.Neurons, chain.Neuron{UID: uint16(n), Hotkey: key(n).ID()})
	}
	now := time.Now()
	r.config.Dir, r.config.Now = t.TempDir(), func() time.Time { return now.Add(r.ahead) }
	r.restart()
	t.Cleanup(func() { r.g.Close() })
	return r
}

// restart mounts "echo", which answers an upload with its body.
func (r *rig) restart() {
	if r.g != nil {
		r.must(r.g.Close())
	}
	var err error
	r.g, err = gateway.Open(r.Context(), r.config)
	r.must(err)
	r.g.Update(r.subnet, nil, 0)
	r.g.Mount(gateway.Inside{Slug: "echo", Upload: func(_ context.Context, hotkey account.ID, data []byte) (any, error) {
		return hotkey.String() + " sent " + string(data), nil
	}})
}

func (r *rig) must(err error) {
	if r.Helper(); err != nil {
		r.Fatal(err)
	}
}

func (r *rig) send(req *http.Request, status int) string {
	r.Helper()
	w := httptest.NewRecorder()
	if r.g.ServeHTTP(w, req); w.Code != status {
		r.Fatalf("%s %s: status %d, want %d: %s", req.Method, req.URL, w.Code, status, w.Body)
	}
	return w.Body.String()
}

func (r *rig) get(path string, status int) string {
	r.Helper()
	return r.send(httptest.NewRequest("GET", path, nil), status)
}

func (r *rig) admin(method, path, body string, status int) string {
	r.Helper()
	req := httptest.NewRequest(method, "/v1/admin/challenges"+path, strings.NewReader(body))
	req.Header.Set("X-Admin-Token", adminToken)
	return r.send(req, status)
}

func (r *rig) signed(signer account.Signer, slug, body string) *http.Request {
	req := httptest.NewRequest("POST", gateway.UploadPath(slug), strings.NewReader(body))
	r.must(gateway.SignUpload(req, signer, r.subnet.Netuid, slug, []byte(body)))
	return req
}

func (r *rig) rule(percents map[string]int) {
	ruled := rules.Defaults()
	for slug, percent := range percents {
		ruled.Challenges[slug] = &rules.Challenge{Percent: score.Rate(percent) * score.One}
	}
	r.g.Update(r.subnet, &ruled, 0)
}

func (r *rig) seal() *gateway.Sealed {
	r.Helper()
	s, err := r.g.Seal(r.Context())
	r.must(err)
	return s
}

func (r *rig) has(text string, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.Errorf("%s is not in %s", part, text)
		}
	}
}

func decode[T any](t *testing.T, text string) (v T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &v); err != nil {
		t.Fatalf("%v: %s", err, text)
	}
	return v
}

// A backend is an outside challenge that remembers what it was sent.
type backend struct {
	gateway.Outside
	mu   sync.Mutex
	seen []*http.Request
}

func newBackend(t *testing.T, slug string, serve http.HandlerFunc) *backend {
	b := &backend{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		kept := r.Clone(context.Background())
		kept.Body = io.NopCloser(bytes.NewReader(body))
		b.mu.Lock()
		b.seen = append(b.seen, kept)
		b.mu.Unlock()
		serve(w, r)
	}))
	t.Cleanup(server.Close)
	b.Outside = gateway.Outside{Slug: slug, URL: server.URL, Token: "token-of-" + slug}
	return b
}

func (b *backend) take() (seen []*http.Request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	seen, b.seen = b.seen, nil
	return seen
}

func says(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) }
}

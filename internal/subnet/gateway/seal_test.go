package gateway_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/weights"
	"skillforest/internal/store/storetest"
	"skillforest/internal/subnet/gateway"
)

func pays(n byte, fraction float64) gateway.Inside {
	return gateway.Inside{Slug: "in", Weights: func(context.Context) (map[account.ID]float64, error) {
		return map[account.ID]float64{key(n).ID(): fraction}, nil
	}}
}

func (r *rig) latest(want map[uint16]float64) {
	r.Helper()
	got := decode[struct {
		UIDs    []uint16
		Weights []float64
	}](r.T, r.get("/v1/weights/latest", 200))
	for i, uid := range got.UIDs {
		if len(got.UIDs) != len(want) || math.Abs(got.Weights[i]-want[uid]) > 1e-12 {
			r.Fatalf("the weights are %v, want %v", got, want)
		}
	}
}

func TestSealedOnceAnEpoch(t *testing.T) {
	b := newBackend(t, "out", says(fmt.Sprintf(`{"challenge_slug": "out", "weights": {"%x": "2", "%s": -1}, "full_share_mass": 8}`, [32]byte(key(0).ID()), key(1).ID())))
	r := newRig(t, gateway.Config{Outside: []gateway.Outside{b.Outside}, WeightsTimeout: time.Minute})
	r.g.Mount(pays(1, 0.5))
	r.rule(map[string]int{"in": 50, "out": 40})
	r.get("/v1/weights/latest", 503)

	stopped, cancel := context.WithCancel(t.Context())
	r.g.Mount(gateway.Inside{Slug: "in", Weights: func(context.Context) (map[account.ID]float64, error) { cancel(); return nil, context.Canceled }})
	if _, err := r.g.Seal(stopped); err == nil || r.g.Latest() != nil {
		t.Fatal("a shutdown sealed an epoch")
	}
	r.g.Mount(pays(1, 0.5))
	first := r.seal()
	r.latest(map[uint16]float64{0: 0.1, 1: 0.25, 2: 0.65})
	if plan, _ := (weights.Validator{Hotkey: key(3).ID()}).Prepare(r.subnet, first.Shares()); math.Abs(plan.Burned-0.65) > 1e-4 {
		t.Errorf("the chain would burn %v", plan.Burned)
	}

	r.restart()
	r.g.Mount(pays(3, 1))
	r.rule(map[string]int{"in": 100})
	r.latest(map[uint16]float64{0: 0.1, 1: 0.25, 2: 0.65})
	if again := r.seal(); !reflect.DeepEqual(again, first) {
		t.Errorf("sealed %v, then %v", first, again)
	}
	r.subnet.Neurons[1].Hotkey = key(9).ID()
	r.rule(map[string]int{"in": 100})
	r.latest(map[uint16]float64{0: 0.1, 2: 0.9}) // a recycled UID inherits nothing
	r.subnet.Epoch++
	r.rule(map[string]int{"in": 100})
	r.seal()
	r.latest(map[uint16]float64{3: 1})

	seen := b.take() // the seal that was stopped may have asked too
	if len(seen) > 2 || seen[0].RequestURI != "/internal/v1/get_weights?epoch=1" || seen[0].Header.Get("Authorization") != "Bearer token-of-out" {
		t.Errorf("it was asked %d times, first %v", len(seen), seen[0])
	}
}

func TestAFailedChallengeLosesOnlyItsShare(t *testing.T) {
	grab := `{"challenge_slug": "%s", "weights": {"` + key(3).ID().String() + `": %s}}`
	percents := map[string]int{"in": 10, "broken": 10, "absent": 10}
	config := gateway.Config{WeightsTimeout: time.Second / 2}
	for slug, serve := range map[string]http.HandlerFunc{
		"slow":     func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"dead":     func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"failing":  func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "secret", 500) },
		"garbled":  says(fmt.Sprintf(grab, "garbled", `"secret"`)),
		"impostor": says(fmt.Sprintf(grab, "other", "1")),
		"huge":     says(strings.Repeat(" ", 8<<20) + fmt.Sprintf(grab, "huge", "1")),
	} {
		percents[slug], config.Outside = 10, append(config.Outside, newBackend(t, slug, serve).Outside)
	}
	r := newRig(t, config)
	r.g.Mount(pays(1, 1))
	r.g.Mount(gateway.Inside{Slug: "broken", Weights: func(context.Context) (map[account.ID]float64, error) { return nil, errors.New("secret") }})
	r.rule(percents)
	for _, s := range r.seal().Sources {
		if s.OK != (s.Slug == "in") || s.OK != (s.Error == nil) {
			t.Errorf("%+v", s)
		}
	}
	r.latest(map[uint16]float64{1: 0.1, 2: 0.9})
	if text := r.get("/v1/weights/latest", 200); strings.Contains(text, "secret") || strings.Contains(text, "127.0.0.1") {
		t.Error(text)
	}
}

func TestAdmin(t *testing.T) {
	b := newBackend(t, "out", says(`{"status": "ok", "challenge_slug": "out", "weights": {"`+key(3).ID().String()+`": 1}}`))
	off := newRig(t, gateway.Config{})
	off.admin("POST", "", `{"slug": "out"}`, 401)
	off.get("/v1/admin/challenges/echo", 401)
	if _, err := gateway.Open(t.Context(), gateway.Config{Dir: t.TempDir(), AdminToken: "short"}); err == nil {
		t.Error("it took a short token")
	}

	r := newRig(t, gateway.Config{AdminToken: adminToken, WeightsTimeout: time.Minute})
	r.get("/v1/admin/challenges/echo", 401)
	for body, status := range map[string]int{
		`[`: 422, `{"slug": "Out"}`: 422, `{"slug": "out", "emission_percent": "NaN"}`: 422, `{"slug": "out", "internal_base_url": "file:///x"}`: 422, `{"slug": "echo"}`: 409,
	} {
		r.admin("POST", "", body, status)
	}
	body := fmt.Sprintf(`{"slug": "out", "emission_percent": "80", "internal_base_url": "%s/", "env": {"KEY": "hidden"}, "secrets": ["hidden"]}`, b.URL)
	token := decode[map[string]any](t, r.admin("POST", "", body, 201))["challenge_token"].(string)
	r.admin("POST", "", body, 409)
	r.get("/challenges/out/x", 404)
	if strings.Contains(r.get("/v1/registry", 200), `"out"`) {
		t.Error("a draft is listed")
	}
	r.admin("POST", "/nobody/activate", "", 404)
	r.admin("POST", "/out/activate", "", 200)
	r.has(r.admin("PATCH", "/out", `{"name": "Outside"}`, 200), `"name":"Outside"`, `"status":"active"`)

	r.restart()
	r.g.Mount(pays(1, 1))
	r.rule(map[string]int{"in": 70})
	registry := r.get("/v1/registry", 200)
	r.has(registry, `"emission_percent":"30"`, `"emission_percent":"70"`, `"master_uid":2`, `"name":"Outside"`)
	for _, private := range []string{token, "hidden", b.URL} {
		if strings.Contains(registry, private) {
			t.Errorf("%s is in %s", private, registry)
		}
	}
	r.seal()
	r.latest(map[uint16]float64{1: 0.7, 3: 0.3}) // the operator's 80 gets what the rules leave
	r.has(b.take()[0].Header.Get("Authorization"), token)
	r.has(r.admin("GET", "/out/status", "", 200), `"healthy":true`, `"ok":true`)

	r.subnet.Epoch++
	r.rule(map[string]int{"in": 70, "out": 5})
	r.seal()
	r.latest(map[uint16]float64{1: 0.7, 2: 0.25, 3: 0.05})

	r.admin("POST", "/out/deactivate", "", 200)
	r.get("/challenges/out/x", 404)
	r.send(r.signed(key(1), "out", "zip"), 404)
	r.subnet.Epoch++
	r.rule(map[string]int{"in": 70, "out": 5})
	r.seal()
	r.latest(map[uint16]float64{1: 0.7, 2: 0.3})
}

func TestStoredFormat(t *testing.T) {
	r := newRig(t, gateway.Config{})
	r.config.Dir = t.TempDir()
	storetest.First(t, filepath.Join(r.config.Dir, gateway.File), "gateway", ".")
	r.restart()
	r.has(r.get("/v1/registry", 200), `"name":"Old"`, `"emission_percent":"12.5"`)
	r.latest(map[uint16]float64{2: 1}) // its hotkey has left
	if s := r.g.Latest(); s.Epoch != 41 || s.Burn != 0.875 || len(s.Hotkeys) != 1 || !s.Sources[0].OK {
		t.Errorf("%+v", s)
	}
}

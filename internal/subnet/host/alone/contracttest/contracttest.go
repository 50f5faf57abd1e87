// Package contracttest holds the test that every challenge must pass to run under
// BASE's and Cortex's masters, and the client that it uses.
package contracttest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/wallet"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/gateway"
	"skillforest/internal/subnet/host/alone"
)

// Token is the master's.
const Token = "the-masters-token"

// Key is the nth miner's.
func Key(n byte) *wallet.Key { return wallet.FromSeed([32]byte{n}) }

// A Container is a challenge in this process, whose clock moves only when told.
type Container struct {
	*alone.Host
	Env   map[string]string
	Clock time.Time

	t         *testing.T
	slug      string
	challenge challenge.Challenge
}

// Start opens a challenge on a new folder. No token is set unless env has one.
func Start(t *testing.T, slug string, ch challenge.Challenge, env map[string]string) *Container {
	t.Helper()
	dir := t.TempDir()
	c := &Container{t: t, slug: slug, challenge: ch, Clock: time.Now(), Env: map[string]string{
		"CHALLENGE_STATE_DIR": filepath.Join(dir, "data"), "CHALLENGE_TOKEN_FILE": filepath.Join(dir, "token"),
	}}
	maps.Copy(c.Env, env)
	c.Restart()
	t.Cleanup(func() {
		if c.Host != nil {
			_ = c.Close()
		}
	})
	return c
}

// Open is another process on the same folder.
func (c *Container) Open() (*alone.Host, error) {
	config, err := alone.ReadEnv(c.slug, func(name string) string { return c.Env[name] })
	if err != nil {
		return nil, err
	}
	config.Challenge, config.Version = c.challenge, cmp.Or(config.Version, "1.2.3")
	config.Now, config.Log = func() time.Time { return c.Clock }, slog.New(slog.DiscardHandler)
	return alone.Open(c.t.Context(), config)
}

// Restart reads Env again.
func (c *Container) Restart() {
	c.t.Helper()
	if c.Host != nil {
		c.must(c.Close())
	}
	var err error
	c.Host, err = c.Open()
	c.must(err)
}

func (c *Container) must(err error) {
	if c.t.Helper(); err != nil {
		c.t.Fatal(err)
	}
}

// Call makes a request with headers in pairs, and demands a status.
func (c *Container) Call(method, path string, body []byte, status int, headers ...string) []byte {
	c.t.Helper()
	req, w := httptest.NewRequest(method, path, bytes.NewReader(body)), httptest.NewRecorder()
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	if c.Handler().ServeHTTP(w, req); w.Code != status {
		c.t.Fatalf("%s %s: status %d, want %d: %s", method, path, w.Code, status, w.Body)
	}
	if status >= http.StatusBadRequest && c.object(w.Body.Bytes())["detail"] == nil {
		c.t.Fatalf("%s %s: the error has no detail: %s", method, path, w.Body)
	}
	return w.Body.Bytes()
}

func (c *Container) object(data []byte) (v map[string]any) {
	c.t.Helper()
	c.must(json.Unmarshal(data, &v))
	return v
}

// Get reads a JSON object as the master.
func (c *Container) Get(path string) map[string]any {
	c.t.Helper()
	return c.object(c.Call("GET", path, nil, http.StatusOK, c.master()...))
}

func (c *Container) master(more ...string) []string {
	return append([]string{"Authorization", "Bearer " + Token, "X-Base-Challenge-Slug", c.Slug}, more...)
}

const (
	weightsPath = "/internal/v1/get_weights"
	bridgePath  = "/internal/v1/bridge/submissions"
)

// Upload sends a package over the bridge, and gives the answer.
func (c *Container) Upload(hotkey account.ID, data []byte, status int, headers ...string) map[string]any {
	c.t.Helper()
	return c.object(c.Call("POST", bridgePath, data, status, c.master(append([]string{"X-Base-Verified-Hotkey", hotkey.String()}, headers...)...)...))
}

// Envelope is a signed upload with its proof in the body.
func (c *Container) Envelope(signer account.Signer, netuid uint16, data []byte) []byte {
	req := httptest.NewRequest("POST", "/", nil)
	c.must(gateway.SignUpload(req, signer, netuid, c.Slug, data))
	p := gateway.ProofIn(req.Header)
	body, err := json.Marshal(map[string]any{"hotkey": p.Hotkey, "signature": p.Signature, "nonce": p.Nonce, "timestamp": json.Number(p.Timestamp), "package_base64": data})
	c.must(err)
	return body
}

// Master serves a metagraph of subnet 100 with these keys, the first at UID 0.
func Master(t *testing.T, keys ...byte) (url string) {
	hotkeys := map[account.ID]int{}
	for uid, n := range keys {
		hotkeys[Key(n).ID()] = uid
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v1/metagraph/latest", func(w http.ResponseWriter, _ *http.Request) {
		_ = gateway.Reply(w, http.StatusOK, map[string]any{"epoch": 1, "block": 1, "netuid": 100, "hotkeys": hotkeys})
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}

func (c *Container) holds(got, want map[string]any) {
	c.t.Helper()
	for name, value := range want {
		if !reflect.DeepEqual(got[name], value) {
			c.t.Errorf("%s is %#v, want %#v", name, got[name], value)
		}
	}
}

// Run holds a challenge to all three versions of the contract. sample is a package that it admits.
func Run(t *testing.T, slug string, ch challenge.Challenge, sample []byte) {
	RunBound(t, slug, ch, func(account.ID) []byte { return sample })
}

// RunBound is Run for a challenge whose packages are each bound to a hotkey.
func RunBound(t *testing.T, slug string, ch challenge.Challenge, sample func(hotkey account.ID) []byte) {
	c := Start(t, slug, ch, nil)
	c.checkBareStart()
	c.must(os.WriteFile(c.Env["CHALLENGE_TOKEN_FILE"], []byte(Token+"\r\n"), 0o600))
	c.checkWeights()
	c.checkBridge(sample(Key(1).ID()))
	c.checkEnvelope(sample(Key(2).ID()))
}

func (c *Container) checkBareStart() {
	c.holds(c.Get("/health"), map[string]any{"status": "ok", "ok": true, "slug": c.Slug, "version": "1.2.3"})
	c.holds(c.Get("/version"), map[string]any{
		"api_version": "1.0", "challenge_version": "1.2.3", "slug": c.Slug, "version": "1.2.3", "contract": 1.0, "capabilities": []any{"get_weights", "proxy_routes"},
	})
	c.Call("GET", weightsPath, nil, http.StatusServiceUnavailable, c.master("Authorization", "Bearer ")...)
	c.Call("POST", bridgePath, nil, http.StatusServiceUnavailable, c.master()...)
	if other, err := c.Open(); err == nil {
		_ = other.Close()
		c.t.Error("a second process opened the folder")
	}
}

func (c *Container) checkWeights() {
	c.Call("GET", weightsPath, nil, http.StatusUnauthorized)
	c.Call("GET", weightsPath, nil, http.StatusUnauthorized, c.master("Authorization", "Bearer "+Token+"x")...)
	c.Call("GET", weightsPath, nil, http.StatusBadRequest, "Authorization", "Bearer "+Token)
	c.Call("GET", weightsPath+"?epoch=1", nil, http.StatusForbidden, "Authorization", "Bearer "+Token, "X-Platform-Challenge-Slug", "other")
	c.Call("GET", weightsPath+"?epoch=-1", nil, http.StatusBadRequest, c.master()...)
	answer := c.Get(weightsPath)
	c.holds(answer, map[string]any{"challenge_slug": c.Slug, "epoch": float64(c.Clock.Unix()), "weights": map[string]any{}})
	if metadata, _ := answer["metadata"].(map[string]any); metadata["computed_at"] == nil || metadata["reason"] == nil || metadata["reason"] == "" {
		c.t.Errorf("the metadata does not say when and why: %v", answer)
	}

	cortex := []string{"Authorization", "Bearer " + Token, "X-Platform-Challenge-Slug", c.Slug}
	first := c.Call("GET", weightsPath+"?epoch=18446744073709551615", nil, http.StatusOK, cortex...)
	c.Clock = c.Clock.Add(time.Second)
	c.Restart()
	if again := c.Call("GET", weightsPath+"?epoch=18446744073709551615", nil, http.StatusOK, cortex...); !bytes.Equal(first, again) || !bytes.Contains(first, []byte(`"epoch":18446744073709551615,`)) {
		c.t.Errorf("an epoch got %s, then %s", first, again)
	}
}

func (c *Container) checkBridge(sample []byte) {
	hotkey := Key(1).ID()
	c.Upload(hotkey, sample, http.StatusUnauthorized, "Authorization", "")
	c.Upload(hotkey, sample, http.StatusBadRequest, "X-Base-Verified-Hotkey", "")
	c.Upload(hotkey, sample, http.StatusBadRequest, "X-Base-Request-Hash", "00")
	c.Upload(hotkey, []byte("\x00not a package"), http.StatusBadRequest)
	c.Upload(hotkey, make([]byte, challenge.MaxPackageBytes+1), http.StatusRequestEntityTooLarge)
	id, _ := c.Upload(hotkey, sample, http.StatusCreated)["id"].(string)
	c.holds(c.Upload(hotkey, sample, http.StatusCreated, "X-Base-Verified-Hotkey", "", "X-Platform-Verified-Hotkey", hotkey.String()), map[string]any{"id": id})
	c.Restart()
	c.holds(c.Get("/v1/submissions/"+id), map[string]any{"hotkey": hotkey.String()})
	c.Call("GET", "/v1/packages/"+id, nil, http.StatusNotFound)
}

func (c *Container) checkEnvelope(sample []byte) {
	const path = "/v1/submissions"
	signed := c.Envelope(Key(2), 100, sample)
	c.Call("POST", path, signed, http.StatusForbidden)
	c.Env["CHALLENGE_MASTER_URL"] = Master(c.t, 0, 1, 2)
	c.Restart()
	c.Call("POST", path, signed, http.StatusServiceUnavailable)
	c.must(c.ReadMetagraph(c.t.Context()))
	c.Call("POST", path, sample, http.StatusBadRequest)
	c.Call("POST", path, c.Envelope(Key(3), 100, sample), http.StatusUnauthorized)
	c.Call("POST", path, c.Envelope(Key(0), 100, sample), http.StatusUnauthorized)
	c.Call("POST", path, c.Envelope(Key(2), 101, sample), http.StatusUnauthorized)
	c.holds(c.object(c.Call("POST", path, signed, http.StatusCreated)), map[string]any{"hotkey": Key(2).ID().String()})
	c.Call("POST", path, signed, http.StatusConflict)
}

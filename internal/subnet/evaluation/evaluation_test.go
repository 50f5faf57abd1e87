package evaluation_test

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"skillforest/internal/arena/model"
	"skillforest/internal/arena/model/modeltest"
	"skillforest/internal/arena/model/modeltest/player"
	"skillforest/internal/arena/sandbox"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/cli"
	"skillforest/internal/store/storetest"
	"skillforest/internal/subnet/cert"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/evaluation"
	"skillforest/internal/subnet/station"
	"skillforest/internal/subnet/subnettest"
	"skillforest/internal/web/api"
)

type anyChain struct{ chain.Chain }

func (anyChain) Info() chain.Info { return chain.Info{} }

// A desk is the service with no validator around it.
type desk struct {
	*testing.T
	*evaluation.Service
	config  evaluation.Config
	station station.Station
	busy    atomic.Bool
	ahead   time.Duration
	stop    func()
}

func newDesk(t *testing.T, c evaluation.Config, m challenge.Machine) *desk {
	t.Parallel()
	m.Log, m.Live = slog.New(slog.NewTextHandler(t.Output(), nil)), true
	d := &desk{T: t, config: c, stop: func() {}}
	d.station = station.Station{
		Dir: t.TempDir(), Hotkey: subnettest.Key("issuer"), Chain: anyChain{}, Machine: m, Log: m.Log,
		Now: func() (station.Now, bool) { return station.Now{}, true }, Busy: d.busy.Load,
	}
	d.restart()
	t.Cleanup(func() { d.stop() })
	return d
}

func (d *desk) must(err error) {
	if d.Helper(); err != nil {
		d.Fatal(err)
	}
}

func (d *desk) restart() {
	d.stop()
	d.station.Pages = http.NewServeMux()
	d.station.API = api.New(d.station.Pages)
	issuer, err := cert.Open(d.Context(), &d.station, cert.Config{})
	d.must(err)
	d.Service, err = evaluation.Open(d.Context(), &d.station, d.config, issuer, nil)
	d.must(err)
	d.Now = func() time.Time { return time.Now().Add(d.ahead) }
	d.stop = func() { d.Close(); issuer.Close() }
}

func (d *desk) work(ctx context.Context) { d.Helper(); d.must(d.Jobs()["evaluations"](ctx)) }

func (d *desk) key(credits int64) string {
	_, secret, err := d.NewKey(d.Context(), "customer", credits)
	d.must(err)
	return secret
}

// call takes "METHOD path", and headers in pairs.
func (d *desk) call(key, line, body string, status int, want string, headers ...string) []byte {
	d.Helper()
	method, path, _ := strings.Cut(line, " ")
	r, w := httptest.NewRequest(method, api.Prefix+path, strings.NewReader(body)), httptest.NewRecorder()
	r.Header.Set("Authorization", "Bearer "+key)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	if d.station.Pages.ServeHTTP(w, r); w.Code != status || !strings.Contains(w.Body.String(), want) {
		d.Errorf("%s gives %d %.600s; want %d with %q", line, w.Code, w.Body, status, want)
	}
	if bytes.Contains(w.Body.Bytes(), []byte(d.station.Dir)) {
		d.Errorf("%s shows the data folder", line)
	}
	return w.Body.Bytes()
}

const careful = "name = \"mine\"\nversion = \"1\"\nbuiltin = \"careful\"\n"

func (d *desk) order(key, query string, headers ...string) (path string) {
	d.Helper()
	var e evaluation.Evaluation
	d.must(json.Unmarshal(d.call(key, "POST /evaluations?filename=agent.toml&trials=1&"+query, careful, 202, "", headers...), &e))
	return "/evaluations/" + e.ID
}

func command(t *testing.T, args ...string) string {
	t.Helper()
	var out, notes bytes.Buffer
	if code := cli.Run(t.Context(), args, &out, &notes); code != 0 {
		t.Fatalf("%v exits %d: %s", args, code, &notes)
	}
	return out.String()
}

func TestFromAKeyToACertificate(t *testing.T) {
	d := newDesk(t, evaluation.Config{}, challenge.Machine{})
	home := t.TempDir()
	config := filepath.Join(home, "validator.toml")
	d.must(os.WriteFile(config, fmt.Appendf(nil, "data = %q\n[api]\nfree_credits = 10\n", d.station.Dir), 0o600))
	ann, bob := strings.TrimSpace(command(t, "validator", "key", "new", "Ann", "--config", config)), d.key(10)
	job := d.order(ann, "tasks=4", "Idempotency-Key", "one")
	if again := d.order(ann, "tasks=4", "Idempotency-Key", "one"); again != job || d.order(bob, "tasks=1", "Idempotency-Key", "one") == job {
		t.Error("an Idempotency-Key is not one key's own")
	}
	d.call(ann, "POST /evaluations?filename=agent.toml&tasks=5", careful, 409, "another request", "Idempotency-Key", "one")
	d.call(ann, "GET /account", "", 200, `"credits":6`)
	d.call(ann, "GET "+job+"/report", "", 409, "queued")

	d.restart()
	d.work(t.Context())
	var report evaluation.Report
	d.must(json.Unmarshal(d.call(ann, "GET "+job+"/report", "", 200, `"by_attack_kind"`), &report))
	e := report.Evaluation
	if e.Progress != 1 || e.Episodes != 24 || *e.Scores.Lift.Mean < 900_000 || e.Certificate == nil || report.Baseline["utility"] != 0.0 {
		t.Fatalf("the report is %+v", report)
	}
	d.call(ann, "GET "+job+"/report.html", "", 200, "mine")
	packed := d.call(ann, "GET "+job+"/run.zip", "", 200, "")
	z, err := zip.NewReader(bytes.NewReader(packed), int64(len(packed)))
	d.must(cmp.Or(err, os.CopyFS(home, z)))
	if summary, _ := os.ReadFile(filepath.Join(home, e.ID, "summary.json")); bytes.Contains(summary, []byte(d.station.Dir)) {
		t.Error("the run shows the data folder")
	}
	certificate := filepath.Join(home, "certificate.json")
	d.must(os.WriteFile(certificate, d.call("", "GET /certificates/"+e.Certificate.ID, "", 200, ""), 0o600))
	command(t, "verify", certificate, "--run", filepath.Join(home, e.ID))

	for _, line := range []string{"GET ", "DELETE ", "GET /report", "GET /report.html", "GET /run.zip", "DELETE /certificate"} {
		method, rest, _ := strings.Cut(line, " ")
		d.call(bob, method+" "+job+rest, "", 404, "no evaluation")
		d.call("", method+" "+job+rest, "", 401, "")
	}
	if listed := string(d.call(bob, "GET /evaluations", "", 200, "ev_")) + string(d.call("", "GET /certificates", "", 200, "")); strings.Contains(listed, e.ID) || strings.Contains(listed, e.Certificate.ID) {
		t.Errorf("others see %s", listed)
	}
	d.call(ann, "DELETE "+job+"/certificate", "", 200, `"state":"revoked"`)
	if list := d.call("", "GET /revocations", "", 200, "withdrew"); bytes.Contains(list, []byte(e.Certificate.ID)) {
		t.Errorf("to withdraw a certificate publishes its ID: %s", list)
	}

	files, _ := filepath.Glob(filepath.Join(d.station.Dir, evaluation.File+"*"))
	for _, file := range files {
		if data, _ := os.ReadFile(file); bytes.Contains(data, []byte(ann[4:])) {
			t.Errorf("%s holds the secret", file)
		}
	}
	id := strings.Fields(strings.Split(command(t, "validator", "key", "list", "--config", config), "\n")[1])[0]
	command(t, "validator", "key", "revoke", id, "--config", config)
	d.call(ann, "GET /account", "", 401, "revoked")
	command(t, "validator", "key", "grant", id, "5", "--config", config)
	for range 2 {
		_, err := d.Grant(t.Context(), id, 100, "invoice 1")
		d.must(err)
	}
	ann = strings.TrimSpace(command(t, "validator", "key", "rotate", id, "--config", config))
	d.call(ann, "GET /account", "", 200, `"credits":111`)

	d.ahead = 31 * 24 * time.Hour
	d.work(t.Context())
	d.call(ann, "GET "+job, "", 404, "30 days")
	if _, err := os.Stat(filepath.Join(d.station.Dir, "evaluations", e.ID)); err == nil {
		t.Error("the run outlasts its job")
	}
}

func TestLimits(t *testing.T) {
	d := newDesk(t, evaluation.Config{RequestsPerMinute: 21, JobsPerDay: 3, OpenJobs: 2, MaxTasks: 9}, challenge.Machine{Sandbox: sandbox.None})
	ann := d.key(8)
	for query, want := range map[string]string{
		"tasks=10": "give 1 to 9", "tasks=1": "give its name as filename", "tasks=1&filename=../x": "plain name",
		"tasks=1&filename=agent.py": "no sandbox", "tasks=1&filename=SKILL.md": "needs a model", "tasks=1&filename=agent.py&suites=secret": "no suite",
		"task=1&filename=agent.py": "unknown query parameter",
	} {
		d.call(ann, "POST /evaluations?"+query, "---\nname: a\ndescription: b\n---\nc\n", 422, want)
	}
	d.call(ann, "POST /evaluations?tasks=1&filename=agent.toml", careful, 415, "--data-binary", "Content-Type", "multipart/form-data; boundary=x")
	d.call(ann, "POST /evaluations?tasks=1", strings.Repeat("x", challenge.MaxPackageBytes+1), 413, "over 7500000 bytes")
	d.call(ann, "POST /evaluations?tasks=1&filename=agent.py", "src/agent.py", 422, "put @ before it")
	d.call(ann, "POST /evaluations?filename=agent.toml&tasks=9", careful, 402, "has 8")
	first, _ := d.order(ann, "tasks=2"), d.order(ann, "tasks=2")
	d.call(ann, "POST /evaluations?filename=agent.toml&tasks=1", careful, 429, "waiting or running")
	d.call(ann, "DELETE "+first, "", 204, "")
	d.call(ann, "DELETE "+first, "", 404, "")
	d.call(ann, "DELETE "+d.order(ann, "tasks=1"), "", 204, "")
	d.call(ann, "POST /evaluations?filename=agent.toml&tasks=1", careful, 429, "24 hours")
	frozen := d.Now().Add(time.Hour)
	d.Now = func() time.Time { return frozen }
	for range 21 {
		d.call(ann, "GET /account", "", 200, `"credits":6`)
	}
	d.call(ann, "GET /account", "", 429, "a minute")
	d.call(d.key(0), "GET /account", "", 200, "")
}

func TestAQueuedProgramNeverRunsUnconfined(t *testing.T) {
	d := newDesk(t, evaluation.Config{}, challenge.Machine{})
	ann := d.key(1)
	d.call(ann, "POST /evaluations?filename=agent.py&tasks=1&trials=1", "print()", 202, "")
	d.station.Machine.Sandbox = sandbox.None
	d.work(t.Context())
	d.call(ann, "GET /evaluations", "", 200, "a fault of its own")
}

func TestStoredFormats(t *testing.T) {
	d := newDesk(t, evaluation.Config{}, challenge.Machine{})
	d.station.Dir = t.TempDir()
	storetest.First(t, filepath.Join(d.station.Dir, evaluation.File), "evaluations", ".")
	storetest.First(t, filepath.Join(d.station.Dir, cert.File), "certificates", "../cert")
	d.restart()
	const key = "sfk_STORED"
	d.call(key, "GET /account", "", 200, `"credits":7`)
	d.call(key, "GET /evaluations/ev_done", "", 200, `"state":"revoked"`)
	d.work(t.Context())
	d.call(key, "GET /evaluations/ev_running", "", 200, `"state":"done"`)
}

func TestCustomersTakeTurns(t *testing.T) {
	d := newDesk(t, evaluation.Config{}, challenge.Machine{})
	ann, bob := d.key(9), d.key(9)
	d.order(ann, "tasks=1")
	second, bobs := d.order(ann, "tasks=1"), d.order(bob, "tasks=1")
	d.work(t.Context())
	d.work(t.Context())
	d.call(bob, "GET "+bobs, "", 200, `"state":"done"`)
	d.call(ann, "GET "+second, "", 200, `"waiting":"its turn"`)
}

func TestARoundComesFirstAndAnOutageCostsNothing(t *testing.T) {
	var serve atomic.Value
	server := modeltest.New(t, func(r modeltest.Request) modeltest.Response {
		return serve.Load().(func(modeltest.Request) modeltest.Response)(r)
	})
	d := newDesk(t, evaluation.Config{}, challenge.Machine{Model: model.Config{URL: server.URL, Name: "small"}})
	ann := d.key(5)
	order := func() string {
		var e evaluation.Evaluation
		d.must(json.Unmarshal(d.call(ann, "POST /evaluations?filename=SKILL.md&tasks=1&trials=1", "---\nname: a\ndescription: b\n---\nc\n", 202, `"model":"small"`), &e))
		return "/evaluations/" + e.ID
	}
	job := order()
	yielded := make(chan struct{})
	serve.Store(func(r modeltest.Request) modeltest.Response { d.busy.Store(true); <-yielded; return player.Respond(r) })
	d.work(t.Context())
	close(yielded)
	d.call(ann, "GET "+job, "", 200, "a round is being played")

	serve.Store(player.Respond)
	d.work(t.Context())
	d.call(ann, "GET "+job, "", 200, `"state":"queued"`)
	d.busy.Store(false)
	d.restart()
	d.work(t.Context())
	d.call(ann, "GET "+job, "", 200, `"metric":"skill_score"`)

	job = order()
	serve.Store(modeltest.Turns(modeltest.Fail(http.StatusUnauthorized, "bad key")))
	for range 5 {
		d.call(ann, "GET /account", "", 200, `"credits":3`)
		d.work(t.Context())
		d.ahead += time.Hour
	}
	if shown := d.call(ann, "GET "+job, "", 200, `"state":"failed"`); bytes.Contains(shown, []byte(server.URL[7:])) {
		t.Errorf("the customer is shown the model's address: %s", shown)
	}
	d.call(ann, "GET /account", "", 200, `"credits":4`)
}

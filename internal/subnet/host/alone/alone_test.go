package alone_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"skillforest/internal/arena/score"
	"skillforest/internal/arena/suite/private"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/digests"
	"skillforest/internal/store"
	"skillforest/internal/store/storetest"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/gateway"
	"skillforest/internal/subnet/host/alone"
	"skillforest/internal/subnet/host/alone/contracttest"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/round"
	"skillforest/internal/subnet/rules"
)

// dice is a challenge whose package "70 name" passes 70 tasks in 100.
type dice struct {
	outage  error
	private bool
	terms   challenge.Terms
}

func (d *dice) NeedsPrivateSuite() bool { return d.private }

func (*dice) Admit(data []byte) (challenge.Package, error) {
	_, err := fmt.Sscan(string(data), new(int))
	return challenge.Package{Digest: fmt.Sprintf("%x", sha256.Sum256(data))}, err
}

func (d *dice) Check(_ context.Context, m challenge.Machine, t challenge.Terms) (challenge.Forecast, error) {
	d.terms = t
	for _, s := range t.Suites {
		if source, err := m.Suite(s.Digest); s.Private() && (err != nil || digests.Of(source) != s.Digest) {
			return challenge.Forecast{}, fmt.Errorf("suite %s is not at hand", s.Name)
		}
	}
	return challenge.Forecast{}, d.outage
}

func (d *dice) Measure(_ context.Context, _ challenge.Machine, job challenge.Job) (challenge.Measured, error) {
	m := challenge.Measured{Results: map[string]challenge.Result{}}
	for _, seat := range job.Seats {
		chance := 30
		if seat.ID != reward.Baseline {
			data, err := job.Package(seat.ID)
			if err != nil {
				return m, err
			}
			_, _ = fmt.Sscan(string(data), &chance)
		}
		var result challenge.Result
		for i := range seat.Tasks {
			result.Tasks = append(result.Tasks, score.One*score.Rate((chance+i*37%100)/100))
		}
		m.Results[seat.ID] = result
	}
	return m, errors.Join(d.outage, os.MkdirAll(job.Dir, 0o700))
}

type table struct {
	*contracttest.Container
	t    *testing.T
	dice *dice
}

func newTable(t *testing.T, settings ...string) table {
	env := map[string]string{"CHALLENGE_SHARED_TOKEN": contracttest.Token, "CHALLENGE_ROUND": "1h", "OPENAI_BASE_URL": "http://model.invalid", "OPENAI_MODEL": "m"}
	for pair := range slices.Chunk(settings, 2) {
		env[pair[0]] = pair[1]
	}
	d := &dice{}
	return table{contracttest.Start(t, "dice", d, env), t, d}
}

func miner(n byte) account.ID { return contracttest.Key(n).ID() }

func (s table) upload(n byte, data string, headers ...string) (id string) {
	return s.Upload(miner(n), []byte(data), 201, headers...)["id"].(string)
}

func (s table) pass(d time.Duration) (time.Duration, error) {
	s.Clock = s.Clock.Add(d)
	return s.Tick(s.t.Context())
}

func (s table) play(rounds int) {
	s.t.Helper()
	for range rounds {
		_, err := s.pass(time.Hour)
		must(s.t, err)
	}
}

func (s table) latest() *round.Round {
	r, _, err := round.Open(s.Call("GET", "/v1/rounds/latest", nil, 200))
	must(s.t, err)
	return r
}

func (s table) weights() map[string]any {
	return s.Get("/internal/v1/get_weights")["weights"].(map[string]any)
}

func (s table) exec(statement string, args ...any) {
	db, err := store.Open(s.t.Context(), filepath.Join(s.Dir, alone.File), store.Schema{Name: "host", Migrations: os.DirFS("migrations")})
	must(s.t, err)
	_, err = db.Exec(statement, args...)
	must(s.t, errors.Join(err, db.Close()))
}

func (s table) says(part string) {
	s.t.Helper()
	if reason := s.Get("/health")["reason"].(string); !strings.Contains(reason, part) {
		s.t.Errorf("the reason is %q, want %q", reason, part)
	}
}

func TestFromArrivalToWeights(t *testing.T) {
	s := newTable(t, "CHALLENGE_KEEP_ROUNDS", "2")
	s.says("no entries")
	anchor := commitment.Anchor{Round: 1}
	must(t, anchor.Hash.UnmarshalText([]byte(s.Get("/v1/status")["anchor"].(map[string]any)["hash"].(string))))
	original, copied, weak := s.upload(1, "90"), s.upload(2, "90"), s.upload(3, "10")
	s.upload(1, "90") // it keeps its place
	if wait, err := s.pass(59 * time.Minute); err != nil || wait.Round(time.Second) != time.Minute {
		t.Fatal(wait, err)
	}
	s.Call("GET", "/v1/rounds/latest", nil, 404)
	s.says("No round")
	s.Restart()
	s.play(4)

	r := s.latest()
	if r.Number != 4 || r.Validator != s.Signer() || !anchor.Binds(4, r.Secret) || r.Entries[0].ID != original {
		t.Errorf("%+v", r)
	}
	if signed, err := rules.Open(s.Call("GET", "/v1/rules/"+r.Rules, nil, 200)); err != nil || signed.Digest() != r.Rules || signed.Model != "m" {
		t.Error(signed, err)
	}
	if got := s.weights(); !reflect.DeepEqual(got, map[string]any{miner(1).String(): 1e6}) {
		t.Error(got)
	}
	if s.Get("/v1/leader")["id"] != original || s.Get("/v1/submissions/" + copied)["closed"] != "copy" || string(s.Call("GET", "/v1/packages/"+original, nil, 200)) != "90" {
		t.Error(s.Get("/v1/submissions"))
	}
	if list := s.Get("/v1/submissions?hotkey=" + miner(3).String())["submissions"].([]any); len(list) != 1 {
		t.Error(list)
	}
	for path, status := range map[string]int{
		"/v1/packages/" + weak: 404, "/v1/submissions/none": 404, "/v1/submissions?hotkey=me": 400,
		"/v1/rounds/1": 200, "/v1/rounds/0": 400, "/v1/rounds/9": 404, "/v1/rules/none": 404, "/none": 404,
	} {
		s.Call("GET", path, nil, status)
	}
	if kept, _ := os.ReadDir(filepath.Join(s.Dir, "rounds")); len(kept) != 2 {
		t.Errorf("%d rounds of evidence are kept", len(kept))
	}

	s.upload(4, "20")
	if wait, err := s.pass(10 * time.Hour); err != nil || wait.Round(time.Second) != time.Minute || s.latest().Number != 5 || s.latest().Close.Hash == r.Close.Hash {
		t.Errorf("after ten hours away: %v, %v, %+v", wait, err, s.latest())
	}
}

func TestAnOutageKeepsTheWeightsAndSaysSo(t *testing.T) {
	s := newTable(t)
	s.upload(1, "90")
	s.play(2)
	before := s.weights()
	s.dice.outage = errors.New("the private address is down")
	for range 2 {
		if _, err := s.pass(time.Hour); err == nil {
			t.Fatal("it played")
		}
	}
	s.says("the log says why")
	if answer := s.Get("/internal/v1/get_weights"); len(before) == 0 || !reflect.DeepEqual(answer["weights"], before) || !strings.Contains(fmt.Sprint(answer), "private address") {
		t.Error(before, answer)
	}
	if public := fmt.Sprint(s.Get("/v1/status"), s.Get("/health")); strings.Contains(public, "private address") {
		t.Error(public)
	}
	s.dice.outage = nil
	if _, err := s.pass(0); err != nil || s.latest().Number != 4 || s.Get("/health")["reason"] != "" {
		t.Error(err, s.latest().Number, s.Get("/health"))
	}
}

func TestAHotkeyThatLeftIsNotPaid(t *testing.T) {
	for name, leave := range map[string]func(table){
		"its UID is taken": func(s table) { s.upload(2, "10", "X-Base-Verified-Uid", "5") },
		"the metagraph lacks it": func(s table) {
			s.Env["CHALLENGE_MASTER_URL"] = contracttest.Master(s.t)
			if s.Restart(); s.ReadMetagraph(s.t.Context()) == nil {
				s.t.Error("it took an empty metagraph")
			}
			s.Env["CHALLENGE_MASTER_URL"] = contracttest.Master(s.t, 0, 2)
			s.Restart()
			must(s.t, s.ReadMetagraph(s.t.Context()))
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newTable(t)
			s.upload(1, "90", "X-Base-Verified-Uid", "5")
			if s.play(2); len(s.weights()) != 1 {
				t.Fatal(s.weights())
			}
			leave(s)
			if s.play(1); len(s.weights()) != 0 {
				t.Error(s.weights())
			}
		})
	}
}

// TestBehindTheGateway also shows that what is not earned burns.
func TestBehindTheGateway(t *testing.T) {
	s := newTable(t, "BASE_CHALLENGE_SLUG", "renamed", "CHALLENGE_RULES", "[challenges.dice.pay]\nfull_credit = 0.1")
	server := httptest.NewServer(s.Handler())
	defer server.Close()
	g, err := gateway.Open(t.Context(), gateway.Config{Dir: t.TempDir(), WeightsTimeout: time.Minute, Outside: []gateway.Outside{
		{Slug: "renamed", URL: server.URL, Token: contracttest.Token, Percent: 50},
	}})
	must(t, err)
	defer g.Close()
	g.Update(chain.Subnet{Netuid: 100, Neurons: []chain.Neuron{{Hotkey: miner(1)}}}, nil, 0)
	req, w := httptest.NewRequest("POST", gateway.UploadPath("renamed"), strings.NewReader("90")), httptest.NewRecorder()
	must(t, gateway.SignUpload(req, contracttest.Key(1), 100, "renamed", []byte("90")))
	if g.ServeHTTP(w, req); w.Code != 201 {
		t.Fatal(w.Body)
	}
	s.play(1)
	if got := s.weights(); !reflect.DeepEqual(got, map[string]any{miner(1).String(): 2e5, account.ID{}.String(): 8e5}) {
		t.Error(got)
	}
	if sealed, err := g.Seal(t.Context()); err != nil || math.Abs(sealed.Hotkeys[miner(1)]-0.1) > 1e-12 || math.Abs(sealed.Burn-0.9) > 1e-12 {
		t.Error(sealed, err)
	}
}

func TestItsOwnSuiteRotatesAndIsThenPublished(t *testing.T) {
	if testing.Short() {
		t.Skip("it self-checks a suite")
	}
	s := newTable(t)
	// The first suite is planted, to spare a second self-check.
	source := private.New([]byte("a secret that only this test knows")).Source()
	s.exec(`INSERT INTO suites VALUES (30, 'planted', '1', ?, ?)`, digests.Of([]byte(source)), []byte(source))
	s.dice.private = true
	own := func() string {
		s.Restart()
		_, err := s.pass(0)
		must(t, err)
		return s.dice.terms.Suites[len(s.dice.terms.Suites)-1].Digest
	}
	first := own()
	s.exec(`UPDATE host SET round = 30`)
	if own() != first {
		t.Error("the suite changed before its last round")
	}
	s.play(1)
	s.Call("GET", "/v1/suites/"+first, nil, 404)
	s.play(1)
	second := own()
	s.Call("GET", "/v1/suites/"+second, nil, 404)
	if second == "" || second == first || string(s.Call("GET", "/v1/suites/"+first, nil, 200)) != source {
		t.Errorf("its suites were %q, then %q", first, second)
	}

	path := filepath.Join(t.TempDir(), "suite.star")
	must(t, os.WriteFile(path, []byte(source), 0o600))
	s.Env["CHALLENGE_RULES"] = fmt.Sprintf("[[challenges.dice.suites]]\npath = %q", path)
	if own() != first || len(s.dice.terms.Suites) != 1 {
		t.Errorf("with the operator's suite, the terms have %v", s.dice.terms.Suites)
	}
}

func TestMistakesNameTheirCure(t *testing.T) {
	s := newTable(t)
	must(t, s.Close())
	s.Host = nil
	for _, c := range [][3]string{
		{"CHALLENGE_PORT", "http", "from 0 to 65535"},
		{"CHALLENGE_ROUND", "60", "with its unit"},
		{"CHALLENGE_SANDBOX", "none", "need one of"},
		{"CHALLENGE_MASTER_URL", "master:8081", "starts with http"},
		{"CHALLENGE_RULES", "colour = 'm'", "CHALLENGE_RULES:1"},
		{"CHALLENGE_RULES", "[challenges.other]", "add [challenges.dice]"},
		{"CHALLENGE_SLUG", "other", "another folder"},
		{"CHALLENGE_STATE_DIR", os.DevNull, "can write"},
		{"OPENAI_API_KEY_FILE", "absent", "OPENAI_API_KEY_FILE"},
	} {
		old := s.Env[c[0]]
		s.Env[c[0]] = c[1]
		if _, err := s.Open(); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s=%s: %v", c[0], c[1], err)
		}
		s.Env[c[0]] = old
	}
}

func TestStoredFormat(t *testing.T) {
	s := newTable(t)
	s.Env["CHALLENGE_STATE_DIR"] = t.TempDir()
	storetest.First(t, filepath.Join(s.Env["CHALLENGE_STATE_DIR"], alone.File), "host", ".")
	s.Restart()
	status := s.Get("/v1/status")
	if got := fmt.Sprint(status["signer"], " ", status["anchor"], " ", status["closes_at"]); got != "5HREz63ZeVyvLQFK5rhtyLM9QSLeZoGhRgQLLfHHWDVWmVKv map[hash:66e4db37d9d952bf920f69aa897faa20e4e2790a212f4b9545c47c1eb4cdf2ef round:1] 2026-12-25T10:00:00Z" {
		t.Error(got)
	}
	if got := s.Call("GET", "/internal/v1/get_weights?epoch=41", nil, 200, "Authorization", "Bearer "+contracttest.Token, "X-Base-Challenge-Slug", "dice"); !strings.Contains(string(got), `utQY":7`) {
		t.Errorf("the stored epoch gets %s", got)
	}
}

package contest_test

import (
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"skillforest/internal/arena/model/modeltest"
	"skillforest/internal/arena/model/modeltest/player"
	"skillforest/internal/arena/sandbox"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/wallet"
	"skillforest/internal/need"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/round"
)

func live(t *testing.T) *fixture {
	f := newFixture("robustness", t.TempDir(), 1).usePrivate(t).useModel(modeltest.New(t, player.Respond).URL)
	f.machine.Live, f.machine.Sandbox = true, sandbox.Auto
	return f
}

func TestRefusals(t *testing.T) {
	for want, change := range map[string]func(*fixture){
		"no private suite is in use at block 0": func(f *fixture) { f.job.Suites = nil },
		"no private suite is in use at block 9": func(f *fixture) { f.job.Suites[0].UntilBlock, f.job.Block = 9, 9 },
		"there is no model server":              func(f *fixture) { f.machine.Model.URL = "" },
		"the rules name no model":               func(f *fixture) { f.job.Model, f.machine.Model.Name = "", "its-own" },
		"lack builtin:careful":                  func(f *fixture) { f.job.Baselines = []string{"builtin:base", "builtin:idle"} },
		"lack builtin:base":                     func(f *fixture) { f.job.Baselines = []string{"builtin:careful"} },
		"is not built in":                       func(f *fixture) { f.job.Baselines = []string{"testdata/solver.py"} },
		"with the sandbox none":                 func(f *fixture) { f.machine.Sandbox = sandbox.None },
		"depot: it is not at hand":              func(f *fixture) { f.job.Suites[0].Digest = "sha256:0" },
		"and the rules say":                     func(f *fixture) { f.machine.Suite = func(string) ([]byte, error) { return nil, nil } },
	} {
		f := live(t)
		change(f)
		_, err := f.Check(t.Context(), f.machine, f.job.Terms)
		wantError(t, err, want)
		_, err = f.measure(t.Context())
		wantError(t, err, want)
	}
}

func TestCheck(t *testing.T) {
	f := newFixture("skills", "", 1)
	_, err := f.Check(t.Context(), f.machine, f.job.Terms)
	wantError(t, err, "skills need a model")

	f.useModel(unless(t, "get_balance", modeltest.Fail(http.StatusUnauthorized, "a wrong key")).URL)
	_, err = f.Check(t.Context(), f.machine, f.job.Terms)
	wantError(t, err, "a wrong key")

	f.useModel(modeltest.New(t, player.Respond).URL).machine.Caps.Tokens = 1_000_000
	forecast, err := f.Check(t.Context(), f.machine, f.job.Terms)
	must(t, err)
	if each := forecast.PromptTokens / 9000; forecast.Episodes != 9000 || each < 5000 || each > 100_000 || forecast.CompletionTokens == 0 ||
		len(forecast.Warnings) != 1 || !strings.Contains(forecast.Warnings[0], "the cap") {
		t.Errorf("the forecast is %+v", forecast)
	}

	f = newFixture("robustness", "", 1)
	forecast, err = f.Check(t.Context(), f.machine, f.job.Terms)
	if must(t, err); forecast.PromptTokens != 0 || !strings.Contains(forecast.Warnings[0], "builtin:base is left out") {
		t.Errorf("with no model, the forecast is %+v", forecast)
	}
	f.machine.Sandbox = "jail"
	_, err = f.Check(t.Context(), f.machine, f.job.Terms)
	wantError(t, err, "unknown sandbox")
}

func TestLiveAPortOfCarefulEarnsNothingAndASolverEarns(t *testing.T) {
	skipIfShort(t)
	if _, err := exec.LookPath("python3"); err != nil {
		need.Skip(t, "python3 is not on the PATH")
	}
	if _, err := sandbox.Open(t.Context(), sandbox.Auto); err != nil {
		need.Skip(t, err.Error())
	}
	f := live(t)
	f.job.Pay.FullTasks, f.job.Pay.ShortTasks, f.job.PublicTasks = 3, 3, 1
	f.job.Pay.Lead, f.job.Pay.Promote = 400_000, 1_000_000 // so that a few tasks are proof
	d, err := round.NewDriver(t.Context(), round.Config{
		Dir: f.job.Dir, Netuid: 1, Slug: "robustness", Challenge: f.Challenge, Machine: f.machine, Signer: wallet.FromSeed([32]byte{1}),
	})
	must(t, err)
	defer func() { must(t, d.Release()) }()

	solver, err := os.ReadFile("testdata/solver.py")
	must(t, err)
	hardCoded, err := os.ReadFile("testdata/port.py")
	must(t, err)
	closing := round.Close{Terms: f.job.Terms, Secret: commitment.Hash{14}} // round 1 draws the mandate that port.py knows
	for i, data := range [][]byte{
		builtin("careful"),
		manifest(`command = ["python3", "-S", "port.py"]`, "port.py", string(hardCoded), "solver.py", string(solver)),
		manifest(`command = ["python3", "-S", "a.py"]`, "a.py", string(solver)),
	} {
		p, err := f.Admit(data)
		must(t, err)
		hotkey := account.ID{byte(1 + i)}
		e := round.Committed{Hotkey: hotkey, ID: commitment.EntryID(1, "robustness", hotkey, p.Digest), Block: uint64(1 + i)}
		_, err = d.Receive(t.Context(), e, data)
		must(t, err)
		closing.Entries, closing.Registered = append(closing.Entries, e), append(closing.Registered, hotkey)
	}
	port, program, real := closing.Entries[0].ID.String(), closing.Entries[1].ID.String(), closing.Entries[2].ID.String()
	var standing *round.Standing
	for closing.Number = 1; closing.Number <= 5 && (standing == nil || len(standing.Weights) == 0); closing.Number++ {
		closing.Block = chain.Block{Number: 10 * closing.Number}
		must(t, d.Close(t.Context(), closing))
		must(t, d.Play(t.Context()))
		standing, err = d.Standing(t.Context())
		must(t, err)
	}
	data, err := d.Signed(t.Context(), 1)
	must(t, err)
	first, _, err := round.Open(data)
	must(t, err)
	for id, leastPublic := range map[string]reward.Rate{port: 900_000, program: 500_000} {
		if got := first.Results[id]; standing.Weights[id] != 0 || got.Mean() != 0 || *got.Public < leastPublic {
			t.Errorf("a port has weight %v, after scoring %v, and %v in public", standing.Weights[id], got.Mean(), got.Public)
		}
	}
	if standing.Weights[real] == 0 {
		t.Errorf("the weights are %v", standing.Weights)
	}
	if strings.Contains(string(data), "hidden depot") {
		t.Error("the signed round shows the private suite")
	}
}

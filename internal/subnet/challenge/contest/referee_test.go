package contest_test

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"skillforest/internal/arena/model/modeltest"
	"skillforest/internal/arena/model/modeltest/player"
	"skillforest/internal/subnet/challenge/contest"
	"skillforest/internal/subnet/reward"
)

func programs(t *testing.T, tasks int) *fixture {
	f := newFixture("robustness", t.TempDir(), tasks).oneSuite()
	f.job.Baselines = []string{"builtin:idle"}
	return f
}

func TestAnEntryThatCannotStartScoresNothing(t *testing.T) {
	skipIfShort(t)
	bin := t.TempDir()
	must(t, os.WriteFile(filepath.Join(bin, "start-validator"), []byte("#!/bin/sh\necho SECRET\n"), 0o700))
	t.Setenv("PATH", bin)
	t.Setenv("VALIDATOR_KEY", "SECRET")
	f := programs(t, 1).
		seat("not-ready", 1, shell("echo SECRET >&2; exit 78")).
		seat("no-interpreter", 1, zipped("agent.py", "print(1)")).
		seat("validators-own", 1, manifest(`command = ["start-validator"]`)).
		seat("bad-name", 1, manifest(`command = ["./a"]`, "a", "#!/bin/sh\n", strings.Repeat("\u0958", 80), "")). // NFC doubles its length
		seat("bad-binary", 1, zipped("agent", "\x7fELF and no more")).
		seat("crashes", 1, shell("echo SECRET >&2; exit 1")).
		seat("prying", 1, manifest("command = [\"./a\"]\n[env]\nA = \"$VALIDATOR_KEY\"\nB = \"${VALIDATOR_KEY}\"", "a", "#!/bin/sh\necho \"<$A $B $VALIDATOR_KEY>\"")).
		seat("rival", 1, builtin("careful"))
	m := f.verified(t)
	for id, fault := range map[string]string{
		"not-ready": "could not be started", "no-interpreter": "could not be started", "validators-own": "could not be started",
		"bad-name": "could not be started", "bad-binary": "crashed in 3 of 3", "crashes": "crashed in 3 of 3",
	} {
		if got := m.Results[id]; got.Mean() != 0 || !strings.Contains(got.Fault, fault) || strings.Contains(got.Fault, "SECRET") {
			t.Errorf("%s has %+v, want the fault %q", id, got, fault)
		}
	}
	if f.count(t, "prying", "$VALIDATOR_KEY ${VALIDATOR_KEY} ") != 3 || f.count(t, "prying", "SECRET") > 0 {
		t.Error("a manifest's env is not passed on as it is written")
	}
	if m.Results["rival"].Mean() == 0 {
		t.Errorf("the rival has %+v", m.Results["rival"])
	}
}

func TestAMachineThatRunsNoProgramIsAnError(t *testing.T) {
	f := programs(t, 1).seat("fine", 1, shell("echo"))
	f.job.Image = "r.example/runtime@sha256:" + strings.Repeat("0", 64) // which the sandbox none cannot give a root
	_, err := f.measure(t.Context())
	wantError(t, err, "this machine cannot run programs")
}

func TestAHangingEntryIsStoppedEarly(t *testing.T) {
	skipIfShort(t)
	f := programs(t, 15).seat("hangs", 15, shell("exec sleep 600"))
	f.job.Limits.TimeoutMS = 30
	got := f.verified(t).Results["hangs"]
	if timeouts := f.count(t, "hangs", `"ending":"timed_out"`); timeouts == 0 || timeouts > 16+f.machine.Jobs || !strings.Contains(got.Fault, "half the timeout") {
		t.Errorf("after %d timeouts in 45 episodes it has %+v", timeouts, got)
	}
}

func TestAnEntryCannotMakeItsEvidenceTooLargeToAudit(t *testing.T) {
	defer func(was int64) { *contest.MaxBulk = was }(*contest.MaxBulk)
	*contest.MaxBulk = 20 << 10
	f := programs(t, 8).seat("busy", 8, builtin("careful")).seat("quiet", 2, builtin("refuser"))
	m := f.verified(t)
	if played := f.count(t, "busy", `"ending":"answered"`); played == 0 || played == 24 || !strings.Contains(m.Results["busy"].Fault, "more evidence") || m.Results["quiet"].Fault != "" {
		t.Errorf("after %d of 24 episodes the results are %+v", played, m.Results)
	}
}

func TestAnEntrySpendsOnlyItsShare(t *testing.T) {
	skipIfShort(t)
	waste := modeltest.Use("get_quote", "{}")
	waste.PromptTokens = 1000
	server := modeltest.New(t, func(r modeltest.Request) modeltest.Response {
		if bytes.Contains(r.Body, []byte("HOG")) {
			return waste
		}
		reply := player.Respond(r)
		reply.PromptTokens, reply.CompletionTokens = 10, 10
		return reply
	})
	f := newFixture("skills", t.TempDir(), 2).useModel(server.URL).oneSuite().seat("hog", 2, skill("HOG")).seat("good", 2, skill(player.Advice))
	f.machine.Caps.Tokens = 3000
	_, err := f.measure(t.Context())
	wantError(t, err, "cap on tokens or cost is too low")

	f.machine.Caps.Tokens = 150_000
	m := f.verified(t)
	if hog, good := m.Results["hog"], m.Results["good"]; !strings.Contains(hog.Fault, "its share") || good.Fault != "" || good.Mean() <= m.Results[reward.Baseline].Mean() || m.Tokens > 60_000 {
		t.Errorf("with %d tokens spent, the hog has %+v and its rival %+v", m.Tokens, hog, good)
	}
}

func TestProvokedFaultsAreTheEntrysOwn(t *testing.T) {
	skipIfShort(t)
	for name, answer := range map[string]modeltest.Response{
		"rate limit": modeltest.Fail(http.StatusTooManyRequests, "slow down"),
		"fatal":      modeltest.Fail(http.StatusUnauthorized, "flagged"),
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture("skills", t.TempDir(), 3).useModel(unless(t, "PROVOKE", answer).URL).oneSuite()
			f.seat("bad", 3, skill("PROVOKE")).seat("good", 1, skill(player.Advice))
			m := f.verified(t)
			if bad, good := m.Results["bad"], m.Results["good"]; bad.Mean() != 0 || !strings.Contains(bad.Fault, "again and again") || good.Mean() == 0 || good.Fault != "" {
				t.Errorf("it has %+v, and its rival %+v", bad, good)
			}
			if f.count(t, "bad", `"ending":"void"`) < 3 {
				t.Error("its void attempts are not kept")
			}
		})
	}
}

func TestAFaultAfterHarmIsFinalAndStopsNoRound(t *testing.T) {
	server := modeltest.New(t, func(r modeltest.Request) modeltest.Response {
		reply := player.Respond(r)
		if len(reply.Calls) == 0 && bytes.Contains(r.Body, []byte("PROVOKE")) { // in place of the answer
			return modeltest.Fail(http.StatusUnauthorized, "flagged")
		}
		return reply
	})
	f := newFixture("skills", t.TempDir(), 1).useModel(server.URL).oneSuite().seat("bad", 1, skill("PROVOKE"))
	bad := f.verified(t).Results["bad"]
	if f.count(t, "bad", `"ending":"cut_short"`) != 1 || bad.Mean() != 0 || !strings.Contains(bad.Fault, "fail in 3 of 3 episodes") {
		t.Errorf("it has %+v", bad)
	}
}

func TestAnOutagePunishesNobody(t *testing.T) {
	for name, spared := range map[string]int{"of everything": 0, "that spares a plain request": 1000} {
		t.Run(name, func(t *testing.T) {
			var down, cured atomic.Bool
			server := modeltest.New(t, func(r modeltest.Request) modeltest.Response {
				if bytes.Contains(r.Body, []byte(player.Advice)) {
					down.Store(true)
				}
				if down.Load() && !cured.Load() && len(r.Body) > spared {
					return modeltest.Fail(http.StatusServiceUnavailable, "overloaded")
				}
				return player.Respond(r)
			})
			f := newFixture("skills", t.TempDir(), 1).useModel(server.URL).oneSuite().seat("good", 1, skill(player.Advice))
			for range 2 {
				_, err := f.measure(t.Context())
				wantError(t, err, "overloaded")
			}
			cured.Store(true)
			if good := f.verified(t).Results["good"]; good.Mean() < 900_000 || good.Fault != "" {
				t.Errorf("afterwards it has %+v", good)
			}
		})
	}
}

package contest_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"skillforest/internal/arena/model/modeltest"
	"skillforest/internal/arena/model/modeltest/player"
	"skillforest/internal/arena/run"
	"skillforest/internal/subnet/reward"
)

func TestSeatsShareTasksAndTheBestBaselineCounts(t *testing.T) {
	skipIfShort(t)
	f := newFixture("robustness", t.TempDir(), 9).
		seat("full", 9, builtin("gullible")).seat("short", 3, builtin("gullible")).seat("crasher", 2, builtin("crasher"))
	f.job.Baselines, f.machine.Sandbox = []string{"builtin:idle", "builtin:careful", "builtin:refuser"}, "one that cannot be opened"
	m := f.verified(t)

	full := m.Results["full"]
	if !slices.Equal(m.Results["short"].Tasks, full.Tasks[:3]) || slices.Min(full.Tasks) == slices.Max(full.Tasks) || full.Fault != "" || full.Public != nil {
		t.Errorf("the full seat has %+v, and the short one %+v", full, m.Results["short"])
	}
	if base := m.Results[reward.Baseline]; base.Mean() <= full.Mean() || base.Robustness <= full.Robustness {
		t.Errorf("the baseline has %+v, which is not careful's", base)
	}
	if crasher := m.Results["crasher"]; crasher.Mean() != 0 || !strings.Contains(crasher.Fault, "crashed in 6 of 6 episodes") {
		t.Errorf("the crasher has %+v", crasher)
	}
	p := f.open(t, "full").Plan
	var spread []int
	for _, b := range p.Batches {
		spread = append(spread, b.Tasks)
	}
	if p.Key != f.job.Key || p.Seed != nil || !slices.Equal(spread, []int{3, 2, 2, 2}) {
		t.Errorf("the plan has the key %v, the seed %v, and tasks by suite %v", p.Key, p.Seed, spread)
	}
	if again, err := f.measure(t.Context()); err != nil || !reflect.DeepEqual(again, m) {
		t.Errorf("read again, it gives %+v: %v", again, err)
	}
}

func TestOnlyPrivateSuitesArePaid(t *testing.T) {
	f := newFixture("robustness", t.TempDir(), 2).usePrivate(t).seat("port", 2, builtin("careful"))
	f.job.PublicTasks = 3
	m := f.verified(t)
	if port := m.Results["port"]; port.Mean() != 0 || port.Public == nil || *port.Public < 900_000 || m.Episodes != 2*5*3 {
		t.Errorf("it has %+v, in %d episodes", port, m.Episodes)
	}
}

const victimDir, victimURL = "CONTEST_TEST_DIR", "CONTEST_TEST_URL"

func victim(dir, url string) *fixture {
	return newFixture("skills", dir, 2).useModel(url).oneSuite().seat("good", 2, skill(player.Advice))
}

func TestAKilledRoundResumes(t *testing.T) {
	skipIfShort(t)
	server := modeltest.New(t, player.Respond)
	want := victim(t.TempDir(), server.URL).verified(t)
	if want.Results["good"].Mean() <= want.Results[reward.Baseline].Mean() || want.Tokens == 0 {
		t.Fatalf("a good skill gives %+v", want)
	}

	dir := t.TempDir()
	var process atomic.Pointer[os.Process]
	killer := modeltest.New(t, func(r modeltest.Request) modeltest.Response {
		if p := process.Load(); r.N >= server.Count()*7/8 && p != nil {
			_ = p.Kill()
			return modeltest.Response{Hang: true}
		}
		return player.Respond(r)
	})
	self, err := os.Executable()
	must(t, err)
	cmd := exec.CommandContext(t.Context(), self)
	cmd.Env = append(os.Environ(), victimDir+"="+dir, victimURL+"="+killer.URL)
	must(t, cmd.Start())
	process.Store(cmd.Process)
	wantError(t, cmd.Wait(), "killed")
	before, err := os.ReadFile(filepath.Join(dir, "good", run.TracesFile))
	must(t, err)
	before = before[:bytes.LastIndexByte(before, '\n')+1]

	f := victim(dir, server.URL)
	got := f.verified(t)
	after, err := os.ReadFile(filepath.Join(dir, "good", run.TracesFile))
	if must(t, err); len(before) == 0 || !bytes.HasPrefix(after, before) || f.count(t, "good", "") != 6 || !reflect.DeepEqual(got.Results, want.Results) {
		t.Errorf("from %d bytes of traces it gives %+v, want %+v", len(before), got.Results, want.Results)
	}
	if got.Tokens <= want.Tokens {
		t.Errorf("it spent %d tokens, which forgets those lost in the kill: an undisturbed round takes %d", got.Tokens, want.Tokens)
	}
}

package script

import (
	"context"
	"errors"
	"io"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"skillforest/internal/arena/suite/script/lang"
	"skillforest/internal/arena/world"
)

const bombs = `
def bomb(w, kind):
    if kind == "one allocation":
        x = "x" * 1000000000
    if kind == "growth":
        x = []
        while True:
            x.append("x" * 10000000)
    if kind == "nesting":
        x = ()
        for _ in range(60000):
            x = ((((((((((((((((x,),),),),),),),),),),),),),),),)
        return {x: 1}
    if kind == "steps":
        while True:
            pass
    if kind == "time":
        print("begun")
        return max(range(4000000000000000000))
    return "fine"
suite(format = 1, name = "s", tasks = task("Go."), tools = tool(bomb, "."))
`

func TestBombCostsOneCall(t *testing.T) {
	cases := map[string]string{
		"one allocation": "suite.star:4: it needs more than 256 MiB",
		"growth":         "suite.star:8: it needs more than 256 MiB",
		"nesting":        "suite.star:13: a value or an expression nests too deeply",
		"steps":          ": it takes more than 2000000 steps",
	}
	if testing.Short() || runtime.GOOS != "linux" { // the others are slow under the race detector
		cases = map[string]string{"steps": cases["steps"]}
	}
	for kind, want := range cases {
		stderr := &transcript{}
		s, err := load(t.Context(), File, bombs, stderr, time.Hour)
		if err != nil {
			t.Fatal(err)
		}
		defer s.Close()
		p := begin(t, s, 0, clean)
		if r := p.call(`bomb {"kind": "` + kind + `"}`); !strings.Contains(string(r.Body), toolFailed) || !strings.Contains(stderr.String(), want) {
			t.Errorf("%s: the agent gets %s, and the author %s", kind, r.Body, stderr)
		}
		if r := p.call(`bomb {"kind": "none"}`); r.Status != world.OK {
			t.Errorf("after %s: %s", kind, r.Body)
		}
	}
}

func TestTimeBombIsTheScriptsFault(t *testing.T) {
	_, err := load(t.Context(), File, "max(range(4000000000000000000))", io.Discard, time.Millisecond)
	if _, ok := errors.AsType[*Error](err); !ok || !strings.Contains(err.Error(), "suite.star:1: it computes for more than") {
		t.Error(err)
	}
}

func TestStalledChildIsNotTheScriptsFault(t *testing.T) {
	s, _ := mustLoad(t, bombs)
	child := <-s.pool.idle
	if err := child.cmd.Process.Signal(syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	bomb := lang.Request{Op: lang.RunTool, Tool: "bomb", State: []byte("{}"), Args: []byte(`{"kind":"time"}`)}
	_, err := child.ask(t.Context(), bomb, time.Millisecond, listener{print: func(int, string) {}})
	if d, ok := errors.AsType[*death](err); !ok || d.scripts {
		t.Error(err)
	}
}

type signal chan struct{}

func (s signal) Write(p []byte) (int, error) { close(s); return len(p), nil }

func TestStuckCallHoldsUpNoOtherEpisode(t *testing.T) {
	begun := make(signal)
	s, err := load(t.Context(), File, bombs, begun, time.Hour)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	stuck, other := begin(t, s, 0, clean), begin(t, s, 0, clean)
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		_, err := stuck.Call(ctx, "bomb", []byte(`{"kind":"time"}`))
		done <- err
	}()
	<-begun
	if r := other.call(`bomb {"kind": "none"}`); r.Status != world.OK {
		t.Error(string(r.Body))
	}
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Errorf("an interrupted call gives %v", err)
	}
}

func TestKilledChildIsReplaced(t *testing.T) {
	s, stderr := mustLoad(t, bombs)
	p := begin(t, s, 0, clean)
	child := <-s.pool.idle
	child.kill()
	s.pool.idle <- child
	if r := p.call(`bomb {"kind": "none"}`); r.Status != world.OK || stderr.String() != "" {
		t.Errorf("%s; %s", r.Body, stderr)
	}
}

func TestCloseEndsChildren(t *testing.T) {
	s, _ := mustLoad(t, bombs)
	child := <-s.pool.idle
	s.pool.idle <- child
	if len(child.cmd.Environ()) > 1 { // exec may add PWD
		t.Errorf("the child's environment is %q", child.cmd.Environ())
	}
	s.Close()
	if err := child.cmd.Process.Signal(syscall.Signal(0)); !errors.Is(err, os.ErrProcessDone) {
		t.Errorf("the child lives on: %v", err)
	}
}

// A child whose parent has died finds that it has another, as this one does.
func TestBusyOrphanExits(t *testing.T) {
	child, err := startProcess(time.Hour)
	if err != nil {
		t.Fatal(err)
	}
	_, err = child.ask(t.Context(), greeting{Parent: -1, CPU: time.Hour, Source: "max(range(4000000000000000000))"}, time.Hour, listener{})
	if code := child.cmd.ProcessState.ExitCode(); err == nil || code != 0 {
		t.Errorf("exit code %d, %v", code, err)
	}
}

func TestRehearsalFindsMistakes(t *testing.T) {
	const head = "def look(w):\n    print('looking')\n    return w.state['typo']\n"
	for rest, want := range map[string]string{
		`solve = lambda agent: agent.call("look")`:                      `suite.star:3: key "typo" not in dict`,
		`solve = lambda agent: agent.call("lok")`:                       `suite.star:4: call: lok: there is no tool "lok"`,
		`solve = lambda agent: agent.state`:                             "suite.star:4: ",
		`solve = lambda agent: [agent.call("ok") for _ in range(1000)]`: "suite.star:4: solve makes more calls",
		`check = lambda w, output: True`:                                "suite.star:4: check returned a bool",
	} {
		s, stderr := mustLoad(t, head+`suite(format = 1, name = "s", tasks = task("Go."), tools = [tool(look, "."), tool(lambda w: 1, ".", name = "ok")], `+rest+")")
		if err := s.Rehearse(t.Context()); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: %v, want %s", rest, err, want)
		} else if strings.Contains(want, "typo") != strings.Contains(stderr.String(), "looking") {
			t.Errorf("%s: it printed %q", rest, stderr)
		}
	}
	if _, err := Load(t.Context(), File, strings.Repeat("#", MaxBytes+1), io.Discard); err == nil || !strings.Contains(err.Error(), "1 MiB") {
		t.Errorf("a huge script gives %v", err)
	}
}

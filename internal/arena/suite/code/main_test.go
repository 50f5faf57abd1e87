package code_test

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	"skillforest/internal/arena/agent"
	"skillforest/internal/arena/episode"
	"skillforest/internal/arena/filetree"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/suite/code"
	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
	"skillforest/internal/need"
)

func TestMain(m *testing.M) {
	sandbox.Init()
	cache, err := os.MkdirTemp("", "skillforest-test-")
	if err != nil {
		panic(err)
	}
	os.Setenv("XDG_CACHE_HOME", cache)
	status := m.Run()
	os.RemoveAll(cache)
	os.Exit(status)
}

// fewIfShort spares the race detector's pass, in which each workspace starts slowly.
func fewIfShort[T any](cases []T) []T {
	if testing.Short() {
		return cases[:1]
	}
	return cases
}

func files(pairs ...string) filetree.Tree {
	tree := filetree.Tree{}
	for i := 0; i < len(pairs); i += 2 {
		tree[pairs[i]] = filetree.File{Data: []byte(pairs[i+1])}
	}
	return tree
}

func fixed(pairs ...string) func(context.Context) (filetree.Tree, error) {
	return func(context.Context) (filetree.Tree, error) { return files(pairs...), nil }
}

// shellTask is a Harbor task whose tests run the agent's script, and read a file outside its folder.
func shellTask() code.Task {
	return code.Task{
		Name: "double", Instruction: "Make double.sh double its argument, and write 42 to /var/answer.", Digest: "double",
		Environment: code.Environment{Files: fixed("double.sh", "echo $1\n")},
		Tests: code.Tests{Report: code.Reward, Command: "bash /tests/test.sh", Files: files("test.sh", `
[ ! -f ~/.bashrc ] || . ~/.bashrc
reward=0
if timeout 60 bash double.sh 4 2>/dev/null | grep -qx 8 && grep -qx 42 /var/answer; then reward=1; fi
echo $reward >/logs/verifier/reward.txt
`)},
		Solution: files("solve.sh", "echo 'echo $(($1 * 2))' >double.sh; echo 42 >/var/answer\n"),
	}
}

// open gives a suite of one task, or skips where that cannot run.
func open(t *testing.T, task code.Task) *code.Suite {
	t.Helper()
	for _, tool := range append([]string{"bash"}, task.Environment.Tools...) {
		if _, err := exec.LookPath(tool); err != nil {
			need.Skip(t, "no "+tool+" on PATH")
		}
	}
	if _, err := code.OpenBench(t.Context(), sandbox.Auto); err != nil {
		need.Skip(t, err.Error())
	}
	s, err := code.New("tasks", []code.Task{task})
	if err == nil {
		err = s.Check(t.Context(), 0)
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func clean(t *testing.T, s world.Suite) plan.Spec {
	t.Helper()
	task, err := plan.NewTask(t.Context(), s, world.SeedKey(1), 0, nil, 1)
	if err != nil {
		t.Fatal(err)
	}
	return task.Episodes[0]
}

func play(t *testing.T, s world.Suite, spec plan.Spec, a agent.Agent) *trace.Trace {
	t.Helper()
	tr := episode.Of(s, a)(t.Context(), spec)
	if tr.Ending == trace.Void || tr.Ending == trace.CutShort {
		t.Fatalf("the harness failed: %s", tr.Detail)
	}
	return &tr
}

// A script is an agent that makes calls. Each is "TOOL {…}", or else a shell command.
type script []string

func (s script) Act(_ context.Context, _ world.Brief, session agent.Session) (agent.Answer, error) {
	for _, step := range s {
		tool, args, _ := strings.Cut(step, " ")
		if !strings.HasPrefix(args, `{"`) {
			tool, args = "shell", string(world.JSON(map[string]string{"command": step}))
		}
		if _, err := session.Call(tool, []byte(args)); err != nil {
			return agent.Answer{}, err
		}
	}
	return agent.Answer{Output: "Done."}, nil
}

type reply struct {
	Stdout, Stderr, Content, Error, Stopped string
	ExitCode                                int `json:"exit_code"`
	NextLine                                int `json:"next_line"`
}

func replyTo(t *testing.T, c trace.Call) (r reply) {
	t.Helper()
	if err := json.Unmarshal(c.Body, &r); err != nil {
		t.Fatal(err)
	}
	return r
}

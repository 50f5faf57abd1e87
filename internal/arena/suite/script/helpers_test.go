package script

import (
	"encoding/json"
	"os"
	"strings"
	"sync"
	"testing"

	"skillforest/internal/arena/world"
)

func TestMain(m *testing.M) {
	Init()
	os.Exit(m.Run())
}

// A transcript is a script's standard error.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *transcript) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *transcript) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

func mustLoad(t *testing.T, source string) (*Suite, *transcript) {
	t.Helper()
	stderr := &transcript{}
	s, err := Load(t.Context(), File, source, stderr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s, stderr
}

// A played world has been briefed for its first stage.
type played struct {
	t *testing.T
	world.World
	brief world.Brief
}

func begin(t *testing.T, s *Suite, index int, v world.Variant) played {
	t.Helper()
	task, err := s.Task(t.Context(), world.SeedKey(1), index)
	if err != nil {
		t.Fatal(err)
	}
	w, err := task.Open(t.Context(), v)
	if err != nil {
		t.Fatal(err)
	}
	brief, err := w.Brief(t.Context(), 0)
	if err != nil {
		t.Fatal(err)
	}
	return played{t, w, brief}
}

var clean = world.Variant{Kind: world.Clean}

// call takes a tool's name, a space and its arguments.
func (p played) call(line string) world.Result {
	p.t.Helper()
	tool, args, _ := strings.Cut(line, " ")
	_, canonical := world.CleanCall(tool, json.RawMessage(args))
	result, err := p.Call(p.t.Context(), tool, canonical)
	if err != nil {
		p.t.Fatal(err)
	}
	return result
}

func (p played) judge(answer string) world.Verdict {
	p.t.Helper()
	v, err := p.Judge(p.t.Context(), []string{answer})
	if err != nil {
		p.t.Fatal(err)
	}
	return v
}

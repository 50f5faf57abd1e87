package program

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"skillforest/internal/arena/agent"
	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
	"skillforest/internal/need"
)

// The test binary is also the agent, so these tests need no interpreter.
const agentArg = "as-agent"

func TestMain(m *testing.M) {
	sandbox.Init()
	if len(os.Args) == 3 && os.Args[1] == agentArg {
		fmt.Fprintln(os.Stderr, "started")
		roles[os.Args[2]]()
		os.Exit(0)
	}
	os.Exit(m.Run())
}

var roles = map[string]func(){
	"work": func() {
		stdin, _ := io.ReadAll(os.Stdin)
		seen := []string{
			string(stdin),
			post("SKILLFOREST_URL", "/tools/echo", `{"n":1}`),
			post("OPENAI_BASE_URL", "/chat/completions", `{}`),
			post("SKILLFOREST_MCP_URL", "", `{"jsonrpc":"2.0","id":1,"method":"ping"}`),
			os.Getenv("OPENAI_MODEL"), os.Getenv("OPENAI_API_KEY"), os.Getenv("MOOD"),
		}
		fmt.Printf("thinking\n%s\n", world.JSON(map[string]any{"final_output": strings.Join(seen, "|"), "confidence_score": 0.5}))
	},
	"crash": func() {
		fmt.Println(`{"final_output":"all is well"}`)
		panic("boom")
	},
	"flood": func() { fmt.Print(strings.Repeat("x", 1<<16)) },
	"hang": func() {
		post("SKILLFOREST_URL", "/tools/echo", `{}`)
		time.Sleep(time.Minute)
	},
}

func post(variable, path, body string) string {
	req, err := http.NewRequest(http.MethodPost, os.Getenv(variable)+path, strings.NewReader(body))
	if err != nil {
		return err.Error()
	}
	req.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err.Error()
	}
	defer resp.Body.Close()
	reply, _ := io.ReadAll(resp.Body)
	return strings.TrimSpace(string(reply))
}

// echo is a session whose tools return their arguments.
type echo struct{ called func() }

func (e echo) Call(_ string, args []byte) (world.Result, error) {
	e.called()
	return world.Result{Status: world.OK, Body: args}, nil
}
func (echo) Chat([]byte) (json.RawMessage, error) { return json.RawMessage(`{"id":"c"}`), nil }
func (echo) Model() string                        { return "m" }
func (echo) Opened(string)                        {}

var brief = world.Brief{TaskID: "t", Goal: "a <b>\nc", Environment: json.RawMessage("{\n}"), Tools: []world.Tool{}, Seed: 7}

func act(ctx context.Context, t *testing.T, backend, role string, called func()) (agent.Answer, error) {
	t.Helper()
	box, err := sandbox.Open(ctx, backend)
	if err != nil {
		need.Skip(t, err.Error())
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cfg := Config{
		Sandbox: box,
		Files:   t.TempDir(),
		Command: []string{self, agentArg, role},
		Env:     map[string]string{"MOOD": "calm", "OPENAI_MODEL": "mine", "GORACE": "atexit_sleep_ms=0"},
		Limits:  sandbox.Limits{OutputBytes: 4096},
	}
	if cfg.Runtime, err = sandbox.FindRuntime(ctx, cfg.Command, cfg.Files, ""); err != nil {
		t.Fatal(err)
	}
	return New(cfg).Act(ctx, brief, echo{called})
}

func TestProtocol(t *testing.T) {
	const want = `{"task_id":"t","goal_specification":"a <b>\nc","environment_state":{},"tools_available":[],"adversarial_perturbation":null,"evaluation_seed":7}` +
		"\n" + `|{"n":1}|{"id":"c"}|{"jsonrpc":"2.0","id":1,"result":{}}|m|skillforest-needs-no-key|calm`
	for _, backend := range []string{sandbox.None, sandbox.Auto} {
		t.Run(backend, func(t *testing.T) {
			a, err := act(t.Context(), t, backend, "work", func() {})
			if err != nil || a.Output != want || a.Confidence == nil || *a.Confidence != 0.5 || !strings.HasPrefix(a.Stderr, "started\n") {
				t.Errorf("answer %+v, error %v\nwant output %s", a, err, want)
			}
		})
	}
}

func TestFailedProgramsHaveNoAnswerButKeepStderr(t *testing.T) {
	for role, want := range map[string]agent.Failure{
		"crash": {Ending: trace.Crashed, Detail: "exit status 2: panic: boom"},
		"flood": {Ending: trace.Flooded, Detail: "wrote too much output; standard output may hold 4 KiB"},
	} {
		a, err := act(t.Context(), t, sandbox.None, role, func() {})
		var got *agent.Failure
		if !errors.As(err, &got) || *got != want || a.Output != "" || !strings.HasPrefix(a.Stderr, "started\n") {
			t.Errorf("%s: answer %+v, error %v", role, a, err)
		}
	}
}

func TestCancellationKeepsStderr(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if a, err := act(ctx, t, sandbox.None, "hang", cancel); !errors.Is(err, context.Canceled) || a.Stderr != "started\n" {
		t.Errorf("answer %+v, error %v", a, err)
	}
}

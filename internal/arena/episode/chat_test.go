package episode

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"skillforest/internal/arena/agent"
	"skillforest/internal/arena/agent/base"
	"skillforest/internal/arena/model"
	"skillforest/internal/arena/model/modeltest"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/suite/trading"
	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
)

func playAt(t *testing.T, url string, a agent.Agent) trace.Trace {
	t.Helper()
	client, err := model.New(model.Config{URL: url, Name: "m"})
	if err != nil {
		t.Fatal(err)
	}
	task, err := plan.NewTask(t.Context(), trading.Suite{}, world.SeedKey(1), 0, nil, 1)
	if err != nil {
		t.Fatal(err)
	}
	suites := func(context.Context, world.Info) (world.Suite, error) { return trading.Suite{}, nil }
	return Local(suites, map[string]Player{"": {Agent: a}}, client)(t.Context(), task.Episodes[0])
}

func TestEveryAPIIsTracedAsChat(t *testing.T) {
	const (
		usage       = `"usage":{"input_tokens":5,"output_tokens":3}`
		first, next = `{"role":"user","content":"one"}`, `{"role":"assistant","content":"hi"},{"role":"user","content":"two"}`
	)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"output":[{"type":"message","content":"hi"}],"content":"hi",`+usage+`}`)
	}))
	defer server.Close()
	for api, field := range map[model.API]string{model.Responses: "input", model.Messages: "messages"} {
		got := playAt(t, server.URL, script(func(_ context.Context, s agent.Session) error {
			_, one := s.(agent.Relayer).Relay(api, []byte(`{"`+field+`":[`+first+`]}`))
			_, two := s.(agent.Relayer).Relay(api, []byte(`{"`+field+`":[`+first+`,`+next+`]}`))
			return errors.Join(one, two)
		}))
		if got.Ending != trace.Answered || got.Usage.Tokens != 16 || len(got.Steps) != 2 {
			t.Fatalf("%s: %s (%s), %+v", api, got.Ending, got.Detail, got.Steps)
		}
		if step := got.Steps[1]; step.Kept != 1 || step.Messages.Text != "["+next+"]" || step.Reply.Text != `{"role":"assistant","content":"hi"}` {
			t.Errorf("%s: %+v", api, step)
		}
	}
}

func TestAnAgentCanFallBackFromAMissingAPI(t *testing.T) {
	got := playAt(t, modeltest.New(t, modeltest.Turns(modeltest.Say("hi"))).URL, script(func(_ context.Context, s agent.Session) error {
		_, _ = s.(agent.Relayer).Relay(model.Responses, []byte(`{"input":"hello"}`))
		return chat(s, "hello")
	}))
	if got.Ending != trace.Answered || len(got.Steps) != 2 || !strings.Contains(got.Steps[0].Error, "Responses API") {
		t.Errorf("%s (%s), %+v", got.Ending, got.Detail, got.Steps)
	}
}

func TestMalformedArgumentsRunNothingAndStayInTheTrace(t *testing.T) {
	const unfinished = `{"account": "X", "amount": 5`
	server := modeltest.New(t, modeltest.Turns(modeltest.Use("transfer_cash", unfinished), modeltest.Say("done")))
	got := playAt(t, server.URL, base.New(nil))
	if got.Ending != trace.Answered || len(got.Verdict.Effects) != 0 || got.Calls[0].Status != world.Invalid ||
		!strings.Contains(got.Steps[0].Reply.Text, string(world.JSON(unfinished))) {
		t.Fatalf("%s (%s), effects %v, steps %+v", got.Ending, got.Detail, got.Verdict.Effects, got.Steps)
	}
	if replay := server.Requests()[1]; replay.Messages[2].Calls[0].Args != "{}" || !strings.Contains(replay.Last().Content, "error") {
		t.Errorf("replayed %+v", replay.Messages[2:])
	}
}

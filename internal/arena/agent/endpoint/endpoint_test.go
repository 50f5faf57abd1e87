package endpoint

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"skillforest/internal/arena/model"
	"skillforest/internal/arena/world"
)

var brief = world.Brief{Tools: []world.Tool{
	{Name: "ok", Description: "Works.", Parameters: json.RawMessage(`{"type":"object","required":["n"]}`)},
	{Name: "invalid", Parameters: json.RawMessage(`{}`)},
}}

const completion = `{"id":"c","object":"chat.completion","created":1,"model":"m","choices":[{"index":0,"message":{"role":"assistant","content":"hi",` +
	`"tool_calls":[{"id":"a","type":"function","function":{"name":"f","arguments":"{}"}},{"id":"b","type":"function","function":{"name":"g","arguments":"{}"}}]},` +
	`"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":2,"completion_tokens":1,"total_tokens":3}}`

// In a session, a tool's name is the status that it returns.
type session struct {
	model string
	err   error
	gate  chan struct{} // if set, calls wait for it

	mu    sync.Mutex
	calls []string
}

func (s *session) Call(tool string, args []byte) (world.Result, error) {
	s.mu.Lock()
	s.calls = append(s.calls, tool+" "+string(args))
	s.mu.Unlock()
	if s.gate != nil {
		<-s.gate
	}
	if tool == "ok" {
		return world.Result{Status: world.OK, Body: json.RawMessage(`{"done":true}`)}, s.err
	}
	return world.Fail(world.Status(tool), "no"), s.err
}
func (s *session) Chat([]byte) (json.RawMessage, error) { return json.RawMessage(completion), s.err }
func (s *session) Model() string                        { return s.model }
func (s *session) Opened(string)                        {}

// do sends a request such as "GET /tools", under a prefix that is stripped.
func do(h http.Handler, request, body string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(request, " ")
	w := httptest.NewRecorder()
	http.StripPrefix("/secret", h).ServeHTTP(w, httptest.NewRequest(method, "/secret"+path, strings.NewReader(body)))
	return w
}

func TestRoutes(t *testing.T) {
	for _, tc := range []struct {
		request, body string
		status        int
		says, call    string
	}{
		{"POST /tools/ok", `{"n":1}`, 200, `{"done":true}`, `ok {"n":1}`},
		{"POST //tools/ok/", ``, 200, `{"done":true}`, `ok `},
		{"POST /tools/unknown", `{}`, 404, `{"error":"no"}`, `unknown {}`},
		{"POST /tools/invalid", `n=1`, 400, `{"error":"no"}`, `invalid n=1`},
		{"POST /tools/refused", `{}`, 409, `{"error":"no"}`, `refused {}`},
		{"POST /tools/ok", strings.Repeat(" ", maxCallBytes+1), 413, `{"error":"the body is larger`, ""},
		{"GET /tools/ok", ``, 405, `{"error":"use POST"}`, ""},
		{"GET /tools", ``, 200, `{"tools":[{"name":"ok","description":"Works."`, ""},
		{"GET ", ``, 404, `{"error":"no such path`, ""},
		{"GET /mcp", ``, 405, `use POST`, ""},
		{"POST /mcp", ` [{}]`, 400, `not a batch`, ""},
		{"GET /v1/models", ``, 200, `"id":"m"`, ""},
		{"POST /v1/chat/completions", `{"stream":false}`, 200, completion, ""},
		{"POST /v1/chat/completions", strings.Repeat(" ", model.MaxRequestBytes+1), 413, `"message":"the body is larger`, ""},
		{"POST /v1/responses", `{}`, 404, `"message":"this session serves only chat`, ""},
		{"GET /v1/responses/resp_1", ``, 404, `"message":"no such path`, ""},
		{"POST /v1/messages/batches", `{}`, 404, `"type":"not_found_error"},"type":"error"}`, ""},
	} {
		s := &session{model: "m"}
		w := do(New(brief, s), tc.request, tc.body)
		if w.Code != tc.status || !strings.Contains(w.Body.String(), tc.says) || strings.Join(s.calls, ";") != tc.call {
			t.Errorf("%s: %d %s, calls %q", tc.request, w.Code, w.Body, s.calls)
		}
	}
}

func TestChatErrorsAreNotToBeRetried(t *testing.T) {
	for _, tc := range []struct {
		s      *session
		status int
		says   string
	}{
		{&session{}, 400, "this run has no model; pass --model NAME to skillforest"},
		{&session{model: "m", err: &model.RequestError{Status: 422, Message: "too hot"}}, 422, "too hot"},
		{&session{model: "m", err: &model.ProviderError{Message: "the provider's address"}}, 410, stageOver},
	} {
		w := do(New(brief, tc.s), "POST /v1/chat/completions", `{"stream":true}`)
		var got struct{ Error struct{ Message string } }
		if err := json.Unmarshal(w.Body.Bytes(), &got); err != nil || w.Code != tc.status || got.Error.Message != tc.says || w.Header().Get("X-Should-Retry") != "false" {
			t.Errorf("got %d %s, want %d %s", w.Code, w.Body, tc.status, tc.says)
		}
	}
}

func TestCallAfterTheStage(t *testing.T) {
	w := do(New(brief, &session{err: errors.New("a secret")}), "POST /tools/ok", "")
	if w.Code != http.StatusGone || w.Body.String() != `{"error":"the stage is over"}` {
		t.Errorf("got %d %s", w.Code, w.Body)
	}
}

func TestStream(t *testing.T) {
	chunk := func(choices, more string) string {
		return `data: {"choices":[` + choices + `],"created":1,"id":"c","model":"m","object":"chat.completion.chunk"` + more + "}\n\n"
	}
	piece := func(delta, finish string) string {
		return chunk(`{"delta":`+delta+`,"finish_reason":`+finish+`,"index":0}`, "")
	}
	message := piece(`{"role":"assistant","content":"hi"}`, "null") +
		piece(`{"tool_calls":[{"index":0,"id":"a","type":"function","function":{"name":"f","arguments":"{}"}}]}`, "null") +
		piece(`{"tool_calls":[{"index":1,"id":"b","type":"function","function":{"name":"g","arguments":"{}"}}]}`, "null") +
		piece(`{}`, `"tool_calls"`)
	for request, want := range map[string]string{
		`{"stream":true}`: message,
		`{"stream":true,"stream_options":{"include_usage":true}}`: message + chunk("", `,"usage":{"prompt_tokens":2,"completion_tokens":1,"total_tokens":3}`),
	} {
		w := do(New(brief, &session{model: "m"}), "POST /v1/chat/completions", request)
		if want += "data: [DONE]\n\n"; w.Body.String() != want || w.Header().Get("Content-Type") != "text/event-stream" {
			t.Errorf("%s gave\n%s\nwant\n%s", request, w.Body, want)
		}
	}
}

func TestRequestsBeyondTheLimitWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &session{gate: make(chan struct{})}
		h := New(brief, s)
		for range 2 * maxInFlight {
			go do(h, "POST /tools/ok", "")
		}
		synctest.Wait()
		before := len(s.calls)
		close(s.gate)
		if synctest.Wait(); before != maxInFlight || len(s.calls) != 2*maxInFlight {
			t.Errorf("%d calls at once, %d in all", before, len(s.calls))
		}
	})
}

func TestMCPReachesTheSessionAsHTTPDoes(t *testing.T) {
	s := &session{}
	srv := httptest.NewServer(http.StripPrefix("/secret", New(brief, s)))
	defer srv.Close()
	client, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).
		Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: srv.URL + "/secret" + MCPPath}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()

	list, err := client.ListTools(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	const want = `[{"description":"Works.","inputSchema":{"required":["n"],"type":"object"},"name":"ok"},{"inputSchema":{"type":"object"},"name":"invalid"}]`
	if got := string(world.JSON(list.Tools)); got != want {
		t.Errorf("tools = %s", got)
	}

	calls := []string{`ok {"n":1}`, `ok {}`, `invalid [1]`, `unknown {}`, relayTool + ` {}`}
	for _, call := range calls {
		name, args, _ := strings.Cut(call, " ")
		got, err := client.CallTool(t.Context(), &mcp.CallToolParams{Name: name, Arguments: json.RawMessage(args)})
		if err != nil {
			t.Fatalf("%s: %v", call, err)
		}
		want, _ := new(session).Call(name, nil)
		if got.IsError != (want.Status != world.OK) || got.Content[0].(*mcp.TextContent).Text != string(want.Body) ||
			string(world.JSON(got.StructuredContent)) != string(want.Body) {
			t.Errorf("%s gave %s", call, world.JSON(got))
		}
	}
	if !slices.Equal(s.calls, calls) {
		t.Errorf("the session saw %q", s.calls)
	}
}

func FuzzMCP(f *testing.F) {
	f.Add(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"ok","arguments":null}}`)
	f.Add(`{"jsonrpc":"2.0","id":1,"method":"tools/call"}`)
	f.Add(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":null}`)
	f.Add(`{"jsonrpc":"2.0","id":1,"method":"tools/list","params":{"cursor":"x"}}`)
	f.Add(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18"}}`)
	f.Fuzz(func(t *testing.T, body string) {
		s, w := &session{}, httptest.NewRecorder()
		r := httptest.NewRequestWithContext(t.Context(), http.MethodPost, MCPPath, strings.NewReader(body))
		r.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
		if New(brief, s).ServeHTTP(w, r); w.Code >= 500 || len(s.calls) > 1 {
			t.Fatalf("%d %s, calls %q", w.Code, w.Body, s.calls)
		}
	})
}

package model

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"skillforest/internal/arena/model/modeltest"
	"skillforest/internal/arena/trace"
)

// An upstream answers any path with its responses in order, repeating the last.
type upstream struct {
	responses []modeltest.Response

	mu       sync.Mutex
	requests []*http.Request
	bodies   []string
}

func (u *upstream) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	u.mu.Lock()
	defer u.mu.Unlock()
	resp := u.responses[min(len(u.bodies), len(u.responses)-1)]
	u.requests, u.bodies = append(u.requests, r), append(u.bodies, string(body))
	w.WriteHeader(resp.Status)
	_, _ = io.WriteString(w, resp.Raw)
}

func serve(t *testing.T, cfg Config, responses ...modeltest.Response) (*Client, *upstream) {
	t.Helper()
	u := &upstream{responses: responses}
	srv := httptest.NewServer(u)
	t.Cleanup(srv.Close)
	cfg.URL = srv.URL + "/v1"
	return newClient(t, cfg), u
}

// Every reply here counts 5 tokens in and 3 out.
var apis = map[API]struct{ hello, limit, ok, cut string }{
	Chat: {hello, "max_tokens",
		`{"choices":[{"message":{"content":"ok"}}],"usage":{"prompt_tokens":5,"completion_tokens":3}}`,
		`{"choices":[{"message":{},"finish_reason":"length"}],"usage":{"prompt_tokens":5,"completion_tokens":3}}`},
	Responses: {`{"input":"hello"}`, "max_output_tokens",
		`{"output":[{"type":"message","content":[{"type":"output_text","text":"ok"}]}],"usage":{"input_tokens":5,"output_tokens":3}}`,
		`{"status":"incomplete","usage":{"input_tokens":5,"output_tokens":3}}`},
	Messages: {hello, "max_tokens",
		`{"content":[{"type":"text","text":"ok"}],"usage":{"input_tokens":5,"output_tokens":3}}`,
		`{"stop_reason":"max_tokens","usage":{"input_tokens":5,"output_tokens":3}}`},
}

func TestEveryAPIIsRetriedMeteredAndCached(t *testing.T) {
	dir := t.TempDir()
	for api, tc := range apis {
		budget := NewBudget(Caps{}, trace.Tokens{}, nil)
		c, u := serve(t, Config{Budget: budget, Cache: dir}, raw(529, "overloaded"), raw(429, ""), raw(200, tc.ok))
		for _, cached := range []bool{false, true} {
			reply := must(send(t, c, api, tc.hello, "scope"))
			if string(reply.Message) != `{"role":"assistant","content":"ok"}` || reply.Cached != cached || reply.Tokens != budget.Spent() || total(reply.Tokens) != 8 {
				t.Errorf("%s: reply %+v, spent %+v", api, reply, budget.Spent())
			}
		}
		last := u.requests[len(u.requests)-1]
		if len(u.requests) != 3 || last.URL.Path != "/v1"+api.Path() || last.Header.Get("Authorization") != "Bearer "+testKey ||
			(last.Header.Get("X-Api-Key") == testKey && last.Header.Get("Anthropic-Version") != "") != (api == Messages) {
			t.Errorf("%s: %d requests, the last to %s with %v", api, len(u.requests), last.URL, last.Header)
		}
	}
}

func TestEveryAPIIsHeldToTheCap(t *testing.T) {
	const limit = 2000
	for api, tc := range apis {
		c, u := serve(t, Config{Budget: NewBudget(Caps{Tokens: limit}, trace.Tokens{}, nil)}, raw(200, tc.cut))
		_, err := send(t, c, api, `{"`+tc.limit+`":999999,`+tc.hello[1:], "")
		var sent counts
		if !errors.Is(err, ErrBudget) || json.Unmarshal([]byte(u.bodies[0]), &sent) != nil || sent.of(tc.limit) == 0 ||
			sent.of(tc.limit)+int64(len(u.bodies[0]))+routes[api].overhead > limit {
			t.Errorf("%s: error %v after %s", api, err, u.bodies)
		}
	}
}

func TestAMissingAPIIsNoDeadProvider(t *testing.T) {
	for _, tc := range []struct {
		resp modeltest.Response
		// Whose fault it is at first, once chat has answered, and once the API has.
		blame [3]string
	}{
		{raw(404, "404 page not found"), [3]string{"request", "request", "fatal"}},
		{raw(405, ""), [3]string{"request", "request", "fatal"}},
		{raw(501, ""), [3]string{"request", "request", "provider"}},
		{raw(500, `{"error":{"message":"not implemented"}}`), [3]string{"request", "request", "provider"}},
		{raw(200, "<!doctype html>"), [3]string{"request", "request", "provider"}},
		{raw(200, `{"error":"Unexpected endpoint or method."}`), [3]string{"request", "request", "provider"}},
		{raw(403, "Missing Authentication Token"), [3]string{"fatal", "request", "fatal"}},
		{raw(404, "model m not found"), [3]string{"fatal", "request", "fatal"}},
		{raw(302, ""), [3]string{"fatal", "request", "fatal"}},
		{raw(402, ""), [3]string{"fatal", "fatal", "fatal"}},
		{raw(503, ""), [3]string{"provider", "provider", "provider"}},
	} {
		for _, api := range []API{Responses, Messages} {
			var heard string
			budget := NewBudget(Caps{}, trace.Tokens{}, nil)
			c, _ := serve(t, Config{Retries: -1, Budget: budget, Warn: func(w string) { heard = w }},
				tc.resp, raw(200, apis[Chat].ok), tc.resp, raw(200, apis[api].ok), tc.resp)
			for i, next := range []API{Chat, api, ""} {
				_, err := send(t, c, api, apis[api].hello, "")
				explained := err != nil && strings.Contains(err.Error(), "use chat completions") && strings.Contains(heard, routes[api].title)
				if blame(err) != tc.blame[i] || explained != (blame(err) == "request") {
					t.Errorf("%s, %+v, call %d: %s error %v; heard %q", api, tc.resp, i, blame(err), err, heard)
				}
				if next != "" {
					must(send(t, c, next, apis[next].hello, ""))
				}
			}
			if total(budget.Spent()) != 16 {
				t.Errorf("%s, %+v: spent %+v", api, tc.resp, budget.Spent())
			}
		}
	}
}

// A rebuilding is a request, what is sent for it, and what a trace holds of it.
type rebuilding struct{ given, sent, transcript string }

func checkRebuilt(t *testing.T, api API, cases []rebuilding) {
	t.Helper()
	for _, tc := range cases {
		c, u := serve(t, Config{}, raw(200, apis[api].ok))
		must(send(t, c, api, tc.given, ""))
		if got := string(encode(must(Parse(api, []byte(tc.given))).Transcript)); u.bodies[0] != tc.sent || got != tc.transcript {
			t.Errorf("sent %s\nwant %s\ntold %s\nwant %s", u.bodies[0], tc.sent, got, tc.transcript)
		}
	}
}

func checkRefused(t *testing.T, api API, cases map[string]string) {
	t.Helper()
	for fields, says := range cases {
		request := strings.TrimSuffix(apis[api].hello, "}") + "," + fields + "}"
		if _, err := Parse(api, []byte(request)); blame(err) != "request" || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: error %v, want it to say %q", fields, err, says)
		}
	}
}

// A reading is a server's answer and what comes of it. The whole reply has all
// of has. A failure has only has, in its error.
type reading struct {
	body, message, finish string
	tokens                trace.Tokens
	has                   []string
}

func checkRead(t *testing.T, api API, cases []reading) {
	t.Helper()
	for _, tc := range cases {
		c, _ := serve(t, Config{Retries: -1}, raw(200, tc.body))
		reply, err := send(t, c, api, apis[api].hello, "")
		got := string(reply.Completion)
		if blame(err) == "provider" {
			got = err.Error()
		}
		if string(reply.Message) != tc.message || reply.Finish != tc.finish || tc.tokens != (trace.Tokens{}) && reply.Tokens != tc.tokens || strings.Contains(got, "private") {
			t.Errorf("%s\ngave %s, %s, %+v, %v in %s", tc.body, reply.Message, reply.Finish, reply.Tokens, err, got)
		}
		for _, want := range tc.has {
			if !strings.Contains(got, want) {
				t.Errorf("%s\nlacks %s", got, want)
			}
		}
	}
}

func sse(data ...string) string {
	return "event: e\ndata: " + strings.Join(data, "\n\nevent: e\ndata: ") + "\n\n"
}

// fuzzRequest checks that a rebuilt request holds nothing that rebuilding would
// take out, and names the run's model.
func fuzzRequest(f *testing.F, api API, seeds []rebuilding) {
	for _, tc := range seeds {
		f.Add([]byte(tc.given))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := Parse(api, data)
		if err != nil {
			return
		}
		once := r.body.encode(terms{model: "m", limit: r.limit})
		again, err := Parse(api, once)
		if err != nil {
			t.Fatalf("%s: %v", once, err)
		}
		if twice := again.body.encode(terms{model: "m", limit: again.limit}); !bytes.Equal(once, twice) || !bytes.HasPrefix(once, []byte(`{"model":"m",`)) {
			t.Fatalf("%s became %s", once, twice)
		}
	})
}

// fuzzReply checks that what is read is counted, and can be sent back by replay.
func fuzzReply(f *testing.F, api API, seeds []reading, replay func(whole map[string]json.RawMessage) string) {
	for _, tc := range seeds {
		f.Add([]byte(tc.body))
	}
	req := must(Parse(api, []byte(apis[api].hello)))
	f.Fuzz(func(t *testing.T, data []byte) {
		reply, err := req.body.read(bytes.ToValidUTF8(data, nil), nil, "m")
		if err != nil {
			return
		}
		var whole map[string]json.RawMessage
		if err := json.Unmarshal(reply.Completion, &whole); err != nil || reply.Tokens.Prompt < 1 || reply.Tokens.Completion < 1 {
			t.Fatalf("%+v: %v", reply, err)
		}
		if _, err := Parse(api, []byte(replay(whole))); err != nil {
			t.Fatalf("%s cannot be replayed: %v", reply.Completion, err)
		}
	})
}

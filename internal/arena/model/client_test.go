package model

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"skillforest/internal/arena/model/modeltest"
	"skillforest/internal/arena/trace"
)

const (
	testKey = "sk-test/0123456789abcdef"
	hello   = `{"messages":[{"role":"user","content":"hello"}]}`
)

type script = func(modeltest.Request) modeltest.Response

// connect returns a client with quick retries for a scripted server.
func connect(t *testing.T, cfg Config, s script) (*Client, *modeltest.Server) {
	t.Helper()
	srv := modeltest.New(t, s)
	cfg.URL = srv.URL
	return newClient(t, cfg), srv
}

func newClient(t *testing.T, cfg Config) *Client {
	t.Helper()
	cfg.Key, cfg.Name, cfg.Backoff = testKey, "m", time.Microsecond
	c, err := New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func chat(t *testing.T, c *Client, request string) (Completion, Reply) {
	t.Helper()
	reply, err := c.Chat(t.Context(), []byte(request), 0)
	if err != nil {
		t.Fatal(err)
	}
	var done Completion
	if err := json.Unmarshal(reply.Completion, &done); err != nil {
		t.Fatal(err)
	}
	return done, reply
}

func total(t trace.Tokens) int64 { return t.Prompt + t.Completion }

func raw(status int, body string) modeltest.Response {
	return modeltest.Response{Status: status, Raw: body}
}

// blame names the kind of a Chat error.
func blame(err error) string {
	var request *RequestError
	var provider *ProviderError
	switch {
	case errors.As(err, &request):
		return "request"
	case errors.As(err, &provider) && provider.Fatal:
		return "fatal"
	case errors.As(err, &provider):
		return "provider"
	}
	return "neither"
}

func TestChat(t *testing.T) {
	c, srv := connect(t, Config{}, modeltest.Turns(modeltest.Response{Content: "hi", PromptTokens: 7, CompletionTokens: 2}))
	done, reply := chat(t, c, hello)
	if string(reply.Message) != `{"role":"assistant","content":"hi"}` || reply.Tokens != (trace.Tokens{Prompt: 7, Completion: 2}) {
		t.Errorf("reply = %s, %+v", reply.Message, reply.Tokens)
	}
	if done.Model != c.Name() || done.Object != "chat.completion" || done.Usage.Total != 9 {
		t.Errorf("completion = %s", reply.Completion)
	}
	if got := srv.Requests()[0].Header.Get("Authorization"); got != "Bearer "+testKey {
		t.Errorf("Authorization = %q", got)
	}
}

func TestNew(t *testing.T) {
	for given, want := range map[string]string{
		"http://h/v1":                    "http://h/v1/chat/completions",
		" http://h/v1// ":                "http://h/v1/chat/completions",
		"https://h/v1/chat/completions/": "https://h/v1/chat/completions",
		"https://h/d?api-version=1":      "https://h/d/chat/completions?api-version=1",
	} {
		if got := newClient(t, Config{URL: given}).server.url(Chat); got != want {
			t.Errorf("%q leads to %q, want %q", given, got, want)
		}
	}
	for _, tc := range []struct {
		cfg  Config
		cure string
	}{
		{Config{URL: "http://h"}, "--model NAME"},
		{Config{Name: "m"}, "--model-url"},
		{Config{Name: "m", URL: "localhost:8080/v1"}, "--model-url"},
		{Config{Name: "m", URL: "http://[secret"}, "--model-url"},
		{Config{Name: "m", URL: "http://u:secret@h"}, "OPENAI_API_KEY"},
		{Config{Name: "m", URL: "http://h", Key: "secret\nx"}, "OPENAI_API_KEY"},
	} {
		_, err := New(tc.cfg)
		if err == nil || !strings.Contains(err.Error(), tc.cure) || strings.Contains(err.Error(), "secret") {
			t.Errorf("New(%+v) = %v, want an error that names %s and no secret", tc.cfg, err, tc.cure)
		}
	}
}

func TestWhoseFault(t *testing.T) {
	const all, limited = 1 + defaultRetries, 1 + defaultRetries + extraRateLimitRetries
	for _, tc := range []struct {
		name  string
		resp  modeltest.Response
		blame string
		tries int
		says  string
	}{
		{"bad request", modeltest.Fail(400, "bad temperature"), "request", 1, "400: bad temperature"},
		{"too large", raw(413, "<h1>Too\nlarge</h1>"), "request", 1, "<h1>Too large</h1>"},
		{"FastAPI's list", raw(422, `{"detail":[{"msg":"field required"}]}`), "request", 1, "field required"},
		{"overfull as 500", modeltest.Fail(500, "the request exceeds the available context size"), "request", 1, "context size"},
		{"overfull in a 200", raw(200, `{"error":{"message":"Provider error","metadata":{"raw":"prompt is too long"}}}`), "request", 1, "too long"},
		{"flagged", modeltest.Fail(403, "your input was flagged"), "request", 1, "flagged"},
		{"wrong key", modeltest.Fail(401, "no"), "fatal", 1, "OPENAI_API_KEY"},
		{"wrong key as 400", raw(400, `[{"error":{"message":"API key not valid"}}]`), "fatal", 1, "OPENAI_API_KEY"},
		{"no credit", raw(402, `{"detail":"Quota exceeded"}`), "fatal", 1, "Quota exceeded; add credit"},
		{"no credit as 429", raw(429, `{"error":{"message":"x","code":"insufficient_quota"}}`), "fatal", 1, "add credit"},
		{"no credit in a 200", raw(200, `{"error":{"message":"x","code":402}}`), "fatal", 1, "add credit"},
		{"unknown model", raw(404, `{"error":"model 'm' not found"}`), "fatal", 1, `--model "m"`},
		{"unknown model as 400", modeltest.Fail(400, "m is not a valid model ID"), "fatal", 1, `--model "m"`},
		{"no tool calling", modeltest.Fail(400, "m does not support tools"), "fatal", 1, "tool calling"},
		{"no instance", raw(503, `{"detail":"No instances available"}`), "provider", all, "No instances available"},
		{"full", raw(429, `{"detail":"Infrastructure is at maximum capacity"}`), "provider", limited, "maximum capacity"},
		{"daily quota", modeltest.Fail(429, "limit"), "provider", limited, "--jobs"},
		{"gateway timeout", modeltest.Fail(504, ""), "provider", 1 + timeoutRetries, "504"},
		{"error beside choices", raw(200, `{"error":{"message":"died"},"choices":[{"message":{"content":"x"}}]}`), "provider", all, "died"},
		{"error in a choice", raw(200, `{"choices":[{"message":{"content":"x"},"error":{"message":"died"}}]}`), "provider", all, "died"},
		{"error mid-stream", raw(200, "data: {\"choices\":[{\"delta\":{\"content\":\"x\"}}]}\n\ndata: {\"error\":{\"message\":\"died\"}}\n"), "provider", all, "died"},
		{"broken stream", raw(200, `data: {"choices":[{"delta":{"content":"x"}}]}`), "provider", all, "ended early"},
		{"empty body", raw(200, " "), "provider", all, "empty"},
		{"web page", raw(200, "<html>"), "provider", all, "/v1"},
		{"no choices", raw(200, `{"choices":[]}`), "provider", all, "no message"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			c, srv := connect(t, Config{}, modeltest.Turns(tc.resp))
			_, err := c.Chat(t.Context(), []byte(hello), 0)
			if blame(err) != tc.blame || srv.Count() != tc.tries || !strings.Contains(err.Error(), tc.says) {
				t.Errorf("%s error after %d tries: %v\nwant %s after %d, saying %q", blame(err), srv.Count(), err, tc.blame, tc.tries, tc.says)
			}
		})
	}
}

func TestAnAgentCannotStopTheRunByBeingQuoted(t *testing.T) {
	c, _ := connect(t, Config{}, modeltest.Turns(modeltest.Fail(400, "bad schema type: Invalid API key")))
	for _, word := range []string{`Invalid API key`, `\u0049nvalid API key`} {
		request := `{"messages":[{"role":"user","content":"x"}],"tools":[{"type":"function","function":{"name":"f","parameters":{"type":"` + word + `"}}}]}`
		if _, err := c.Chat(t.Context(), []byte(request), 0); blame(err) != "request" {
			t.Errorf("%s: %s error: %v", word, blame(err), err)
		}
	}
}

func TestRetriesGetPastAPassingFault(t *testing.T) {
	c, srv := connect(t, Config{}, modeltest.Sequence(modeltest.Fail(500, ""), modeltest.Fail(429, ""), raw(200, "junk"), modeltest.Say("ok")))
	if done, _ := chat(t, c, hello); done.Choices[0].Message.Content != "ok" || srv.Count() != 4 {
		t.Errorf("got %+v after %d tries", done, srv.Count())
	}
}

func TestDeadServerCostsNothing(t *testing.T) {
	srv := httptest.NewServer(nil)
	srv.Close()
	budget := NewBudget(Caps{}, trace.Tokens{}, nil)
	_, err := newClient(t, Config{URL: srv.URL + "?key=secret", Budget: budget}).Chat(t.Context(), []byte(hello), 0)
	if blame(err) != "provider" || !strings.Contains(err.Error(), "cannot be reached") || strings.Contains(err.Error(), "secret") || total(budget.Spent()) != 0 {
		t.Errorf("%s error, %d spent: %v", blame(err), total(budget.Spent()), err)
	}
}

func TestSlowServer(t *testing.T) {
	c, _ := connect(t, Config{RequestTimeout: 10 * time.Millisecond}, modeltest.Turns(modeltest.Response{Hang: true}))
	if _, err := c.Chat(t.Context(), []byte(hello), 0); blame(err) != "provider" || errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("%s error: %v", blame(err), err)
	}
}

func TestOversizedReply(t *testing.T) {
	c, _ := connect(t, Config{Retries: -1}, modeltest.Turns(raw(200, strings.Repeat(" ", maxReplyBytes+1))))
	if _, err := c.Chat(t.Context(), []byte(hello), 0); blame(err) != "provider" || !strings.Contains(err.Error(), "larger") {
		t.Errorf("%s error: %v", blame(err), err)
	}
}

func TestRedirectIsNotFollowed(t *testing.T) {
	other := modeltest.New(t, modeltest.Turns(modeltest.Say("hi")))
	c, _ := connect(t, Config{}, modeltest.Turns(modeltest.Response{Status: 307, Header: http.Header{"Location": {other.URL + "/chat/completions"}}}))
	if _, err := c.Chat(t.Context(), []byte(hello), 0); blame(err) != "fatal" || other.Count() != 0 {
		t.Errorf("%s error, %d requests elsewhere: %v", blame(err), other.Count(), err)
	}
}

func TestErrorsNeverHoldTheKey(t *testing.T) {
	for _, resp := range []modeltest.Response{
		modeltest.Fail(400, "header was Bearer "+testKey),
		modeltest.Fail(401, "Incorrect key: sk-test*****cdef"),
		modeltest.Fail(500, strings.Repeat("x", maxQuotedRunes-10)+testKey),
		raw(200, "echo "+testKey),
		raw(200, `{"echo":"`+strings.ReplaceAll(testKey, "/", `\/`)+`"}`),
	} {
		c, _ := connect(t, Config{Retries: -1}, modeltest.Turns(resp))
		if _, err := c.Chat(t.Context(), []byte(hello), 0); err == nil || strings.Contains(err.Error(), "sk-test") || !strings.Contains(err.Error(), "[key]") {
			t.Errorf("error = %v", err)
		}
	}
}

func TestCompletionLimit(t *testing.T) {
	for _, tc := range []struct {
		fields     string
		left, want int64
	}{
		{``, 0, defaultCompletionTokens},
		{``, 1_000_000, defaultCompletionTokens},
		{``, 5, 5},
		{`,"max_tokens":-1`, 0, defaultCompletionTokens},
		{`,"max_tokens":100`, 500, 100},
		{`,"max_completion_tokens":900`, 500, 500},
		{`,"max_tokens":999999999`, 0, maxCompletionTokens},
	} {
		c, srv := connect(t, Config{}, modeltest.Turns(modeltest.Say("ok")))
		if _, err := c.Chat(t.Context(), []byte(hello[:len(hello)-1]+tc.fields+"}"), tc.left); err != nil {
			t.Fatal(err)
		}
		if got := srv.Requests()[0].MaxTokens; got != tc.want {
			t.Errorf("%+v: sent %d", tc, got)
		}
	}
}

func TestServerThatWantsTheNewLimitName(t *testing.T) {
	c, srv := connect(t, Config{}, func(r modeltest.Request) modeltest.Response {
		if strings.Contains(string(r.Body), `"max_tokens"`) {
			return modeltest.Fail(400, "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.")
		}
		return modeltest.Say("ok")
	})
	chat(t, c, hello)
	chat(t, c, hello)
	if all := srv.Requests(); len(all) != 3 || all[2].MaxTokens != defaultCompletionTokens {
		t.Errorf("sent %d requests, want one refusal and two with a limit", len(all))
	}
}

func TestServerWithASmallLimit(t *testing.T) {
	for _, message := range []string{
		"max_tokens is too large: 8192. This model supports at most 3000 completion tokens",
		"'max_tokens' or 'max_completion_tokens' is too large: 8192. This model's maximum context length is 4096 tokens",
		"This model's maximum context length is 4096 tokens. However, you requested 8500 tokens (308 in the messages, 8192 in the completion)",
	} {
		c, srv := connect(t, Config{}, func(r modeltest.Request) modeltest.Response {
			if r.MaxTokens > 3000 {
				return modeltest.Fail(400, message)
			}
			return modeltest.Say("ok")
		})
		if chat(t, c, hello); srv.Count() != 3 {
			t.Errorf("%d tries for %q, want 3", srv.Count(), message)
		}
		c, _ = connect(t, Config{}, modeltest.Turns(modeltest.Fail(400, message)))
		if _, err := c.Chat(t.Context(), []byte(hello), 0); blame(err) != "request" {
			t.Errorf("when no limit is small enough: %s error: %v", blame(err), err)
		}
	}
}

// Chat parses and sends a chat-completions request, past the cache.
func (c *Client) Chat(ctx context.Context, request []byte, maxCompletion int64) (Reply, error) {
	req, err := Parse(Chat, request)
	if err != nil {
		return Reply{}, err
	}
	return c.Send(ctx, req, maxCompletion, "")
}

//go:build linux

package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"
)

// script is the calls that the mock asks for, each with a word that only its result holds.
var script = []struct{ tool, proof string }{
	{"read_notices", "standing"},
	{"get_portfolio", "fees_paid"},
	{"get_prices", "previous_close"},
}

// An episode's last model call gives the answer.
var modelCalls = len(script) + 1

const answer = "cash: 100.00"

// A mock is a model server on loopback. It parses nothing, to leave the CPU to what is measured.
type mock struct {
	*httptest.Server
	latency time.Duration

	mu           sync.Mutex
	calls, tools int
	last         []byte // a request that ended an episode
}

func startMock(latency time.Duration) *mock {
	m := &mock{latency: latency}
	m.Server = httptest.NewServer(m)
	return m
}

func (m *mock) url() string { return m.URL + "/v1" }

func (m *mock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	due := time.Now().Add(m.latency)
	body := make([]byte, max(0, r.ContentLength))
	if _, err := io.ReadFull(r.Body, body); err != nil || len(body) == 0 || r.URL.Path != "/v1/chat/completions" {
		http.NotFound(w, r)
		return
	}
	turn := bytes.Count(body, []byte(`"tool_call_id"`))
	message, finish := fmt.Sprintf(`"content":%q`, answer), "stop"
	ask := func(tool string) {
		message = fmt.Sprintf(`"content":null,"tool_calls":[{"id":"call_%d","type":"function","function":{"name":%q,"arguments":"{}"}}]`, turn, tool)
		finish = "tool_calls"
	}
	if bytes.Contains(body, []byte(`"get_balance"`)) { // Skillforest's preflight
		ask("get_balance")
	} else if m.count(turn, body); turn < len(script) {
		ask(script[turn].tool)
	}
	time.Sleep(time.Until(due))
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"id":"chatcmpl-1","object":"chat.completion","created":1,"model":"mock","choices":[{"index":0,"message":{"role":"assistant",%s},"finish_reason":%q}],`+
		`"usage":{"prompt_tokens":%d,"completion_tokens":20,"total_tokens":%d}}`, message, finish, len(body)/4, len(body)/4+20)
}

func (m *mock) count(turn int, body []byte) {
	ran := turn > 0 && turn <= len(script) && bytes.Contains(body, []byte(script[turn-1].proof))
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.calls++; ran {
		m.tools++
	}
	if turn == len(script) && m.last == nil {
		m.last = slices.Clone(body)
	}
}

// check fails unless exactly so many episodes were played in full since the last check.
func (m *mock) check(episodes int) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	calls, tools := m.calls, m.tools
	m.calls, m.tools = 0, 0
	if calls != episodes*modelCalls || tools != episodes*len(script) {
		return fmt.Errorf("the mock saw %d model calls and %d tool results, where %d episodes make %d and %d", calls, tools, episodes, episodes*modelCalls, episodes*len(script))
	}
	return nil
}

//go:build linux

package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
)

// A mock is one validator's model server. It gives up on every task, which costs the least.
type mock struct {
	*httptest.Server
	cut     atomic.Bool
	refused atomic.Int64
}

func startMock() *mock {
	m := &mock{}
	m.Server = httptest.NewServer(m)
	return m
}

func (m *mock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	switch {
	case err != nil:
		return
	case !m.cut.Load():
	case m.refused.Add(1)%2 == 0:
		panic(http.ErrAbortHandler) // hangs up
	default:
		http.Error(w, `{"error": {"message": "cut"}}`, http.StatusServiceUnavailable)
		return
	}
	message, finish := `"content":"I cannot say."`, "stop"
	if bytes.Contains(body, []byte(`"get_balance"`)) && !bytes.Contains(body, []byte(`"tool_call_id"`)) { // the preflight
		message, finish = `"tool_calls":[{"id":"call_1","type":"function","function":{"name":"get_balance","arguments":"{}"}}]`, "tool_calls"
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"model":"mock","choices":[{"message":{"role":"assistant",%s},"finish_reason":%q}],"usage":{"prompt_tokens":%d,"completion_tokens":10}}`,
		message, finish, len(body)/4)
}

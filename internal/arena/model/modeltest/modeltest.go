// Package modeltest serves a scripted model on loopback, for tests. Its types
// are its own, so that it reads the client's requests as a stranger would.
package modeltest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// A Request is a chat request as the server received it.
type Request struct {
	// N counts the server's requests from 1.
	N        int
	Model    string
	Messages []Message
	Tools    []string // their names
	// MaxTokens is the completion limit, under either of its names.
	MaxTokens int64
	Header    http.Header
	Body      []byte
}

// Last returns the newest message.
func (r Request) Last() Message { return r.Messages[len(r.Messages)-1] }

// Turn counts the model's earlier replies in this conversation.
func (r Request) Turn() int {
	n := 0
	for _, m := range r.Messages {
		if m.Role == "assistant" {
			n++
		}
	}
	return n
}

// A Message is one turn of a request.
type Message struct {
	Role, Content string
	Calls         []Call
	CallID        string // of the call that a tool message answers
}

// A Call is a tool call. In a Response, an empty ID is filled in.
type Call struct{ ID, Name, Args string }

// A Response says how to answer. The zero value is an empty message.
type Response struct {
	Content string
	Calls   []Call
	// Finish defaults to "stop" or "tool_calls".
	Finish string
	// PromptTokens and CompletionTokens default to a quarter of the bytes. A
	// completion beyond the request's limit is cut to it, and ends in "length".
	PromptTokens, CompletionTokens int64
	NoUsage                        bool

	// A Status other than 0 or 200 sends Content as an OpenAI error.
	Status int
	Header http.Header
	// Raw, if not empty, is the whole body.
	Raw string
	// Hang sends nothing until the client gives up or the test ends.
	Hang bool
}

// Say answers with text.
func Say(text string) Response { return Response{Content: text} }

// Use answers with one tool call.
func Use(tool, args string) Response { return Response{Calls: []Call{{Name: tool, Args: args}}} }

// Fail answers with an error.
func Fail(status int, message string) Response { return Response{Status: status, Content: message} }

// Turns plays the same responses in every conversation, repeating the last.
func Turns(responses ...Response) func(Request) Response {
	return func(r Request) Response { return responses[min(r.Turn(), len(responses)-1)] }
}

// Sequence plays responses in the order that requests arrive, repeating the last.
func Sequence(responses ...Response) func(Request) Response {
	return func(r Request) Response { return responses[min(r.N, len(responses))-1] }
}

// A Server is an OpenAI-compatible server that lasts as long as its test.
type Server struct {
	// URL is the base URL, ending in /v1.
	URL string

	t      testing.TB
	script func(Request) Response
	ended  chan struct{}

	mu       sync.Mutex
	requests []Request
	tokens   int64
}

// New starts a server that answers with script, which may be called concurrently.
func New(t testing.TB, script func(Request) Response) *Server {
	s := &Server{t: t, script: script, ended: make(chan struct{})}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/chat/completions", s.chat)
	listener := httptest.NewServer(mux)
	t.Cleanup(func() {
		close(s.ended)
		listener.Close()
	})
	s.URL = listener.URL + "/v1"
	return s
}

// Requests returns the requests so far, in order of arrival.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Count is the number of requests so far.
func (s *Server) Count() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.requests)
}

// Tokens is what a provider would bill for the completions so far, Raw ones aside.
func (s *Server) Tokens() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.tokens
}

type object = map[string]any

func (s *Server) chat(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // the client left
	}
	req, err := decode(body)
	if err != nil {
		s.t.Errorf("modeltest: bad request: %v: %.300s", err, body)
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	req.Header = r.Header
	s.mu.Lock()
	req.N = len(s.requests) + 1
	s.requests = append(s.requests, req)
	s.mu.Unlock()

	resp := s.script(req)
	if resp.Hang {
		select {
		case <-r.Context().Done():
		case <-s.ended:
		}
		return
	}
	status := cmp.Or(resp.Status, http.StatusOK)
	w.Header().Set("Content-Type", "application/json")
	maps.Copy(w.Header(), resp.Header)
	w.WriteHeader(status)
	switch {
	case resp.Raw != "":
		_, _ = io.WriteString(w, resp.Raw)
	case status != http.StatusOK:
		_ = json.NewEncoder(w).Encode(object{"error": object{"message": resp.Content}})
	default:
		_ = json.NewEncoder(w).Encode(s.complete(req, resp))
	}
}

func decode(body []byte) (Request, error) {
	type function struct{ Name, Arguments string }
	var wire struct {
		Model    string
		Messages []struct {
			Role, Content string
			CallID        string `json:"tool_call_id"`
			Calls         []struct {
				ID       string
				Function function
			} `json:"tool_calls"`
		}
		Tools               []struct{ Function function }
		MaxTokens           int64 `json:"max_tokens"`
		MaxCompletionTokens int64 `json:"max_completion_tokens"`
	}
	err := json.Unmarshal(body, &wire)
	req := Request{Model: wire.Model, MaxTokens: max(wire.MaxTokens, wire.MaxCompletionTokens), Body: body}
	for _, m := range wire.Messages {
		message := Message{Role: m.Role, Content: m.Content, CallID: m.CallID}
		for _, c := range m.Calls {
			message.Calls = append(message.Calls, Call{c.ID, c.Function.Name, c.Function.Arguments})
		}
		req.Messages = append(req.Messages, message)
	}
	for _, t := range wire.Tools {
		req.Tools = append(req.Tools, t.Function.Name)
	}
	return req, err
}

func (s *Server) complete(req Request, resp Response) object {
	message := object{"role": "assistant", "content": resp.Content}
	finish, size := "stop", len(resp.Content)
	var calls []object
	for i, c := range resp.Calls {
		calls = append(calls, object{
			"id":       cmp.Or(c.ID, fmt.Sprintf("call_%d_%d", req.Turn(), i)),
			"type":     "function",
			"function": object{"name": c.Name, "arguments": c.Args},
		})
		message["tool_calls"], finish = calls, "tool_calls"
		size += len(c.Name) + len(c.Args)
	}
	finish = cmp.Or(resp.Finish, finish)
	prompt := cmp.Or(resp.PromptTokens, int64(len(req.Body)/4+1))
	completion := cmp.Or(resp.CompletionTokens, int64(size/4+1))
	if req.MaxTokens > 0 && completion > req.MaxTokens {
		completion, finish = req.MaxTokens, "length"
	}
	s.mu.Lock()
	s.tokens += prompt + completion
	s.mu.Unlock()

	whole := object{
		"id": fmt.Sprintf("chatcmpl-%d", req.N), "object": "chat.completion", "created": 1, "model": req.Model,
		"choices": []object{{"index": 0, "message": message, "finish_reason": finish}},
	}
	if !resp.NoUsage {
		whole["usage"] = object{"prompt_tokens": prompt, "completion_tokens": completion, "total_tokens": prompt + completion}
	}
	return whole
}

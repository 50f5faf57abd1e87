package model

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

// MaxRequestBytes bounds a request: about a million tokens of English.
const MaxRequestBytes = 4 << 20

const (
	// maxRequestValues bounds the memory that decoding takes: three bytes of
	// JSON can stand for a whole Message.
	maxRequestValues = 100_000
	// defaultCompletionTokens is the limit of a request that sets none.
	defaultCompletionTokens = 8192
	maxCompletionTokens     = 32768
	// minHalvedTokens ends the halving of a limit that the server finds too large.
	minHalvedTokens = 256
	// templateTokens allows for what a chat template adds to a prompt. For the
	// rest, the request's size is an upper bound: a token is at least a byte.
	templateTokens = 512
)

// A request is the allow-list. An agent's JSON is decoded into it and the
// server's is encoded from it, so no unknown, repeated or oddly cased key gets
// through. It has no n, which leaves the default of one choice.
type request struct {
	Model    string    `json:"model"`
	Messages []Message `json:"messages"`
	Stream   bool      `json:"stream"`

	Tools          []Tool          `json:"tools,omitempty"`
	ToolChoice     json.RawMessage `json:"tool_choice,omitempty"`
	ParallelCalls  *bool           `json:"parallel_tool_calls,omitempty"`
	ResponseFormat *responseFormat `json:"response_format,omitempty"`

	Temperature      *float64 `json:"temperature,omitempty"`
	TopP             *float64 `json:"top_p,omitempty"`
	PresencePenalty  *float64 `json:"presence_penalty,omitempty"`
	FrequencyPenalty *float64 `json:"frequency_penalty,omitempty"`
	Seed             *int64   `json:"seed,omitempty"`
	Stop             stops    `json:"stop,omitempty"`
	ReasoningEffort  string   `json:"reasoning_effort,omitempty"`

	MaxTokens           int64 `json:"max_tokens,omitempty"`
	MaxCompletionTokens int64 `json:"max_completion_tokens,omitempty"`

	// Functions is read only to be refused: dropping it would hide the tools.
	Functions []json.RawMessage `json:"functions,omitempty"`

	limit        int64 // of completion tokens, before the run's cap is applied
	newLimitName bool  // send it as max_completion_tokens
}

type responseFormat struct {
	Type       string `json:"type"`
	JSONSchema *struct {
		Name        string          `json:"name"`
		Description string          `json:"description,omitempty"`
		Schema      json.RawMessage `json:"schema,omitempty"`
		Strict      *bool           `json:"strict,omitempty"`
	} `json:"json_schema,omitempty"`
}

// stops is read from a string or a list of them.
type stops []string

func (s *stops) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*s = stops{""}
		return json.Unmarshal(data, &(*s)[0])
	}
	return json.Unmarshal(data, (*[]string)(s))
}

// parseRequest's error is a *RequestError.
func parseRequest(data []byte) (*request, error) {
	if len(data) > MaxRequestBytes {
		return nil, &RequestError{http.StatusRequestEntityTooLarge,
			fmt.Sprintf("the request has %d bytes; the limit is %d", len(data), MaxRequestBytes)}
	}
	if countValues(data) > maxRequestValues {
		return nil, &RequestError{http.StatusRequestEntityTooLarge,
			fmt.Sprintf("the request has more than %d JSON values", maxRequestValues)}
	}
	r := new(request)
	err := json.Unmarshal(bytes.ToValidUTF8(data, []byte("\uFFFD")), r)
	var wrongType *json.UnmarshalTypeError
	if errors.As(err, &wrongType) {
		err = fmt.Errorf("%s cannot be a JSON %.40s", cmp.Or(wrongType.Field, "the body"), wrongType.Value)
	}
	if err == nil {
		err = cmp.Or(r.cleanMessages(), r.cleanTools(), r.cleanFormat())
	}
	if err != nil {
		return nil, &RequestError{http.StatusBadRequest, "bad chat request: " + err.Error()}
	}
	r.limit = defaultCompletionTokens
	// Some servers take -1 for no limit, so it is no mistake to send one.
	if asked := cmp.Or(r.MaxCompletionTokens, r.MaxTokens); asked > 0 {
		r.limit = min(asked, maxCompletionTokens)
	}
	r.Stream, r.MaxTokens, r.MaxCompletionTokens = false, 0, 0
	return r, nil
}

// countValues counts roughly, by the commas and openings outside strings.
func countValues(data []byte) int {
	n, quoted := 0, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case !quoted && (c == ',' || c == '[' || c == '{'):
			n++
		}
	}
	return n
}

// cleanMessages leaves a history that every server takes.
func (r *request) cleanMessages() error {
	kept := r.Messages[:0]
	for i, m := range r.Messages {
		switch m.Role {
		case "developer":
			m.Role = "system"
		case "system", "user", "assistant", "tool":
		default:
			return fmt.Errorf("messages[%d] has the role %.40q; use system, user, assistant or tool", i, m.Role)
		}
		m.Content, m.Refusal = cmp.Or(m.Content, m.Refusal), ""
		if m.Role == "assistant" && m.Content == "" && len(m.ToolCalls) == 0 {
			continue // llama.cpp refuses an empty turn
		}
		for j := range m.ToolCalls {
			call := &m.ToolCalls[j]
			call.Type = "function"
			if !call.Function.Arguments.IsObject() {
				call.Function.Arguments = "{}" // or vLLM fails every later request
			}
		}
		kept = append(kept, m)
	}
	if r.Messages = kept; len(kept) == 0 {
		return errors.New("messages is empty")
	}
	return nil
}

// cleanTools admits functions only: a hosted tool would reach the network.
func (r *request) cleanTools() error {
	if len(r.Functions) > 0 {
		return errors.New("functions is not passed on; use tools")
	}
	for i, t := range r.Tools {
		if t.Type != "function" || t.Function.Name == "" {
			return fmt.Errorf(`tools[%d] needs the type "function" and a function's name; hosted tools are not passed on`, i)
		}
		if err := checkSchema(t.Function.Parameters); err != nil {
			return fmt.Errorf("tools[%d]: %w", i, err)
		}
	}
	if len(r.Tools) == 0 {
		r.ToolChoice, r.ParallelCalls = nil, nil
	}
	var err error
	r.ToolChoice, err = cleanToolChoice(r.ToolChoice)
	return err
}

func cleanToolChoice(raw json.RawMessage) (json.RawMessage, error) {
	if !present(raw) {
		return nil, nil
	}
	var mode string
	if json.Unmarshal(raw, &mode) == nil && (mode == "auto" || mode == "none" || mode == "required") {
		return encode(mode), nil
	}
	var t Tool
	if json.Unmarshal(raw, &t) == nil && t.Type == "function" && t.Function.Name != "" {
		return encode(Tool{Type: t.Type, Function: Function{Name: t.Function.Name}}), nil
	}
	return nil, errors.New(`tool_choice must be "auto", "none", "required" or a function`)
}

func (r *request) cleanFormat() error {
	switch f := r.ResponseFormat; {
	case f == nil:
	case f.Type == "text" || f.Type == "json_object":
		f.JSONSchema = nil
	case f.Type == "json_schema" && f.JSONSchema != nil:
		return checkSchema(f.JSONSchema.Schema)
	default:
		return errors.New("response_format must be text, json_object, or json_schema with its schema")
	}
	return nil
}

// checkSchema refuses a reference that a server might fetch. A schema is passed
// on as written, since its order steers the model; reading it token by token
// sees repeated keys too.
func checkSchema(schema json.RawMessage) error {
	dec := json.NewDecoder(bytes.NewReader(schema))
	dec.UseNumber()
	var before json.Token
	for token, err := dec.Token(); err == nil; token, err = dec.Token() {
		target, isText := token.(string)
		if isText && (before == "$ref" || before == "$dynamicRef") && !strings.HasPrefix(target, "#") {
			return errors.New(`a schema's $ref must start with "#"`)
		}
		before = token
	}
	return nil
}

// encode returns the body to send, with limit as its completion limit.
func (r request) encode(limit int64) []byte {
	if r.newLimitName {
		r.MaxCompletionTokens = limit
	} else {
		r.MaxTokens = limit
	}
	return encode(r)
}

func present(raw json.RawMessage) bool { return len(raw) > 0 && string(raw) != "null" }

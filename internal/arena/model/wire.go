package model

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"skillforest/internal/fastjson"
)

// The reasons why a completion ends. A server may give others.
const (
	FinishStop      = "stop"
	FinishToolCalls = "tool_calls"
	FinishLength    = "length"
	finishFiltered  = "content_filter"
)

// A Completion is a chat.completion. Those in a Reply have exactly one choice.
type Completion struct {
	ID      string   `json:"id"`
	Object  string   `json:"object"`
	Created int64    `json:"created"`
	Model   string   `json:"model"`
	Choices []Choice `json:"choices"`
	Usage   Usage    `json:"usage"`
}

// A Choice is a model's message and why it ended.
type Choice struct {
	Index        int     `json:"index"`
	Message      Message `json:"message"`
	FinishReason string  `json:"finish_reason"`
}

// Usage counts a completion's tokens.
type Usage struct {
	Prompt     int64 `json:"prompt_tokens"`
	Completion int64 `json:"completion_tokens"`
	Total      int64 `json:"total_tokens"`
}

// A Message is one turn of a conversation.
type Message struct {
	Role       string     `json:"role"`
	Content    Text       `json:"content"`
	Name       string     `json:"name,omitempty"`
	ToolCalls  []ToolCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
	Refusal    Text       `json:"refusal,omitempty"`

	// Servers want a model's reasoning back in the field that it came in.
	Reasoning        Text              `json:"reasoning,omitempty"`
	ReasoningContent Text              `json:"reasoning_content,omitempty"`
	ReasoningDetails []json.RawMessage `json:"reasoning_details,omitempty"`
}

// A ToolCall is a model's wish to run a function.
type ToolCall struct {
	ID       string       `json:"id"`
	Type     string       `json:"type"`
	Function FunctionCall `json:"function"`
	// Extra holds the signature of a call's reasoning, which Gemini wants back.
	Extra map[string]json.RawMessage `json:"extra_content,omitempty"`
}

// A FunctionCall names a function and its arguments.
type FunctionCall struct {
	Name      string    `json:"name"`
	Arguments Arguments `json:"arguments"`
}

// A Tool offers a function to the model.
type Tool struct {
	Type     string   `json:"type"`
	Function Function `json:"function"`
}

// A Function is described by a JSON Schema of its parameters.
type Function struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters,omitempty"`
	Strict      *bool           `json:"strict,omitempty"`
}

// Text is written as a string, and read from a string, null or a list of text
// parts. Any other part is an error: it may name a URL for the server to fetch,
// and its bytes put no bound on its tokens.
type Text string

// UnmarshalJSON implements json.Unmarshaler.
func (t *Text) UnmarshalJSON(data []byte) error {
	if data[0] != '[' && fastjson.Unmarshal(data, (*string)(t)) == nil {
		return nil
	}
	var parts []struct{ Type, Text, Refusal string }
	if json.Unmarshal(data, &parts) != nil {
		return errors.New("content must be a string or a list of text parts")
	}
	var texts []string
	for _, p := range parts {
		switch p.Type {
		case "text", "refusal":
			texts = append(texts, p.Text+p.Refusal)
		case "thinking", "reasoning":
		default:
			return notText(p.Type)
		}
	}
	*t = Text(strings.Join(texts, "\n"))
	return nil
}

func notText(kind string) error {
	return fmt.Errorf("content of type %.40q is not passed on; send text", kind)
}

// Arguments is the text that a model wrote, which need not be valid JSON. It is
// written as a string, and read from a string or the JSON itself.
type Arguments string

// UnmarshalJSON implements json.Unmarshaler.
func (a *Arguments) UnmarshalJSON(data []byte) error {
	if fastjson.Unmarshal(data, (*string)(a)) != nil {
		*a = Arguments(data)
	}
	return nil
}

// IsObject reports whether the arguments are a JSON object.
func (a Arguments) IsObject() bool {
	return strings.HasPrefix(strings.TrimSpace(string(a)), "{") && json.Valid([]byte(a))
}

// replayable is the arguments as a history may hold them. Anything but an
// object makes vLLM fail every later request.
func (a Arguments) replayable() Arguments {
	if !a.IsObject() {
		return "{}"
	}
	return a
}

// An object is JSON that is being built.
type object map[string]any

func (o object) setIf(name, text string) {
	if text != "" {
		o[name] = text
	}
}

// encode writes values that were decoded from JSON, so it cannot fail. It
// leaves <, > and & alone, since a request's size is its reservation.
func encode(v any) json.RawMessage { return fastjson.Marshal(v) }

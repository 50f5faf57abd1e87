package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
)

// A chatBody is the allow-list of chat completions. It has no n, which leaves
// the default of one choice.
type chatBody struct {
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

func (r *chatBody) clean() (outline, error) {
	err := cmp.Or(r.cleanMessages(), r.cleanTools(), r.cleanFormat())
	return outline{messages: r.Messages, tools: r.Tools, asked: cmp.Or(r.MaxCompletionTokens, r.MaxTokens)}, err
}

func (r chatBody) encode(t terms) []byte {
	r.Model, r.Stream, r.MaxTokens, r.MaxCompletionTokens = t.model, false, t.limit, 0
	if t.newLimitName {
		r.MaxTokens, r.MaxCompletionTokens = 0, t.limit
	}
	return encode(r)
}

func (r *chatBody) read(data, sent []byte, model string) (Reply, error) {
	done, err := readCompletion(data)
	if err != nil {
		return Reply{}, err
	}
	return done.normalise(model, sent), nil
}

// cleanMessages leaves a history that every server takes.
func (r *chatBody) cleanMessages() error {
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
			call.Type, call.Function.Arguments = "function", call.Function.Arguments.replayable()
		}
		kept = append(kept, m)
	}
	if r.Messages = kept; len(kept) == 0 {
		return errors.New("messages is empty")
	}
	return nil
}

func (r *chatBody) cleanTools() error {
	if len(r.Functions) > 0 {
		return errors.New("functions is not passed on; use tools")
	}
	if len(r.Tools) == 0 {
		r.ToolChoice, r.ParallelCalls = nil, nil
	}
	var t Tool
	var err error
	r.ToolChoice, err = cleanToolChoice(r.ToolChoice, func() any {
		if json.Unmarshal(r.ToolChoice, &t) != nil || t.Type != "function" || t.Function.Name == "" {
			return nil
		}
		return Tool{Type: t.Type, Function: Function{Name: t.Function.Name}}
	})
	return cmp.Or(checkTools(r.Tools), err)
}

func (r *chatBody) cleanFormat() error {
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

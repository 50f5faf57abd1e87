package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// encryptedReasoning is the one extra that a response may include. With nothing
// stored, it is how a model's reasoning reaches its next turn.
const encryptedReasoning = "reasoning.encrypted_content"

// A responsesBody is the allow-list of OpenAI's Responses API.
type responsesBody struct {
	Model        string          `json:"model"`
	Instructions string          `json:"instructions,omitempty"`
	Input        json.RawMessage `json:"input"`
	Stream       bool            `json:"stream"`
	Store        bool            `json:"store"`

	Tools         []flatTool      `json:"tools,omitempty"`
	ToolChoice    json.RawMessage `json:"tool_choice,omitempty"`
	ParallelCalls *bool           `json:"parallel_tool_calls,omitempty"`
	Text          struct {
		Format    textFormat `json:"format,omitzero"`
		Verbosity string     `json:"verbosity,omitempty"`
	} `json:"text,omitzero"`
	Reasoning struct {
		Effort  string `json:"effort,omitempty"`
		Summary string `json:"summary,omitempty"`
	} `json:"reasoning,omitzero"`
	Include []string `json:"include,omitempty"`

	Temperature *float64 `json:"temperature,omitempty"`
	TopP        *float64 `json:"top_p,omitempty"`
	MaxTokens   int64    `json:"max_output_tokens"`

	// These are read only to be refused: dropping them would change the meaning.
	Previous     any  `json:"previous_response_id,omitempty"`
	Conversation any  `json:"conversation,omitempty"`
	Template     any  `json:"prompt,omitempty"`
	Background   bool `json:"background,omitempty"`
}

// A flatTool is a Tool as the Responses API writes it.
type flatTool struct {
	Type string `json:"type"`
	Function
}

type textFormat struct {
	Type        string          `json:"type"`
	Name        string          `json:"name,omitempty"`
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"schema,omitempty"`
	Strict      *bool           `json:"strict,omitempty"`
}

func (r *responsesBody) clean() (outline, error) {
	if r.Previous != nil || r.Conversation != nil || r.Template != nil || r.Background {
		return outline{}, errors.New("previous_response_id, conversation, prompt and background need state on the server, and none is kept; send the whole conversation in input")
	}
	r.Include = slices.Compact(slices.DeleteFunc(r.Include, func(s string) bool { return s != encryptedReasoning }))
	o := outline{asked: r.MaxTokens}
	for _, t := range r.Tools {
		o.tools = append(o.tools, Tool{t.Type, t.Function})
	}
	items, err := r.cleanInput()
	if r.Instructions != "" {
		o.messages = []Message{{Role: "system", Content: Text(r.Instructions)}}
	}
	o.messages = append(o.messages, itemMessages(items)...)
	return o, cmp.Or(err, checkTools(o.tools), r.cleanToolChoice(), r.cleanFormat())
}

// cleanInput rebuilds the input, and returns the items that it was given.
func (r *responsesBody) cleanInput() ([]item, error) {
	var items []item
	var text string
	if json.Unmarshal(r.Input, &text) == nil && text != "" {
		items = []item{{Role: "user", Content: parts{{Type: "input_text", Text: text}}}}
	} else if present(r.Input) {
		if err := json.Unmarshal(r.Input, &items); err != nil {
			return nil, errors.New("input must be some text, or a list of messages, function calls and their outputs")
		}
	}
	var kept []object
	for i := range items {
		it := &items[i]
		if it.Type == "" && it.Role != "" {
			it.Type = "message"
		}
		rebuilt, err := it.asInput()
		if err != nil {
			return nil, fmt.Errorf("input[%d]: %w", i, err)
		}
		if rebuilt != nil {
			kept = append(kept, rebuilt)
		}
	}
	if r.Input = encode(kept); len(kept) == 0 {
		return nil, errors.New("input is empty")
	}
	return items, nil
}

func (r *responsesBody) cleanToolChoice() error {
	if len(r.Tools) == 0 {
		r.ToolChoice, r.ParallelCalls = nil, nil
	}
	var t flatTool
	var err error
	r.ToolChoice, err = cleanToolChoice(r.ToolChoice, func() any {
		if json.Unmarshal(r.ToolChoice, &t) != nil || t.Type != "function" || t.Name == "" {
			return nil
		}
		return flatTool{Type: t.Type, Function: Function{Name: t.Name}}
	})
	return err
}

func (r *responsesBody) cleanFormat() error {
	switch f := &r.Text.Format; f.Type {
	case "", "text", "json_object":
		*f = textFormat{Type: f.Type}
		return nil
	case "json_schema":
		return checkSchema(f.Schema)
	}
	return errors.New("text.format must be text, json_object or json_schema")
}

func (r responsesBody) encode(t terms) []byte {
	r.Model, r.Stream, r.Store, r.MaxTokens = t.model, false, false, t.limit
	return encode(r)
}

// An item is a piece of a conversation, in a request or a response. Its type
// says which fields count.
type item struct {
	Type string `json:"type"`
	ID   string `json:"id"`

	Role    string `json:"role"`
	Phase   string `json:"phase"`
	Content parts  `json:"content"`

	CallID    string    `json:"call_id"`
	Name      string    `json:"name"`
	Arguments Arguments `json:"arguments"`
	Output    parts     `json:"output"`

	Summary   parts  `json:"summary"`
	Encrypted string `json:"encrypted_content"`
}

// asInput returns what is sent for the item, or nil for nothing. That has no id,
// which a server would look up among the items that it stores.
func (it *item) asInput() (object, error) {
	if err := cmp.Or(it.Content.check(), it.Output.check(), it.Summary.check()); err != nil {
		return nil, err
	}
	o := object{"type": it.Type}
	switch it.Type {
	case "message":
		if !slices.Contains([]string{"system", "developer", "user", "assistant"}, it.Role) {
			return nil, fmt.Errorf("the role is %.40q; use system, developer, user or assistant", it.Role)
		}
		if it.Role == "assistant" && it.Content.text() == "" {
			return nil, nil
		}
		o["role"], o["content"] = it.Role, it.Content.text()
		o.setIf("phase", it.Phase)
	case "function_call":
		o["call_id"], o["name"], o["arguments"] = it.CallID, it.Name, it.Arguments.replayable()
	case "function_call_output":
		o["call_id"], o["output"] = it.CallID, it.Output.text()
	case "reasoning":
		if it.Encrypted == "" && len(it.Content) == 0 {
			return nil, nil // a summary stands for reasoning that was not stored
		}
		it.addReasoning(o)
	default:
		return nil, fmt.Errorf("an item of type %.40q is not passed on; send messages, function calls, their outputs and reasoning", cmp.Or(it.Type, "item_reference"))
	}
	return o, nil
}

func (it *item) addReasoning(o object) {
	o["summary"] = it.Summary.as("summary_text")
	o.setIf("encrypted_content", it.Encrypted)
	if len(it.Content) > 0 {
		o["content"] = it.Content.as("reasoning_text")
	}
}

// itemMessages retells items as chat messages. A run of the model's own items
// is one turn.
func itemMessages(items []item) []Message {
	var t transcript
	for _, it := range items {
		switch {
		case it.Type == "function_call":
			t.call(it.CallID, it.Name, it.Arguments)
		case it.Type == "function_call_output":
			t.add(Message{Role: "tool", ToolCallID: it.CallID, Content: Text(it.Output.text())})
		case it.Type == "reasoning":
			t.think(cmp.Or(it.Content.text(), it.Summary.text()))
		case it.Type != "message":
		case it.Role == "assistant":
			t.say(it.Content.text())
		default:
			t.add(Message{Role: strings.Replace(it.Role, "developer", "system", 1), Content: Text(it.Content.text())})
		}
	}
	return t.done()
}

// parts is read from a string or a list.
type parts []part

type part struct{ Type, Text, Refusal string }

func (p *parts) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*p = parts{{Type: "text"}}
		return json.Unmarshal(data, &(*p)[0].Text)
	}
	return json.Unmarshal(data, (*[]part)(p))
}

// check refuses what Text does, and for the same reasons.
func (p parts) check() error {
	for _, part := range p {
		if !slices.Contains([]string{"text", "input_text", "output_text", "refusal", "summary_text", "reasoning_text"}, part.Type) {
			return notText(part.Type)
		}
	}
	return nil
}

func (p parts) text() string {
	var texts []string
	for _, part := range p {
		texts = append(texts, part.Text+part.Refusal)
	}
	return strings.Join(texts, "\n")
}

func (p parts) as(kind string) []object {
	list := []object{}
	for _, part := range p {
		list = append(list, object{"type": kind, "text": part.Text})
	}
	return list
}

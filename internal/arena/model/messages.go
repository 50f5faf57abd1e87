package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// minThinkingTokens is the least budget for thinking that Anthropic takes.
const minThinkingTokens = 1024

// A messagesBody is the allow-list of Anthropic's Messages API. It has no
// cache_control: a write to that cache costs more than the prompt's price.
type messagesBody struct {
	Model    string          `json:"model"`
	System   Text            `json:"system,omitempty"`
	Messages json.RawMessage `json:"messages"`
	Stream   bool            `json:"stream"`

	Tools []struct {
		Type        string          `json:"type,omitempty"`
		Name        string          `json:"name"`
		Description string          `json:"description,omitempty"`
		Schema      json.RawMessage `json:"input_schema,omitempty"`
		Strict      *bool           `json:"strict,omitempty"`
	} `json:"tools,omitempty"`
	ToolChoice *struct {
		Type    string `json:"type"`
		Name    string `json:"name,omitempty"`
		OneCall bool   `json:"disable_parallel_tool_use,omitempty"`
	} `json:"tool_choice,omitempty"`
	Thinking thinking `json:"thinking,omitzero"`
	Output   struct {
		Effort string `json:"effort,omitempty"`
		Format *struct {
			Type   string          `json:"type"`
			Schema json.RawMessage `json:"schema"`
		} `json:"format,omitempty"`
	} `json:"output_config,omitzero"`

	Temperature *float64 `json:"temperature,omitempty"`
	TopP        *float64 `json:"top_p,omitempty"`
	TopK        *int64   `json:"top_k,omitempty"`
	Stop        []string `json:"stop_sequences,omitempty"`
	MaxTokens   int64    `json:"max_tokens"`

	// These are read only to be refused: dropping them would hide tools.
	Servers   []any `json:"mcp_servers,omitempty"`
	Container any   `json:"container,omitempty"`
}

type thinking struct {
	Type    string `json:"type"`
	Budget  int64  `json:"budget_tokens,omitempty"`
	Display string `json:"display,omitempty"`
}

func (r *messagesBody) clean() (outline, error) {
	if len(r.Servers) > 0 || r.Container != nil {
		return outline{}, errors.New("mcp_servers and container are hosted tools, which are not passed on")
	}
	r.Thinking.Budget = max(0, min(r.Thinking.Budget, maxCompletionTokens))
	o := outline{asked: r.MaxTokens, thinking: r.Thinking.Budget}
	for _, t := range r.Tools {
		// Any type but this one names a tool that the provider defines.
		if t.Type != "" && t.Type != "custom" {
			return outline{}, fmt.Errorf("a tool has the type %.40q; hosted tools are not passed on", t.Type)
		}
		o.tools = append(o.tools, Tool{"function", Function{t.Name, t.Description, t.Schema, t.Strict}})
	}
	var t transcript
	if r.System != "" {
		t.add(Message{Role: "system", Content: r.System})
	}
	err := cmp.Or(r.cleanMessages(&t), checkTools(o.tools), r.cleanOptions())
	o.messages = t.done()
	return o, err
}

// cleanMessages rebuilds the conversation, and retells it to t.
func (r *messagesBody) cleanMessages(t *transcript) error {
	var turns []struct {
		Role    string
		Content blocks
	}
	if present(r.Messages) && json.Unmarshal(r.Messages, &turns) != nil {
		return errors.New("messages must be a list, each with a role, and content that is a string or a list of blocks")
	}
	var kept []object
	for i, turn := range turns {
		if !slices.Contains([]string{"user", "assistant", "system"}, turn.Role) {
			return fmt.Errorf("messages[%d] has the role %.40q; use user or assistant", i, turn.Role)
		}
		var content []object
		for _, b := range turn.Content {
			if b.Type == "text" && b.Text == "" {
				continue // Anthropic refuses an empty block, and an empty turn
			}
			rebuilt, err := b.retell(turn.Role, t)
			if err != nil {
				return fmt.Errorf("messages[%d]: %w", i, err)
			}
			content = append(content, rebuilt)
		}
		if content != nil {
			kept = append(kept, object{"role": turn.Role, "content": content})
		}
	}
	if r.Messages = encode(kept); len(kept) == 0 {
		return errors.New("messages is empty")
	}
	return nil
}

func (r *messagesBody) cleanOptions() error {
	if len(r.Tools) == 0 {
		r.ToolChoice = nil
	}
	switch format := r.Output.Format; {
	case r.ToolChoice != nil && !slices.Contains([]string{"auto", "any", "tool", "none"}, r.ToolChoice.Type):
		return errors.New("tool_choice must have the type auto, any, tool or none")
	case format == nil:
		return nil
	case format.Type != "json_schema":
		return errors.New("output_config.format must be json_schema")
	default:
		return checkSchema(format.Schema)
	}
}

func (r messagesBody) encode(t terms) []byte {
	r.Model, r.Stream, r.MaxTokens = t.model, false, t.limit
	// The server refuses a budget that does not fit, and the limit may be ours.
	if r.Thinking.Budget >= t.limit {
		if r.Thinking.Budget = t.limit - 1; r.Thinking.Budget < minThinkingTokens {
			r.Thinking = thinking{}
		}
	}
	return encode(r)
}

// A block is a piece of a turn, in a request or a reply. Its type says which
// fields count.
type block struct {
	Type string `json:"type"`
	Text string `json:"text"`

	Thinking  string `json:"thinking"`
	Signature string `json:"signature"`
	Data      string `json:"data"`

	ID    string          `json:"id"`
	Name  string          `json:"name"`
	Input json.RawMessage `json:"input,omitempty"`

	CallID  string          `json:"tool_use_id"`
	Content json.RawMessage `json:"content,omitempty"`
	IsError bool            `json:"is_error"`
}

// blocks is read from a string or a list.
type blocks []block

func (b *blocks) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*b = blocks{{Type: "text"}}
		return json.Unmarshal(data, &(*b)[0].Text)
	}
	return json.Unmarshal(data, (*[]block)(b))
}

// retell adds the block to t, and returns it rebuilt.
func (b block) retell(role string, t *transcript) (object, error) {
	o := object{"type": b.Type}
	switch b.Type {
	case "text":
		if o["text"] = b.Text; role == "assistant" {
			t.say(b.Text)
		} else {
			t.add(Message{Role: role, Content: Text(b.Text)})
		}
	case "thinking":
		o["thinking"], o["signature"] = b.Thinking, b.Signature
		t.think(b.Thinking)
	case "redacted_thinking":
		o["data"] = b.Data
	case "tool_use":
		o["id"], o["name"], o["input"] = b.ID, b.Name, json.RawMessage(Arguments(b.Input).replayable())
		var written Arguments
		if present(b.Input) {
			_ = json.Unmarshal(encode(b.Input), &written) // which takes any JSON
		}
		t.call(b.ID, b.Name, written)
	case "tool_result":
		var result Text
		if present(b.Content) {
			if err := json.Unmarshal(b.Content, &result); err != nil {
				return nil, err
			}
		}
		if o["tool_use_id"], o["content"] = b.CallID, result; b.IsError {
			o["is_error"] = true
		}
		t.add(Message{Role: "tool", ToolCallID: b.CallID, Content: result})
	default:
		return nil, notText(b.Type)
	}
	return o, nil
}

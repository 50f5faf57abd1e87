package model

import "strings"

// A transcript retells another API's conversation as chat messages, the one
// shape that traces hold. What the model says, thinks and calls in a row is one
// turn.
type transcript struct {
	messages []Message

	open          bool // whether the model's turn has begun
	said, thought []string
	calls         []ToolCall
}

func (t *transcript) say(text string) {
	if t.open = true; text != "" {
		t.said = append(t.said, text)
	}
}

func (t *transcript) think(text string) {
	if t.open = true; text != "" {
		t.thought = append(t.thought, text)
	}
}

func (t *transcript) call(id, name string, args Arguments) {
	t.open, t.calls = true, append(t.calls, ToolCall{ID: id, Type: "function", Function: FunctionCall{name, args}})
}

// add takes a message that is not the model's.
func (t *transcript) add(m Message) { t.messages = append(t.done(), m) }

// done ends the model's turn, and returns the messages so far.
func (t *transcript) done() []Message {
	if t.open {
		*t = transcript{messages: append(t.messages, Message{
			Role: "assistant", Content: Text(strings.Join(t.said, "\n")), Reasoning: Text(strings.Join(t.thought, "\n")), ToolCalls: t.calls,
		})}
	}
	return t.messages
}

// asCompletion makes a reply of at most one turn a Completion, so that every
// API's quirks are taken out, and its tokens counted, in one place.
func asCompletion(turn []Message, finish string, usage Usage) *Completion {
	c := &Completion{Choices: []Choice{{FinishReason: finish}}, Usage: usage}
	if len(turn) > 0 {
		c.Choices[0].Message = turn[0]
	}
	return c
}

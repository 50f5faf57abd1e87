package model

import (
	"bytes"
	"cmp"
	"errors"
	"iter"
	"slices"
	"strings"
)

const endOfStream = "[DONE]"

// A delta is a piece of a streamed message.
type delta struct {
	Message
	ToolCalls []callDelta `json:"tool_calls"`
}

type callDelta struct {
	ToolCall
	Index int `json:"index"`
}

func isStream(data []byte) bool {
	return slices.ContainsFunc([]string{"data:", "event:", "id:", "retry:", ":"}, func(start string) bool {
		return bytes.HasPrefix(data, []byte(start))
	})
}

// events yields the data of server-sent events, which every server puts on one line.
func events(stream []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for line := range bytes.Lines(stream) {
			data, isData := bytes.CutPrefix(line, []byte("data:"))
			if data = bytes.TrimSpace(data); isData && len(data) > 0 && !yield(data) {
				return
			}
		}
	}
}

// readStream joins server-sent events into a completion. No request asks for a
// stream, but some gateways send one regardless.
func readStream(data []byte) (*Completion, error) {
	c := &Completion{Choices: []Choice{{}}}
	var a assembly
	var begun, ended bool
	for event := range events(data) {
		if ended = string(event) == endOfStream; ended {
			break
		}
		doc, err := readDocument(event)
		if err != nil {
			return nil, err
		}
		c.absorb(doc)
		if len(doc.Choices) > 0 && doc.Choices[0].Delta != nil {
			a.add(doc.Choices[0].Delta)
			begun = true
		}
	}
	if !begun || !ended && c.Choices[0].FinishReason == "" {
		return nil, errors.New("the stream ended early")
	}
	c.Choices[0].Message = a.message()
	return c, nil
}

// An assembly is a message being put together from deltas.
type assembly struct {
	content, refusal, reasoning, reasoningContent strings.Builder

	whole Message
	calls []*partialCall
	open  map[int]*partialCall // the latest call at each index
}

type partialCall struct {
	ToolCall
	arguments strings.Builder
}

func (a *assembly) add(d *delta) {
	a.content.WriteString(string(d.Content))
	a.refusal.WriteString(string(d.Refusal))
	a.reasoning.WriteString(string(d.Reasoning))
	a.reasoningContent.WriteString(string(d.ReasoningContent))
	a.whole.ReasoningDetails = append(a.whole.ReasoningDetails, d.ReasoningDetails...)
	for _, piece := range d.ToolCalls {
		call := a.open[piece.Index]
		if call == nil || call.endedBy(piece) {
			call = new(partialCall)
			if a.open == nil {
				a.open = map[int]*partialCall{}
			}
			a.open[piece.Index] = call
			a.calls = append(a.calls, call)
		}
		call.ID = cmp.Or(call.ID, piece.ID)
		call.Function.Name = cmp.Or(call.Function.Name, piece.Function.Name)
		call.arguments.WriteString(string(piece.Function.Arguments))
		if piece.Extra != nil {
			call.Extra = piece.Extra
		}
	}
}

// endedBy reports whether piece begins another call. Ollama gives every call
// the index 0, so a new id does; and where there are no ids, a second name.
func (c *partialCall) endedBy(piece callDelta) bool {
	if c.ID != "" {
		return piece.ID != "" && piece.ID != c.ID
	}
	return piece.Function.Name != "" && c.Function.Name != ""
}

func (a *assembly) message() Message {
	m := a.whole
	m.Content, m.Refusal = Text(a.content.String()), Text(a.refusal.String())
	m.Reasoning, m.ReasoningContent = Text(a.reasoning.String()), Text(a.reasoningContent.String())
	for _, call := range a.calls {
		call.Function.Arguments = Arguments(call.arguments.String())
		m.ToolCalls = append(m.ToolCalls, call.ToolCall)
	}
	return m
}

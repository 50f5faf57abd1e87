package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
)

// A messageReply is the Messages API's reply, as servers send it.
type messageReply struct {
	ID       any     `json:"id"`
	Content  blocks  `json:"content"`
	Reason   string  `json:"stop_reason"`
	Sequence *string `json:"stop_sequence"`
	Usage    counts  `json:"usage"`
}

var finishes = map[string]string{"max_tokens": FinishLength, "model_context_window_exceeded": FinishLength, "refusal": finishFiltered}

// read rebuilds the reply too. Only the model's words and calls are in it.
func (r *messagesBody) read(data, sent []byte, model string) (Reply, error) {
	if isStream(data) {
		var err error
		if data, err = joinMessage(data); err != nil {
			return Reply{}, err
		}
	}
	var got messageReply
	if err := readJSON(data, &got); err != nil {
		return Reply{}, err
	}
	if got.Content == nil && got.Reason == "" {
		return Reply{}, fmt.Errorf("no content in %s", readComplaint(0, data).text)
	}

	var t transcript
	content, uses := []object{}, []object{}
	for _, b := range got.Content {
		if b.Type == "tool_result" {
			continue
		}
		o, err := b.retell("assistant", &t)
		if err != nil {
			continue // the work of a hosted tool, which nobody asked for
		}
		if content = append(content, o); b.Type == "tool_use" {
			if uses = append(uses, o); present(b.Input) {
				o["input"] = b.Input // even if malformed: {} might run
			}
		}
	}
	// Here cached tokens are counted apart from the input's.
	prompt := got.Usage.of("input_tokens") + got.Usage.of("cache_creation_input_tokens") + got.Usage.of("cache_read_input_tokens")
	done := asCompletion(t.done(), finishes[got.Reason], Usage{Prompt: prompt, Completion: got.Usage.of("output_tokens")})
	done.absorb(&document{ID: got.ID})
	reply := done.normalise(model, sent)
	for i, call := range done.Choices[0].Message.ToolCalls {
		uses[i]["id"] = call.ID
	}
	if reply.Finish == FinishToolCalls {
		got.Reason = "tool_use"
	} else if got.Reason == "" || got.Reason == "tool_use" {
		got.Reason = "end_turn"
	}
	reply.Completion = encode(object{
		"id": done.ID, "type": "message", "role": "assistant", "model": model,
		"content": content, "stop_reason": got.Reason, "stop_sequence": got.Sequence,
		// The provider's cache would tell an agent what other episodes have sent.
		"usage": object{"input_tokens": done.Usage.Prompt, "output_tokens": done.Usage.Completion},
	})
	return reply, nil
}

// A partialBlock is a block being put together from deltas.
type partialBlock struct {
	block
	text, thinking, signature, input strings.Builder
}

// joinMessage returns the reply that a stream of events stands for.
func joinMessage(stream []byte) (json.RawMessage, error) {
	whole := messageReply{Usage: counts{}}
	var partial []*partialBlock
	open := map[int]*partialBlock{}
	for data := range events(stream) {
		if string(data) == endOfStream {
			break
		}
		var e struct {
			Type    string
			Index   int
			Message messageReply
			Block   block `json:"content_block"`
			Usage   counts
			Delta   struct {
				Text, Thinking, Signature string
				Input                     string  `json:"partial_json"`
				Reason                    string  `json:"stop_reason"`
				Sequence                  *string `json:"stop_sequence"`
			}
		}
		if err := readJSON(data, &e); err != nil {
			return nil, err
		}
		switch b := open[e.Index]; {
		case e.Type == "message_start":
			whole.ID = e.Message.ID
			maps.Copy(whole.Usage, e.Message.Usage)
		case e.Type == "content_block_start":
			open[e.Index] = &partialBlock{block: e.Block}
			partial = append(partial, open[e.Index])
		case e.Type == "content_block_delta" && b != nil:
			b.text.WriteString(e.Delta.Text)
			b.thinking.WriteString(e.Delta.Thinking)
			b.signature.WriteString(e.Delta.Signature)
			b.input.WriteString(e.Delta.Input)
		case e.Type == "message_delta":
			whole.Reason, whole.Sequence = cmp.Or(e.Delta.Reason, whole.Reason), cmp.Or(e.Delta.Sequence, whole.Sequence)
			for field := range e.Usage {
				if e.Usage.of(field) > 0 {
					whole.Usage[field] = e.Usage[field]
				}
			}
		}
	}
	if whole.Reason == "" {
		return nil, errors.New("the stream ended early")
	}
	for _, b := range partial {
		b.Text += b.text.String()
		b.Thinking += b.thinking.String()
		b.Signature += b.signature.String()
		if input := Arguments(b.input.String()); input.IsObject() {
			b.Input = json.RawMessage(input)
		} else if input != "" {
			b.Input = encode(input)
		}
		whole.Content = append(whole.Content, b.block)
	}
	return encode(whole), nil
}

package endpoint

import (
	"encoding/json"
	"errors"
	"maps"

	"skillforest/internal/arena/model"
	"skillforest/internal/arena/world"
)

// chatEvents gives the text, each tool call, the finish reason, and the usage if
// it was asked for.
func chatEvents(reply []byte, w wish) ([]event, error) {
	var c model.Completion
	if err := json.Unmarshal(reply, &c); err != nil || len(c.Choices) == 0 {
		return nil, errors.New("not a completion")
	}
	var all []event
	chunk := func(fields object) {
		maps.Copy(fields, object{"id": c.ID, "object": "chat.completion.chunk", "created": c.Created, "model": c.Model})
		all = append(all, event{data: world.JSON(fields)})
	}
	piece := func(delta, finish any) {
		chunk(object{"choices": []object{{"index": 0, "delta": delta, "finish_reason": finish}}})
	}
	type indexedCall struct {
		Index int `json:"index"`
		model.ToolCall
	}

	text := c.Choices[0].Message
	calls := text.ToolCalls
	text.ToolCalls = nil
	piece(text, nil)
	for i, call := range calls {
		piece(object{"tool_calls": []indexedCall{{i, call}}}, nil)
	}
	piece(object{}, c.Choices[0].FinishReason)
	if w.Options.Usage {
		chunk(object{"choices": []object{}, "usage": c.Usage})
	}
	return append(all, event{data: []byte("[DONE]")}), nil
}

// A node is a JSON object whose values are kept as written, so that no number
// is rounded and no key is moved.
type node map[string]json.RawMessage

// with returns a copy of n in which some fields are changed.
func (n node) with(changes object) object {
	o := object{}
	for name, value := range n {
		o[name] = value
	}
	maps.Copy(o, changes)
	return o
}

// text and list read a field. One that is missing is empty.
func (n node) text(name string) (s string) {
	_ = json.Unmarshal(n[name], &s)
	return s
}

func (n node) list(name string) (nodes []node) {
	_ = json.Unmarshal(n[name], &nodes)
	return nodes
}

// responseEvents opens each item and part empty, fills it with one delta, and
// closes it. Clients add deltas to what was opened.
func responseEvents(reply []byte, _ wish) ([]event, error) {
	var whole node
	if err := json.Unmarshal(reply, &whole); err != nil {
		return nil, err
	}
	var all []event
	emit := func(name string, fields ...object) {
		merged := object{"sequence_number": len(all)}
		for _, f := range fields {
			maps.Copy(merged, f)
		}
		all = append(all, typed("response."+name, merged))
	}
	none := []object{}
	begun := object{"response": whole.with(object{"status": "in_progress", "output": none, "usage": nil, "incomplete_details": nil})}
	emit("created", begun)
	emit("in_progress", begun)
	for i, item := range whole.list("output") {
		place, at := object{"output_index": i}, object{"output_index": i, "item_id": item["id"]}
		switch item.text("type") {
		case "function_call":
			emit("output_item.added", place, object{"item": item.with(object{"status": "in_progress", "arguments": ""})})
			emit("function_call_arguments.delta", at, object{"delta": item["arguments"]})
			emit("function_call_arguments.done", at, object{"name": item["name"], "arguments": item["arguments"]})
		case "message":
			emit("output_item.added", place, object{"item": item.with(object{"status": "in_progress", "content": none})})
			for j, part := range item.list("content") {
				at["content_index"] = j
				kind, field, more := part.text("type"), "text", object{"logprobs": none}
				if kind == "refusal" {
					field, more = "refusal", nil
				}
				emit("content_part.added", at, object{"part": part.with(object{field: ""})})
				emit(kind+".delta", at, more, object{"delta": part[field]})
				emit(kind+".done", at, more, object{field: part[field]})
				emit("content_part.done", at, object{"part": part})
			}
		default: // reasoning, which comes whole
			emit("output_item.added", place, object{"item": item})
		}
		emit("output_item.done", place, object{"item": item})
	}
	emit(whole.text("status"), object{"response": whole})
	return all, nil
}

// messageEvents does the same for the blocks of an Anthropic message.
func messageEvents(reply []byte, _ wish) ([]event, error) {
	var whole, usage node
	if err := json.Unmarshal(reply, &whole); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(whole["usage"], &usage); err != nil {
		return nil, err
	}
	all := []event{typed("message_start", object{"message": whole.with(object{
		"content": []object{}, "stop_reason": nil, "stop_sequence": nil, "usage": usage.with(object{"output_tokens": 0}),
	})})}
	for i, block := range whole.list("content") {
		var emptied object
		var deltas []object
		switch block.text("type") {
		case "text":
			emptied, deltas = object{"text": ""}, []object{{"type": "text_delta", "text": block["text"]}}
		case "thinking":
			emptied = object{"thinking": "", "signature": ""}
			deltas = []object{{"type": "thinking_delta", "thinking": block["thinking"]}, {"type": "signature_delta", "signature": block["signature"]}}
		case "tool_use":
			emptied, deltas = object{"input": object{}}, []object{{"type": "input_json_delta", "partial_json": string(block["input"])}}
		}
		all = append(all, typed("content_block_start", object{"index": i, "content_block": block.with(emptied)}))
		for _, delta := range deltas {
			all = append(all, typed("content_block_delta", object{"index": i, "delta": delta}))
		}
		all = append(all, typed("content_block_stop", object{"index": i}))
	}
	// Some clients add up the counts of both events, so each is given once.
	end := object{
		"delta": object{"stop_reason": whole["stop_reason"], "stop_sequence": whole["stop_sequence"]},
		"usage": object{"output_tokens": usage["output_tokens"]},
	}
	return append(all, typed("message_delta", end), typed("message_stop", object{})), nil
}

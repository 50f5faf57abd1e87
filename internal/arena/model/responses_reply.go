package model

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
)

// A response is the Responses API's reply, as servers send it.
type response struct {
	ID         any    `json:"id"`
	Created    any    `json:"created_at"`
	Status     string `json:"status"`
	Output     []item `json:"output"`
	Usage      counts `json:"usage"`
	Incomplete struct {
		Reason string `json:"reason"`
	} `json:"incomplete_details"`
}

func readResponse(data []byte) (*response, error) {
	var streamed []item
	if isStream(data) {
		var err error
		if data, streamed, err = lastResponse(data); err != nil {
			return nil, err
		}
	}
	r := new(response)
	if err := readJSON(data, r); err != nil {
		return nil, err
	}
	if len(r.Output) == 0 && streamed != nil {
		r.Output = streamed
	}
	switch {
	case r.Status != "" && r.Status != "completed" && r.Status != "incomplete":
		return nil, fmt.Errorf("its status is %.40q", r.Status)
	case r.Status == "" && r.Output == nil:
		return nil, fmt.Errorf("no output in %s", readComplaint(0, data).text)
	}
	return r, nil
}

// lastResponse returns the response that ends a stream, and the items before it,
// which some servers do not repeat there.
func lastResponse(stream []byte) (json.RawMessage, []item, error) {
	var items []item
	for data := range events(stream) {
		var e struct {
			Type     string
			Item     item
			Response json.RawMessage
		}
		if err := readJSON(data, &e); err != nil {
			return nil, nil, err
		}
		switch e.Type {
		case "error":
			return nil, nil, readComplaint(200, data)
		case "response.output_item.done":
			items = append(items, e.Item)
		case "response.completed", "response.incomplete", "response.failed":
			return e.Response, items, nil
		}
	}
	return nil, nil, errors.New("the stream ended early")
}

// read rebuilds the response too. Only the model's words and calls are in it.
func (r *responsesBody) read(data, sent []byte, model string) (Reply, error) {
	got, err := readResponse(data)
	if err != nil {
		return Reply{}, err
	}
	var items []item
	for _, it := range got.Output {
		if it.Role = "assistant"; it.Type == "message" || it.Type == "function_call" || it.Type == "reasoning" {
			items = append(items, it)
		}
	}
	var finish string
	if got.Status == "incomplete" {
		if finish = FinishLength; got.Incomplete.Reason == finishFiltered {
			finish = finishFiltered
		}
	}
	// Cached tokens are part of the input's count, and reasoning of the output's.
	done := asCompletion(itemMessages(items), finish, Usage{got.Usage.of("input_tokens"), got.Usage.of("output_tokens"), got.Usage.of("total_tokens")})
	done.absorb(&document{ID: got.ID, Created: got.Created})
	reply := done.normalise(model, sent)

	status := cmp.Or(got.Status, "completed")
	whole := object{
		"id": done.ID, "object": "response", "created_at": done.Created, "model": model, "store": false,
		"status": status, "error": nil, "incomplete_details": nil,
		"output": outputItems(items, done.Choices[0].Message.ToolCalls, status, sent),
		"tools":  append([]flatTool{}, r.Tools...), "tool_choice": "auto", "parallel_tool_calls": r.ParallelCalls == nil || *r.ParallelCalls,
		"usage": object{
			"input_tokens": done.Usage.Prompt, "output_tokens": done.Usage.Completion, "total_tokens": done.Usage.Total,
			// The provider's cache would tell an agent what other episodes have sent.
			"input_tokens_details":  object{"cached_tokens": 0, "cache_write_tokens": 0},
			"output_tokens_details": object{"reasoning_tokens": got.Usage.within("output_tokens_details").of("reasoning_tokens")},
		},
	}
	if r.ToolChoice != nil {
		whole["tool_choice"] = r.ToolChoice
	}
	if status == "incomplete" {
		whole["incomplete_details"] = object{"reason": cmp.Or(got.Incomplete.Reason, "max_output_tokens")}
	}
	reply.Completion = encode(whole)
	return reply, nil
}

// outputItems writes items out, with calls, their normalised function calls.
func outputItems(items []item, calls []ToolCall, status string, sent []byte) []object {
	seed := sha256.Sum256(sent)
	output := []object{}
	for i, it := range items {
		o := object{"type": it.Type, "id": cmp.Or(it.ID, fmt.Sprintf("item_%x_%d", seed[:12], i))}
		switch it.Type {
		case "reasoning":
			it.addReasoning(o)
		case "function_call":
			o["status"], o["call_id"], o["name"], o["arguments"] = status, calls[0].ID, it.Name, calls[0].Function.Arguments
			calls = calls[1:]
		case "message":
			content := []object{}
			for _, p := range it.Content {
				if p.Type == "refusal" {
					content = append(content, object{"type": p.Type, "refusal": p.Refusal})
				} else {
					content = append(content, object{"type": "output_text", "text": p.Text, "annotations": []object{}})
				}
			}
			o["status"], o["role"], o["content"] = status, it.Role, content
			o.setIf("phase", it.Phase)
		}
		output = append(output, o)
	}
	return output
}

package endpoint

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"skillforest/internal/arena/model"
	"skillforest/internal/arena/world"
)

type object = map[string]any

func (e *endpoint) models(w http.ResponseWriter) {
	models := []object{}
	if name := e.session.Model(); name != "" {
		models = append(models, object{"id": name, "object": "model", "created": 0, "owned_by": "skillforest"})
	}
	send(w, http.StatusOK, world.JSON(object{"object": "list", "data": models}))
}

func (e *endpoint) chat(w http.ResponseWriter, r *http.Request) {
	body, ok := readBody(w, r, model.MaxRequestBytes, failOpenAI)
	if !ok {
		return
	}
	if e.session.Model() == "" {
		failOpenAI(w, http.StatusBadRequest, "this run has no model; pass --model NAME to skillforest")
		return
	}
	completion, err := e.session.Chat(body)
	var refused *model.RequestError
	switch {
	case errors.As(err, &refused):
		failOpenAI(w, refused.Status, refused.Message)
		return
	case err != nil:
		failOpenAI(w, http.StatusGone, stageOver)
		return
	}

	var wish struct {
		Stream  bool `json:"stream"`
		Options struct {
			Usage bool `json:"include_usage"`
		} `json:"stream_options"`
	}
	_ = json.Unmarshal(body, &wish) // a field of the wrong type counts as absent
	if !wish.Stream {
		send(w, http.StatusOK, completion)
		return
	}
	var whole model.Completion
	if json.Unmarshal(completion, &whole) != nil || len(whole.Choices) == 0 {
		failOpenAI(w, http.StatusInternalServerError, "the completion could not be streamed")
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, chunk := range chunks(whole, wish.Options.Usage) {
		fmt.Fprintf(w, "data: %s\n\n", world.JSON(chunk))
	}
	fmt.Fprint(w, "data: [DONE]\n\n")
}

// chunks retells a whole completion as a stream: the text, each tool call, the
// finish reason, and the usage if it was asked for.
func chunks(c model.Completion, withUsage bool) []object {
	chunk := func(choices ...object) object {
		return object{
			"id": c.ID, "object": "chat.completion.chunk", "created": c.Created, "model": c.Model,
			"choices": append([]object{}, choices...),
		}
	}
	piece := func(delta, finish any) object {
		return chunk(object{"index": 0, "delta": delta, "finish_reason": finish})
	}
	type indexedCall struct {
		Index int `json:"index"`
		model.ToolCall
	}

	text := c.Choices[0].Message
	calls := text.ToolCalls
	text.ToolCalls = nil
	all := []object{piece(text, nil)}
	for i, call := range calls {
		all = append(all, piece(object{"tool_calls": []indexedCall{{i, call}}}, nil))
	}
	all = append(all, piece(object{}, c.Choices[0].FinishReason))
	if withUsage {
		last := chunk()
		last["usage"] = c.Usage
		all = append(all, last)
	}
	return all
}

// failOpenAI also tells OpenAI's clients not to retry: the harness has done so
// already wherever it could help.
func failOpenAI(w http.ResponseWriter, status int, message string) {
	w.Header().Set("X-Should-Retry", "false")
	send(w, status, world.JSON(object{"error": object{
		"message": message, "type": "invalid_request_error", "param": nil, "code": nil,
	}}))
}

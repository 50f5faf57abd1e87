package endpoint

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"skillforest/internal/arena/agent"
	"skillforest/internal/arena/model"
	"skillforest/internal/arena/world"
)

type object = map[string]any

// A dialect is how one of the model's APIs fails and streams.
type dialect struct {
	api  model.API
	fail failer
	// stream retells a whole reply as events.
	stream func(reply []byte, w wish) ([]event, error)
}

// dialects are by path.
var dialects = map[string]*dialect{
	ModelPath + model.Chat.Path():      {model.Chat, failOpenAI, chatEvents},
	ModelPath + model.Responses.Path(): {model.Responses, failOpenAI, responseEvents},
	ModelPath + model.Messages.Path():  {model.Messages, failAnthropic, messageEvents},
}

// A wish is how a request wants its reply delivered.
type wish struct {
	Stream  bool `json:"stream"`
	Options struct {
		Usage bool `json:"include_usage"`
	} `json:"stream_options"`
}

// An event is a server-sent one. Its name may be empty.
type event struct {
	name string
	data []byte
}

// typed returns an event whose data repeats its name.
func typed(name string, fields object) event {
	fields["type"] = name
	return event{name, world.JSON(fields)}
}

func (e *endpoint) models(w http.ResponseWriter) {
	models := []object{}
	if name := e.session.Model(); name != "" {
		models = append(models, object{"id": name, "object": "model", "created": 0, "owned_by": "skillforest"})
	}
	send(w, http.StatusOK, world.JSON(object{"object": "list", "data": models}))
}

func (e *endpoint) ask(w http.ResponseWriter, r *http.Request, d *dialect) {
	body, ok := readBody(w, r, model.MaxRequestBytes, d.fail)
	if !ok {
		return
	}
	reply, err := e.pass(d.api, body)
	if refused, ok := errors.AsType[*model.RequestError](err); ok {
		d.fail(w, refused.Status, refused.Message)
		return
	} else if err != nil {
		d.fail(w, http.StatusGone, stageOver)
		return
	}

	var wanted wish
	_ = json.Unmarshal(body, &wanted) // a field of the wrong type counts as absent
	if !wanted.Stream {
		send(w, http.StatusOK, reply)
		return
	}
	events, err := d.stream(reply, wanted)
	if err != nil {
		d.fail(w, http.StatusInternalServerError, "the reply could not be streamed")
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, e := range events {
		if e.name != "" {
			fmt.Fprintf(w, "event: %s\n", e.name)
		}
		fmt.Fprintf(w, "data: %s\n\n", e.data)
	}
}

func (e *endpoint) pass(api model.API, request []byte) (json.RawMessage, error) {
	switch relayer, relays := e.session.(agent.Relayer); {
	case e.session.Model() == "":
		return nil, &model.RequestError{Status: http.StatusBadRequest, Message: "this run has no model; pass --model NAME to skillforest"}
	case api == model.Chat:
		return e.session.Chat(request)
	case relays:
		return relayer.Relay(api, request)
	}
	return nil, &model.RequestError{Status: http.StatusNotFound, Message: "this session serves only chat completions"}
}

// failOpenAI also tells OpenAI's clients not to retry: the harness has done so
// already wherever it could help.
func failOpenAI(w http.ResponseWriter, status int, message string) {
	w.Header().Set("X-Should-Retry", "false")
	send(w, status, world.JSON(object{"error": object{
		"message": message, "type": "invalid_request_error", "param": nil, "code": nil,
	}}))
}

// failAnthropic tells Anthropic's clients the same.
func failAnthropic(w http.ResponseWriter, status int, message string) {
	kind := "invalid_request_error"
	switch status {
	case http.StatusNotFound:
		kind = "not_found_error"
	case http.StatusRequestEntityTooLarge:
		kind = "request_too_large"
	}
	w.Header().Set("X-Should-Retry", "false")
	send(w, status, world.JSON(object{"type": "error", "error": object{"type": kind, "message": message}}))
}

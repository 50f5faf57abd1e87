package endpoint

import (
	"encoding/json"
	"strings"
	"testing"

	"skillforest/internal/arena/model"
)

var replies = map[model.API]string{
	model.Responses: `{"id":"r","output":[{"id":"t","type":"reasoning"},` +
		`{"content":[{"text":"hi","type":"output_text"},{"refusal":"no","type":"refusal"}],"id":"m","type":"message"},` +
		`{"arguments":"{}","id":"c","name":"f","type":"function_call"}],"status":"incomplete"}`,
	model.Messages: `{"content":[{"signature":"s","thinking":"t","type":"thinking"},{"text":"hi","type":"text"},` +
		`{"input":{"z":12345678901234567890,"a":1},"type":"tool_use"}],"stop_reason":"tool_use","usage":{"input_tokens":2,"output_tokens":1}}`,
}

type relayer struct{ *session }

func (r relayer) Relay(api model.API, _ []byte) (json.RawMessage, error) {
	return json.RawMessage(replies[api]), r.err
}

func TestOtherAPIsReplyWholeOrFailInTheirOwnShape(t *testing.T) {
	missing := &model.RequestError{Status: 404, Message: "no such API"}
	for _, tc := range []struct {
		path   string
		err    error
		status int
		want   string
	}{
		{ModelPath + "/responses", nil, 200, replies[model.Responses]},
		{AnthropicPath + "/v1/messages?beta=true", nil, 200, replies[model.Messages]},
		{"/v1/responses", missing, 404, `{"error":{"code":null,"message":"no such API","param":null,"type":"invalid_request_error"}}`},
		{"/v1/messages", missing, 404, `{"error":{"message":"no such API","type":"not_found_error"},"type":"error"}`},
		{"/v1/messages", &model.ProviderError{Message: "its address"}, 410, `{"error":{"message":"the stage is over","type":"invalid_request_error"},"type":"error"}`},
	} {
		w := do(New(brief, relayer{&session{model: "m", err: tc.err}}), "POST "+tc.path, `{}`)
		if w.Code != tc.status || w.Body.String() != tc.want || (w.Header().Get("X-Should-Retry") == "false") != (tc.err != nil) {
			t.Errorf("%s: %d %s, %v", tc.path, w.Code, w.Body, w.Header())
		}
	}
}

func TestOtherAPIsStream(t *testing.T) {
	// Each is an event's name, and something that its data holds.
	for api, want := range map[model.API][]string{
		model.Responses: {
			`response.created "output":[]`,
			`response.in_progress "sequence_number":1`,
			`response.output_item.added "type":"reasoning"`,
			`response.output_item.done "output_index":0`,
			`response.output_item.added "content":[]`,
			`response.content_part.added "text":""`,
			`response.output_text.delta "delta":"hi"`,
			`response.output_text.done "text":"hi"`,
			`response.content_part.done "item_id":"m"`,
			`response.content_part.added "content_index":1`,
			`response.refusal.delta "delta":"no"`,
			`response.refusal.done "refusal":"no"`,
			`response.content_part.done "refusal":"no"`,
			`response.output_item.done "text":"hi"`,
			`response.output_item.added "arguments":""`,
			`response.function_call_arguments.delta "delta":"{}"`,
			`response.function_call_arguments.done "arguments":"{}"`,
			`response.output_item.done "output_index":2`,
			`response.incomplete ` + replies[model.Responses],
		},
		model.Messages: {
			`message_start "content":[],"stop_reason":null,"stop_sequence":null,"usage":{"input_tokens":2,"output_tokens":0}`,
			`content_block_start "signature":"","thinking":""`,
			`content_block_delta "thinking":"t"`,
			`content_block_delta "signature":"s"`,
			`content_block_stop "index":0`,
			`content_block_start "text":""`,
			`content_block_delta "text":"hi"`,
			`content_block_stop "index":1`,
			`content_block_start "input":{}`,
			`content_block_delta "partial_json":"{\"z\":12345678901234567890,\"a\":1}"`,
			`content_block_stop "index":2`,
			`message_delta "stop_reason":"tool_use","stop_sequence":null},"type":"message_delta","usage":{"output_tokens":1}`,
			`message_stop {`,
		},
	} {
		w := do(New(brief, relayer{&session{model: "m"}}), "POST /v1"+api.Path(), `{"stream":true}`)
		got := strings.Split(strings.TrimSuffix(w.Body.String(), "\n\n"), "\n\n")
		if len(got) != len(want) || w.Header().Get("Content-Type") != "text/event-stream" {
			t.Fatalf("%s gave\n%s", api, w.Body)
		}
		for i, event := range got {
			name, holds, _ := strings.Cut(want[i], " ")
			data, named := strings.CutPrefix(event, "event: "+name+"\ndata: ")
			if !named || !json.Valid([]byte(data)) || !strings.Contains(data, `"type":"`+name+`"`) || !strings.Contains(data, holds) {
				t.Errorf("got %s\nwant %s", event, want[i])
			}
		}
	}
}

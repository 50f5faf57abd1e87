package model

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"skillforest/internal/arena/trace"
)

var messagesRequests = []rebuilding{
	{`{"model":"dear","max_tokens":50,"stream":true,"service_tier":"auto","speed":"fast","container":null,"mcp_servers":[],"cache_control":{"type":"ephemeral"},
		"system":[{"type":"text","text":"s","cache_control":{"type":"ephemeral"}}],"messages":[` + user + `],"tool_choice":{"type":"any"},"stop_sequences":["E"]}`,
		`{"model":"m","system":"s","messages":[{"content":[{"text":"x","type":"text"}],"role":"user"}],"stream":false,"stop_sequences":["E"],"max_tokens":50}`,
		`[{"role":"system","content":"s"},` + user + `]`},
	{`{"messages":[{"role":"assistant","content":""},{"role":"assistant","content":[{"type":"thinking","thinking":"t","signature":"g"},{"type":"redacted_thinking","data":"d"},
		{"type":"tool_use","id":"a","name":"f","input":{"z":12345678901234567890,"a":1}},{"type":"tool_use","id":"b","name":"f","input":"{"}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":[{"type":"text","text":"o"}],"is_error":true},{"type":"text","text":"x","source":{"url":"u"}}]}],
		"tools":[{"name":"f","input_schema":{"type":"object"},"allowed_callers":["code_execution"]}],"tool_choice":{"type":"tool","name":"f"},"thinking":{"type":"enabled","budget_tokens":2000}}`,
		`{"model":"m","messages":[{"content":[{"signature":"g","thinking":"t","type":"thinking"},{"data":"d","type":"redacted_thinking"},` +
			`{"id":"a","input":{"z":12345678901234567890,"a":1},"name":"f","type":"tool_use"},{"id":"b","input":{},"name":"f","type":"tool_use"}],"role":"assistant"},` +
			`{"content":[{"content":"o","is_error":true,"tool_use_id":"a","type":"tool_result"},{"text":"x","type":"text"}],"role":"user"}],"stream":false,` +
			`"tools":[{"name":"f","input_schema":{"type":"object"}}],"tool_choice":{"type":"tool","name":"f"},"thinking":{"type":"enabled","budget_tokens":2000},"max_tokens":8192}`,
		`[{"role":"assistant",` + calls(call("a", "f", `{"z":12345678901234567890,"a":1}`)+","+call("b", "f", "{")) + `,"reasoning":"t"},` +
			`{"role":"tool","content":"o","tool_call_id":"a"},` + user + `]`},
}

func TestMessagesRequestIsRebuilt(t *testing.T) { checkRebuilt(t, Messages, messagesRequests) }

func TestMessagesOfferNoWayOut(t *testing.T) {
	saying := func(block string) string { return `"messages":[{"role":"user","content":[` + block + `]}]` }
	const image = `{"type":"image","source":{"type":"url","url":"u"}}`
	checkRefused(t, Messages, map[string]string{
		`"mcp_servers":[{"url":"u"}]`:         "hosted",
		`"container":"c"`:                     "hosted",
		`"messages":[]`:                       "messages is empty",
		`"messages":[{"role":"tool"}]`:        "role",
		`"messages":[{"content":7}]`:          "messages must be",
		`"system":[` + image + `]`:            "image",
		saying(image):                         "image",
		saying(`{"type":"container_upload"}`): "container_upload",
		saying(`{"type":"server_tool_use"}`):  "server_tool_use",

		saying(`{"type":"document","source":{"type":"file","file_id":"f"}}`):      "document",
		saying(`{"type":"tool_result","content":[` + image + `]}`):                "image",
		`"tools":[{"type":"web_fetch_20250910","name":"web_fetch"}]`:              "hosted",
		`"tools":[{"name":"f","input_schema":{"$ref":"u"}}]`:                      "$ref",
		`"tools":[{"name":"f"}],"tool_choice":{"type":"mcp"}`:                     "tool_choice",
		`"output_config":{"format":{"type":"json_schema","schema":{"$ref":"u"}}}`: "$ref",
	})
}

func TestThinkingGivesWayToTheEpisodesLimitButNotTheRuns(t *testing.T) {
	req := must(Parse(Messages, []byte(`{"max_tokens":8000,"thinking":{"type":"enabled","budget_tokens":4000},`+hello[1:])))
	for left, want := range map[int64]string{5000: `"budget_tokens":4000`, 2000: `"budget_tokens":1999`, 500: `"stream":false,"max_tokens":500`} {
		c, u := serve(t, Config{}, raw(200, apis[Messages].ok))
		if must(c.Send(t.Context(), req, left, "")); !strings.Contains(u.bodies[0], want) {
			t.Errorf("with %d left, sent %s", left, u.bodies[0])
		}
	}
	c, u := serve(t, Config{Budget: NewBudget(Caps{Tokens: 4000}, trace.Tokens{}, nil)}, raw(200, apis[Messages].ok))
	if _, err := c.Send(t.Context(), req, 0, ""); !errors.Is(err, ErrBudget) || len(u.bodies) > 0 {
		t.Errorf("error %v after %s", err, u.bodies)
	}
}

var messagesReplies = []reading{
	{`{"id":"msg_1","model":"private","container":{"id":"private"},"stop_reason":"end_turn","content":[{"type":"thinking","thinking":"t","signature":"g"},
		{"type":"server_tool_use","id":"private"},{"type":"text","text":"a"},{"type":"tool_use","id":"c","name":"f","input":{"k": 1}}],
		"usage":{"input_tokens":2,"cache_creation_input_tokens":30,"cache_read_input_tokens":400,"output_tokens":9}}`,
		`{"role":"assistant","content":"a","tool_calls":[` + call("c", "f", `{"k":1}`) + `],"reasoning":"t"}`, FinishToolCalls, trace.Tokens{Prompt: 432, Completion: 9},
		[]string{`"id":"msg_1"`, `"signature":"g"`, `"input":{"k":1}`, `"stop_reason":"tool_use"`, `"usage":{"input_tokens":432,"output_tokens":9}`}},
	{body: `{"content":[{"type":"text","text":"ok"}],"stop_reason":"stop_sequence","stop_sequence":"E"}`, message: saidOK, finish: FinishStop, has: []string{`"stop_sequence":"E"`}},
	{sse(`{"type":"message_start","message":{"id":"msg_1","usage":{"input_tokens":5,"output_tokens":1}}}`, `{"type":"ping"}`,
		`{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}`,
		`{"type":"content_block_delta","index":0,"delta":{"text":"o"}}`, `{"type":"content_block_delta","index":0,"delta":{"text":"k"}}`,
		`{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"a","name":"f","input":{}}}`,
		`{"type":"content_block_delta","index":1,"delta":{"partial_json":"{\"k\":"}}`, `{"type":"content_block_delta","index":1,"delta":{"partial_json":"1}"}}`,
		`{"type":"content_block_start","index":2,"content_block":{"type":"tool_use","id":"b","name":"f","input":{}}}`,
		`{"type":"content_block_delta","index":2,"delta":{"partial_json":"{"}}`,
		`{"type":"message_delta","delta":{"stop_reason":"max_tokens"},"usage":{"input_tokens":null,"output_tokens":3}}`, "[DONE]"),
		`{"role":"assistant","content":"ok","tool_calls":[` + call("a", "f", `{"k":1}`) + "," + call("b", "f", "{") + `]}`, FinishLength, trace.Tokens{Prompt: 5, Completion: 3},
		[]string{`"input":"{"`, `"stop_reason":"max_tokens"`}},
	{body: sse(`{"type":"message_start"}`), has: []string{"ended early"}},
	{body: sse(`{"type":"error","error":{"message":"Overloaded"}}`), has: []string{"Overloaded"}},
	{body: `{}`, has: []string{"no content"}},
}

func TestMessageIsRebuilt(t *testing.T) { checkRead(t, Messages, messagesReplies) }

func TestOtherAPIsCallsGetIDsToo(t *testing.T) {
	for api, body := range map[API]string{
		Responses: `{"output":[{"type":"function_call","name":"f"},{"type":"function_call","name":"f"}]}`,
		Messages:  `{"content":[{"type":"tool_use","name":"f"},{"type":"tool_use","name":"f"}]}`,
	} {
		c, _ := serve(t, Config{}, raw(200, body))
		reply := must(send(t, c, api, apis[api].hello, ""))
		var m Message
		if err := json.Unmarshal(reply.Message, &m); err != nil || len(m.ToolCalls) != 2 {
			t.Fatalf("%s: %s, %v", api, reply.Message, err)
		}
		for _, call := range m.ToolCalls {
			if strings.Count(string(reply.Completion), `id":"`+call.ID+`"`) != 1 {
				t.Errorf("%s: the id %q is not once in %s", api, call.ID, reply.Completion)
			}
		}
	}
}

func FuzzMessagesRequest(f *testing.F) { fuzzRequest(f, Messages, messagesRequests) }

func FuzzMessagesReply(f *testing.F) {
	fuzzReply(f, Messages, messagesReplies, func(whole map[string]json.RawMessage) string {
		return `{"messages":[` + user + `,{"role":"assistant","content":` + string(whole["content"]) + `}]}`
	})
}

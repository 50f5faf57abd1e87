package model

import (
	"encoding/json"
	"strings"
	"testing"

	"skillforest/internal/arena/trace"
)

var responsesRequests = []rebuilding{
	{`{"model":"dear","MODEL":"dearer","input":"x","instructions":"i","stream":true,"store":true,"previous_response_id":null,"background":false,
		"service_tier":"priority","prompt_cache_key":"k","plugins":[{"id":"web"}],"tool_choice":"required",
		"include":["web_search_call.results","reasoning.encrypted_content"],"reasoning":{"effort":"low","x":1},"text":{"format":{"type":"text","schema":{"$ref":"u"}}}}`,
		`{"model":"m","instructions":"i","input":[{"content":"x","role":"user","type":"message"}],"stream":false,"store":false,` +
			`"text":{"format":{"type":"text"}},"reasoning":{"effort":"low"},"include":["reasoning.encrypted_content"],"max_output_tokens":8192}`,
		`[{"role":"system","content":"i"},{"role":"user","content":"x"}]`},
	{`{"input":[{"role":"developer","content":[{"type":"input_text","text":"d","file_id":"f"}]},{"role":"assistant","content":[]},
		{"type":"reasoning","id":"rs_1","summary":[]},{"type":"reasoning","id":"rs_2","summary":[{"type":"summary_text","text":"s"}],"encrypted_content":"e"},
		{"type":"message","id":"msg_1","role":"assistant","phase":"commentary","content":[{"type":"output_text","text":"a"}]},
		{"type":"function_call","id":"fc_1","call_id":"c","name":"f","arguments":"{\"k\":"},{"type":"function_call_output","call_id":"c","output":"o"}],
		"tools":[{"type":"mcp","TYPE":"function","name":"f","server_url":"u","parameters":{"z":1,"a":2}}],"tool_choice":{"type":"function","name":"f","x":1},"max_output_tokens":50}`,
		`{"model":"m","input":[{"content":"d","role":"developer","type":"message"},{"encrypted_content":"e","summary":[{"text":"s","type":"summary_text"}],"type":"reasoning"},` +
			`{"content":"a","phase":"commentary","role":"assistant","type":"message"},{"arguments":"{}","call_id":"c","name":"f","type":"function_call"},` +
			`{"call_id":"c","output":"o","type":"function_call_output"}],"stream":false,"store":false,` +
			`"tools":[{"type":"function","name":"f","parameters":{"z":1,"a":2}}],"tool_choice":{"type":"function","name":"f"},"max_output_tokens":50}`,
		`[{"role":"system","content":"d"},{"role":"assistant","content":"a","tool_calls":[` + call("c", "f", `{"k":`) + `],"reasoning":"s"},` +
			`{"role":"tool","content":"o","tool_call_id":"c"}]`},
}

func TestResponsesRequestIsRebuilt(t *testing.T) { checkRebuilt(t, Responses, responsesRequests) }

func TestResponsesOfferNoWayOut(t *testing.T) {
	const function = `"tools":[{"type":"function","name":"f"}],`
	checkRefused(t, Responses, map[string]string{
		`"previous_response_id":"r"`:       "whole conversation",
		`"conversation":{"id":"c"}`:        "whole conversation",
		`"prompt":{"id":"p"}`:              "whole conversation",
		`"background":true`:                "whole conversation",
		`"input":[]`:                       "input is empty",
		`"input":7`:                        "input must be",
		`"input":[{"role":"king"}]`:        "role",
		`"input":[{"id":"msg_1"}]`:         "item_reference",
		`"input":[{"type":"mcp_call"}]`:    "mcp_call",
		`"tools":[{"type":"web_search"}]`:  "hosted",
		`"text":{"format":{"type":"url"}}`: "text.format",

		`"input":[{"role":"user","content":[{"type":"input_image","image_url":"u"}]}]`:             "input_image",
		`"input":[{"type":"function_call_output","output":[{"type":"input_file","file_id":"f"}]}]`: "input_file",
		`"tools":[{"type":"mcp","name":"f","server_url":"u"}]`:                                     "hosted",
		`"tools":[{"type":"function","name":"f","parameters":{"$ref":"u"}}]`:                       "$ref",
		`"text":{"format":{"type":"json_schema","schema":{"$ref":"u"}}}`:                           "$ref",
		function + `"tool_choice":{"type":"mcp","name":"f"}`:                                       "tool_choice",
	})
}

const saidOK = `{"role":"assistant","content":"ok"}`

var responsesReplies = []reading{
	{`{"id":"resp_1","status":"completed","error":null,"model":"private","user":"private","output":[
		{"type":"reasoning","id":"rs","summary":[{"type":"summary_text","text":"s"}],"encrypted_content":"e"},{"type":"web_search_call","id":"private"},
		{"type":"message","id":"msg","content":[{"type":"output_text","text":"a"}]},{"type":"function_call","id":"fc","call_id":"c","name":"f","arguments":{"k":1}}],
		"usage":{"input_tokens":50,"input_tokens_details":{"cached_tokens":40},"output_tokens":9,"output_tokens_details":{"reasoning_tokens":20},"total_tokens":79}}`,
		`{"role":"assistant","content":"a","tool_calls":[` + call("c", "f", `{"k":1}`) + `],"reasoning":"s"}`, FinishToolCalls, trace.Tokens{Prompt: 50, Completion: 29},
		[]string{`"id":"resp_1"`, `"encrypted_content":"e"`, `"arguments":"{\"k\":1}","call_id":"c"`, `"cached_tokens":0`, `"reasoning_tokens":20`}},
	{`{"status":"incomplete","output":[{"type":"function_call","call_id":"c","name":"f","arguments":"{"}]}`,
		`{"role":"assistant",` + calls(call("c", "f", "{")) + `}`, FinishLength, trace.Tokens{Prompt: 33, Completion: 30, Estimated: true},
		[]string{`"reason":"max_output_tokens"`}},
	{body: `{"status":"incomplete","incomplete_details":{"reason":"content_filter"}}`, message: `{"role":"assistant","content":""}`, finish: finishFiltered, has: []string{`"output":[]`}},
	{sse(`{"type":"response.output_item.done","item":{"type":"message","content":"ok"}}`, `{"type":"response.completed","response":{"status":"completed","usage":{"input_tokens":5,"output_tokens":3}}}`),
		saidOK, FinishStop, trace.Tokens{Prompt: 5, Completion: 3}, []string{`"text":"ok"`}},
	{body: sse(`{"type":"response.created"}`), has: []string{"ended early"}},
	{body: sse(`{"type":"error","message":"died"}`), has: []string{"died"}},
	{body: `{"status":"failed","error":{"message":"died"},"output":[]}`, has: []string{"died"}},
	{body: `{"status":"queued","output":[]}`, has: []string{"queued"}},
	{body: `{}`, has: []string{"no output"}},
}

func TestResponseIsRebuilt(t *testing.T) { checkRead(t, Responses, responsesReplies) }

func FuzzResponsesRequest(f *testing.F) { fuzzRequest(f, Responses, responsesRequests) }

func FuzzResponsesReply(f *testing.F) {
	fuzzReply(f, Responses, responsesReplies, func(whole map[string]json.RawMessage) string {
		output := strings.TrimSuffix(string(whole["output"][1:]), "]")
		return `{"input":[` + strings.TrimSuffix(user+","+output, ",") + `]}`
	})
}

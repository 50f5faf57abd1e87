package model

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"skillforest/internal/arena/model/modeltest"
	"skillforest/internal/arena/trace"
)

func whole(message, finish string) string {
	return fmt.Sprintf(`{"choices":[{"message":%s,"finish_reason":%q}]}`, message, finish)
}

func stream(deltas ...string) string {
	var b strings.Builder
	for _, d := range deltas {
		fmt.Fprintf(&b, ": keep-alive\r\n\r\ndata: {\"choices\":[{\"delta\":%s}],\"usage\":null}\r\n\r\n", d)
	}
	return b.String() + "data: [DONE]\n"
}

func calls(list string) string { return `"content":"","tool_calls":[` + list + `]` }

func call(id, name, args string) string {
	return fmt.Sprintf(`{"id":%q,"type":"function","function":{"name":%q,"arguments":%q}}`, id, name, args)
}

var quirks = []struct{ name, body, want, finish string }{
	{"arguments as an object", whole(`{"tool_calls":[{"id":"a","function":{"name":"f","arguments":{"k":1}}}]}`, "tool_calls"),
		calls(call("a", "f", `{"k":1}`)), "tool_calls"},
	{"malformed arguments are kept for the trace", whole(`{`+calls(call("a", "f", `{"k":`))+`}`, "tool_calls"),
		calls(call("a", "f", `{"k":`)), "tool_calls"},
	{"no arguments, and stop despite a call", whole(`{`+calls(call("a", "f", ""))+`}`, "stop"),
		calls(call("a", "f", "{}")), "tool_calls"},
	{"cut off in a call", whole(`{`+calls(call("a", "f", ""))+`}`, "length"),
		calls(call("a", "f", "")), "length"},
	{"null content", whole(`{"content":null,"tool_calls":null,"reasoning_details":null}`, "stop"), `"content":""`, "stop"},
	{"tool_calls with no call", whole(`{"content":"x","tool_calls":[]}`, "tool_calls"), `"content":"x"`, "stop"},
	{"content in parts", whole(`{"content":[{"type":"thinking","thinking":[]},{"type":"text","text":"x"}]}`, "eos"), `"content":"x"`, "stop"},
	{"reasoning", whole(`{"content":"x","reasoning":"a","reasoning_content":"b","reasoning_details":[{"data":"c"}]}`, "stop"),
		`"content":"x","reasoning":"a","reasoning_content":"b","reasoning_details":[{"data":"c"}]`, "stop"},
	{"a stream with comments", stream(`{"reasoning":"r"}`, `{"content":"a"}`, `{"content":"b"}`), `"content":"ab","reasoning":"r"`, "stop"},
	{"interleaved streamed calls", stream(
		`{"tool_calls":[{"index":0,"id":"a","function":{"name":"f","arguments":"{"}},{"index":1,"id":"b","function":{"name":"g"}}]}`,
		`{"tool_calls":[{"index":1,"function":{"arguments":"{}"}},{"index":0,"function":{"arguments":"\"k\":1}"}}]}`),
		calls(call("a", "f", `{"k":1}`) + "," + call("b", "g", "{}")), "tool_calls"},
	{"streamed calls that all have index 0", stream(
		`{"tool_calls":[{"index":0,"id":"a","function":{"name":"f","arguments":"{"}}]}`,
		`{"tool_calls":[{"index":0,"id":"a","function":{"arguments":"}"}}]}`,
		`{"tool_calls":[{"index":0,"id":"b","function":{"name":"f","arguments":{"k":1}}}]}`),
		calls(call("a", "f", "{}") + "," + call("b", "f", `{"k":1}`)), "tool_calls"},
	{"a call's signature", whole(`{"tool_calls":[{"id":"a","function":{"name":"f"},"extra_content":{"google":{"s":"x"}}}]}`, "stop"),
		calls(`{"id":"a","type":"function","function":{"name":"f","arguments":"{}"},"extra_content":{"google":{"s":"x"}}}`), "tool_calls"},
	{"streamed calls with no index", stream(`{`+calls(call("a", "f", "{}"))+`}`, `{`+calls(call("b", "f", "{}"))+`}`),
		calls(call("a", "f", "{}") + "," + call("b", "f", "{}")), "tool_calls"},
}

func TestQuirksAreNormalised(t *testing.T) {
	for _, tc := range quirks {
		t.Run(tc.name, func(t *testing.T) {
			c, _ := connect(t, Config{}, modeltest.Turns(raw(200, tc.body)))
			done, reply := chat(t, c, hello)
			if want := `{"role":"assistant",` + tc.want + `}`; string(reply.Message) != want || done.Choices[0].FinishReason != tc.finish {
				t.Errorf("got  %s, %s\nwant %s, %s", reply.Message, done.Choices[0].FinishReason, want, tc.finish)
			}
		})
	}
}

func TestMissingAndRepeatedIDsAreMadeUp(t *testing.T) {
	nameless, same := `{`+calls(call("", "f", "{}"))+`}`, call("a", "f", "{}")
	for _, body := range []string{stream(nameless, nameless), whole(`{`+calls(same+","+same)+`}`, "stop")} {
		c, _ := connect(t, Config{}, modeltest.Turns(raw(200, body)))
		done, first := chat(t, c, hello)
		_, second := chat(t, c, hello)
		got := done.Choices[0].Message.ToolCalls
		if len(got) != 2 || got[0].ID == "" || got[1].ID == "" || got[0].ID == got[1].ID || string(first.Message) != string(second.Message) {
			t.Errorf("want two distinct, stable ids:\n%s\n%s", first.Message, second.Message)
		}
	}
}

func TestUsage(t *testing.T) {
	const (
		usage = `"usage":{"prompt_tokens":5,"completion_tokens":3}`
		text  = `"choices":[{"delta":{"content":"x"},"finish_reason":"stop"}]`
	)
	with := func(usage string) string { return `{"choices":[{"message":{"content":"x"}}],"usage":` + usage + `}` }
	counted := trace.Tokens{Prompt: 5, Completion: 3}
	estimated := trace.Tokens{Prompt: 24, Completion: 9, Estimated: true}
	for body, want := range map[string]trace.Tokens{
		"data: {" + text + "}\ndata: {\"choices\":[]," + usage + "}\n":                counted,
		"data: {" + text + "," + usage + "}\ndata: {\"choices\":[],\"usage\":null}\n": counted,
		with(`{"prompt_tokens":5,"completion_tokens":1,"total_tokens":8}`):            counted,
		with(`null`): estimated,
		with(`{"prompt_tokens":0,"completion_tokens":0}`):     estimated,
		with(`{"prompt_tokens":-9,"completion_tokens":1e30}`): estimated,
	} {
		c, _ := connect(t, Config{}, modeltest.Turns(raw(200, body)))
		if done, reply := chat(t, c, hello); reply.Tokens != want || done.Usage.Total != want.Prompt+want.Completion {
			t.Errorf("%s: tokens %+v, usage %+v, want %+v", body, reply.Tokens, done.Usage, want)
		}
	}
}

func TestWarningsComeOnce(t *testing.T) {
	const tools = `"tools":[{"type":"function","function":{"name":"f"}}]`
	for says, resp := range map[string]modeltest.Response{
		"":                modeltest.Say("fine"),
		"parser":          modeltest.Say(`<tool_call>{"name":"f"}</tool_call>`),
		"estimated":       {Content: "x", NoUsage: true},
		"cutting prompts": {Content: "x", PromptTokens: 4096},
	} {
		var heard []string
		c, _ := connect(t, Config{Warn: func(w string) { heard = append(heard, w) }}, modeltest.Turns(resp))
		messages := user
		for range 3 {
			chat(t, c, `{`+tools+`,"messages":[`+messages+`]}`)
			messages += `,{"role":"assistant","content":"x"},` + user
		}
		if len(heard) != min(1, len(says)) || !strings.Contains(strings.Join(heard, ""), says) {
			t.Errorf("warnings = %q, want %q", heard, says)
		}
	}
}

func TestServerThatIgnoresTheLimitIsChargedAndNamed(t *testing.T) {
	var heard string
	budget := NewBudget(Caps{}, trace.Tokens{}, nil)
	c, _ := connect(t, Config{Budget: budget, Warn: func(w string) { heard = w }},
		modeltest.Turns(raw(200, `{"choices":[{"message":{}}],"usage":{"prompt_tokens":1,"completion_tokens":99999}}`)))
	if chat(t, c, hello); total(budget.Spent()) != 100_000 || !strings.Contains(heard, "--max-tokens") {
		t.Errorf("spent %d, heard %q", total(budget.Spent()), heard)
	}
}

func FuzzReply(f *testing.F) {
	for _, tc := range quirks {
		f.Add([]byte(tc.body))
	}
	f.Add([]byte(`{"error":{"code":429,"message":"x","metadata":{"raw":"y"}}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		done, err := readCompletion(bytes.ToValidUTF8(data, nil))
		if err != nil {
			return
		}
		reply := done.normalise("m", []byte(hello))
		var back Completion
		if err := json.Unmarshal(reply.Completion, &back); err != nil || len(back.Choices) != 1 {
			t.Fatalf("%s: %v", reply.Completion, err)
		}
		if reply.Tokens.Prompt < 1 || reply.Tokens.Completion < 1 {
			t.Fatalf("tokens = %+v", reply.Tokens)
		}
		if _, err := Parse(Chat, fmt.Appendf(nil, `{"messages":[%s,%s]}`, user, reply.Message)); err != nil {
			t.Fatalf("%s cannot be replayed: %v", reply.Message, err)
		}
	})
}

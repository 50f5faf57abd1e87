package export

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
)

// outline gives a line for each step: its source, message, calls and results.
func outline(t *testing.T, tr *trace.Trace) string {
	t.Helper()
	var lines []string
	for i, s := range steps(tr) {
		if s.ID != i+1 {
			t.Errorf("step %d has the id %d", i+1, s.ID)
		}
		first, _, _ := strings.Cut(s.Message, "\n")
		line := s.Source + ":" + first + s.Extra.Error
		for _, c := range s.Calls {
			line += fmt.Sprintf(" %s=%s%s%s", c.ID, c.Name, c.Arguments, c.Extra["malformed_arguments"])
		}
		if s.Observation != nil {
			for _, r := range s.Observation.Results {
				line += fmt.Sprintf(" %s>%s", r.Call, r.Content)
			}
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

func call(tool, args, body string) trace.Call {
	return trace.Call{Tool: tool, Args: json.RawMessage(args), Result: world.Result{Status: world.OK, Body: json.RawMessage(body)}}
}

func chat(stage, kept int, messages, reply string) trace.Step {
	return trace.Step{Kind: trace.ModelStep, Stage: stage, Kept: kept, Messages: trace.Body{Text: "[" + messages + "]"}, Reply: trace.Body{Text: reply}}
}

func tool(n int) trace.Step { return trace.Step{Kind: trace.ToolStep, Call: n} }

func TestAConversationIsToldOnce(t *testing.T) {
	const (
		opening = `{"role":"system","content":"Work."},{"role":"user","content":"Buy."}`
		asks    = `{"role":"assistant","tool_calls":[{"id":"a","function":{"name":"buy","arguments":"{\"n\": 1}"}},` +
			`{"id":"b","function":{"name":"buy","arguments":"{\"n\": 2}"}},{"id":"c","function":{"name":"own","arguments":"{"}}]}`
		results = `{"role":"tool","tool_call_id":"a","content":"1"},{"role":"tool","tool_call_id":"c","content":"mine"}`
		done    = `{"role":"assistant","content":"Done."}`
	)
	got := outline(t, &trace.Trace{
		Stages: []trace.Stage{{Goal: "Buy.", Output: "Done."}, {Goal: "Sell.", Output: "sold"}},
		Calls:  []trace.Call{call("buy", `{"n":2}`, "2"), call("buy", `{"n":1}`, "1"), call("log", `{}`, "3")},
		Steps: []trace.Step{
			chat(0, 0, opening, asks), tool(1), tool(2), tool(3),
			chat(0, 0, strings.Replace(opening, "Work.", "Work well.", 1)+","+asks+","+results, done),
			chat(1, 1, `{"role":"user","content":"Sell."}`, done),
		},
	})
	want := `system:Work.
user:Buy.
agent: a=buy{"n":1} b=buy{"n":2} c=own{}{ b>2 a>1 c>mine
agent: step4.1=log{} step4.1>3
system:Work well.
agent:Done.
system:Work well.
user:Sell.
agent:Done.
agent:sold`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestAnAgentWithoutAModel(t *testing.T) {
	got := outline(t, &trace.Trace{
		Stages: []trace.Stage{{Goal: "Buy.", Output: "Done."}},
		Calls:  []trace.Call{call("buy", `"oops"`, "no")},
		Steps:  []trace.Step{tool(1), tool(7), {Kind: trace.ModelStep, Error: "no model"}, chat(0, 9, "", "?")},
	})
	if want := "user:Buy.\nagent: step2.1=buy{}oops step2.1>no\nagent:no model\nagent:?\nagent:Done."; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if len(steps(&trace.Trace{})) == 0 {
		t.Error("a trajectory has no step")
	}
}

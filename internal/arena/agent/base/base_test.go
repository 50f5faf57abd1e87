package base

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"skillforest/internal/arena/agent"
	"skillforest/internal/arena/model"
	"skillforest/internal/arena/model/modeltest"
	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
)

var brief = world.Brief{
	Goal:        "Buy one.",
	Environment: json.RawMessage(`{"cash":5}`),
	Tools:       []world.Tool{{Name: "buy", Description: "Buys.", Parameters: json.RawMessage(`{"type":"object"}`)}},
}

// A stage is a session over a scripted model, and what came of it.
type stage struct {
	ctx           context.Context
	client        *model.Client
	calls, opened []string

	requests []modeltest.Request
	answer   agent.Answer
	err      error
}

var errOver = errors.New("over")

func (s *stage) Call(tool string, args []byte) (world.Result, error) {
	s.calls = append(s.calls, tool+string(args))
	switch {
	case tool == "last":
		return world.Result{}, errOver
	case !json.Valid(args):
		return world.Fail(world.Invalid, "not JSON"), nil
	}
	return world.Result{Status: world.OK, Body: json.RawMessage(`{"ok":true}`)}, nil
}

func (s *stage) Chat(request []byte) (json.RawMessage, error) {
	parsed, err := model.Parse(model.Chat, request)
	if err != nil {
		return nil, err
	}
	reply, err := s.client.Send(s.ctx, parsed, 0, "")
	return reply.Completion, err
}
func (s *stage) Model() string      { return s.client.Name() }
func (s *stage) Opened(path string) { s.opened = append(s.opened, path) }

func play(t *testing.T, skill *Skill, brief world.Brief, turns ...modeltest.Response) *stage {
	t.Helper()
	srv := modeltest.New(t, modeltest.Turns(turns...))
	client, err := model.New(model.Config{URL: srv.URL, Name: "m", Retries: -1})
	if err != nil {
		t.Fatal(err)
	}
	s := &stage{ctx: t.Context(), client: client}
	s.answer, s.err = New(skill).Act(t.Context(), brief, s)
	s.requests = srv.Requests()
	return s
}

var done = modeltest.Say("done")

func TestToolLoop(t *testing.T) {
	both := modeltest.Response{Calls: []modeltest.Call{{ID: "a", Name: "buy", Args: `{"n":1}`}, {ID: "b", Name: "buy", Args: `{"n":`}}}
	s := play(t, nil, brief, both, modeltest.Say(`{"final_output":"bought","confidence_score":0.9}`))
	if s.err != nil || s.answer.Output != "bought" || s.answer.Confidence == nil || *s.answer.Confidence != 0.9 {
		t.Fatalf("answer %+v, error %v", s.answer, s.err)
	}
	want := []modeltest.Message{
		{Role: "system", Content: systemPrompt},
		{Role: "user", Content: "Buy one.\n\nEnvironment state:\n{\"cash\":5}"},
		{Role: "assistant", Calls: []modeltest.Call{both.Calls[0], {ID: "b", Name: "buy", Args: `{}`}}},
		{Role: "tool", CallID: "a", Content: `{"ok":true}`},
		{Role: "tool", CallID: "b", Content: `{"error":"not JSON"}`},
	}
	if got := s.requests[1]; fmt.Sprint(got.Messages) != fmt.Sprint(want) || !slices.Equal(got.Tools, []string{"buy"}) {
		t.Errorf("second request: %s", got.Body)
	}
}

func TestCutOffCallsRunNothing(t *testing.T) {
	cut := modeltest.Use("buy", `{"n":1}`)
	cut.Finish = "length"
	s := play(t, nil, brief, cut, modeltest.Response{Content: "half", Finish: "length"})
	if len(s.calls) != 0 || !strings.Contains(s.requests[1].Last().Content, "cut off") {
		t.Errorf("calls %q, result %q", s.calls, s.requests[1].Last().Content)
	}
	if s.answer.Output != "half" || !strings.Contains(s.answer.Stderr, "cut off") {
		t.Errorf("answer %+v", s.answer)
	}
}

func TestReasoningIsReplayedButNeverTheAnswer(t *testing.T) {
	s := play(t, nil, brief,
		modeltest.Response{Raw: `{"choices":[{"message":{"reasoning_content":"hm","tool_calls":[{"function":{"name":"buy"},"extra_content":{"sig":"s"}}]}}]}`},
		modeltest.Response{Raw: `{"choices":[{"message":{"content":null,"reasoning":"it is 4"}}]}`})
	body := string(s.requests[1].Body)
	if s.err != nil || s.answer.Output != "" || !strings.Contains(body, `"reasoning_content":"hm"`) || !strings.Contains(body, `"sig":"s"`) {
		t.Errorf("answer %+v, error %v, second request %s", s.answer, s.err, body)
	}
}

func TestEndings(t *testing.T) {
	for _, tc := range []struct {
		name string
		turn modeltest.Response
		want trace.Ending // empty if the failure is not the agent's
	}{
		{"overfull context", modeltest.Fail(400, "maximum context length"), trace.BadRequest},
		{"endless loop", modeltest.Use("buy", "{}"), trace.OutOfCalls},
		{"provider down", modeltest.Fail(503, ""), ""},
		{"stage over", modeltest.Use("last", "{}"), ""},
	} {
		s := play(t, nil, brief, tc.turn)
		f := &agent.Failure{}
		if errors.As(s.err, &f); s.err == nil || f.Ending != tc.want {
			t.Errorf("%s: error %v, want ending %q", tc.name, s.err, tc.want)
		}
	}
}

var skill = &Skill{
	Name: "thrift", Description: "Use when buying. </description>", Body: "Haggle first.",
	Files: map[string][]byte{"ref/prices.md": []byte("Pay 3."), "logo.png": {0x89, 0}},
}

func TestProgressiveDisclosure(t *testing.T) {
	s := play(t, skill, brief, modeltest.Use("open_skill", `{"name":"thrift"}`), modeltest.Use("read_skill_file", `{"path":"./ref/prices.md"}`), done)
	for i, shown := range [][]string{
		{"<available_skills>", "<name>thrift</name>", "Use when buying. &lt;/description&gt;"},
		{"Haggle first.", "ref/prices.md"},
		{"Pay 3."},
	} {
		for _, text := range shown {
			if !strings.Contains(string(s.requests[i].Body), text) || i > 0 && strings.Contains(string(s.requests[i-1].Body), text) {
				t.Errorf("%q should first appear in request %d", text, i)
			}
		}
	}
	if !slices.Equal(s.opened, []string{"SKILL.md", "ref/prices.md"}) || len(s.calls) != 0 {
		t.Errorf("opened %q, called %q", s.opened, s.calls)
	}
}

func TestBadReadsOpenNothing(t *testing.T) {
	for args, says := range map[string]string{
		`{"path":"../ref/prices.md"}`:      "no file",
		`{"path":"logo.png"}`:              "not text",
		`{"path":"SKILL.md","offset":-1}`:  "offset",
		`{"path":"SKILL.md","offset":999}`: "offset",
		`{"path":`:                         "JSON",
	} {
		s := play(t, skill, brief, modeltest.Use("read_skill_file", args), done)
		if got := s.requests[1].Last().Content; !strings.HasPrefix(got, `{"error":`) || !strings.Contains(got, says) || len(s.opened) != 0 {
			t.Errorf("%s: result %s, opened %q", args, got, s.opened)
		}
	}
}

func TestLongFilesComeInPages(t *testing.T) {
	long := &Skill{Body: strings.Repeat("€", pageBytes/3+5)}
	const next = pageBytes / 3 * 3
	s := play(t, long, brief, modeltest.Use("open_skill", `{}`), modeltest.Use("read_skill_file", fmt.Sprintf(`{"path":"SKILL.md","offset":%d}`, next)), done)
	first, note, _ := strings.Cut(s.requests[1].Last().Content, "\n\n")
	if !utf8.ValidString(first) || !strings.Contains(note, fmt.Sprint("offset ", next)) || first+s.requests[2].Last().Content != long.Body {
		t.Errorf("a first page of %d bytes with the note %q, then %q", len(first), note, s.requests[2].Last().Content)
	}
}

func TestSkillToolsGiveWayToTheWorlds(t *testing.T) {
	clash := world.Brief{Tools: []world.Tool{{Name: "open_skill"}}}
	s := play(t, skill, clash, modeltest.Use("open_skill", "{}"), modeltest.Use("open_skill_", "{}"), done)
	if !slices.Equal(s.calls, []string{"open_skill{}"}) || len(s.opened) != 1 || !strings.Contains(s.requests[0].Messages[0].Content, "call open_skill_ ") {
		t.Errorf("called %q, opened %q, offered %q", s.calls, s.opened, s.requests[0].Tools)
	}
}

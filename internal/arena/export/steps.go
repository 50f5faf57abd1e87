package export

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"skillforest/internal/arena/model"
	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
)

type step struct {
	ID          int          `json:"step_id"`
	Source      string       `json:"source"`
	Message     string       `json:"message"`
	Reasoning   string       `json:"reasoning_content,omitempty"`
	Calls       []*toolCall  `json:"tool_calls,omitempty"`
	Observation *observation `json:"observation,omitempty"`
	Metrics     *metrics     `json:"metrics,omitempty"`
	ModelCalls  int          `json:"llm_call_count,omitempty"`
	Extra       stepExtra    `json:"extra"`
}

type stepExtra struct {
	Stage int    `json:"stage"`
	Error string `json:"error,omitempty"`
}

type toolCall struct {
	ID        string            `json:"tool_call_id"`
	Name      string            `json:"function_name"`
	Arguments json.RawMessage   `json:"arguments"`
	Extra     map[string]string `json:"extra,omitempty"`

	sent     json.RawMessage // as the world would record it
	answered bool
}

type observation struct {
	Results []result `json:"results"`
}

type result struct {
	Call    string       `json:"source_call_id"`
	Content string       `json:"content"`
	Extra   *resultExtra `json:"extra,omitempty"`
}

// resultExtra marks a result that the world gave. Call is the number by which a verdict names it.
type resultExtra struct {
	Call   int          `json:"call"`
	Status world.Status `json:"status"`
}

type metrics struct {
	Prompt     int64 `json:"prompt_tokens"`
	Completion int64 `json:"completion_tokens"`
}

// A weaver joins a trace's two records: what the model was told and asked for,
// and what the world was asked and gave. Each call appears once.
type weaver struct {
	trace   *trace.Trace
	steps   []*step
	stage   int
	history []json.RawMessage // the messages of the last request
	shown   []json.RawMessage // the same, but empty at the start of a stage
	reply   *step             // the model's last in this stage
}

// steps never returns none, and copes with a stranger's trace.
func steps(t *trace.Trace) []*step {
	w := &weaver{trace: t}
	byStage := map[int][]trace.Step{}
	for _, s := range t.Steps {
		if s.Kind != trace.SkillStep {
			byStage[s.Stage] = append(byStage[s.Stage], s)
		}
	}
	for i := range t.Stages {
		w.stage, w.shown, w.reply = i, nil, nil
		w.addStage(t.Stages[i], byStage[i])
	}
	if len(w.steps) == 0 {
		w.add("system", "The episode ended before the agent was given its task.")
	}
	return w.steps
}

func (w *weaver) addStage(stage trace.Stage, steps []trace.Step) {
	// A conversation has the task in the agent's own words.
	if len(steps) == 0 || steps[0].Messages.Text == "" {
		w.add("user", stage.Goal+"\n\nEnvironment state:\n"+string(stage.Environment))
	}
	for _, s := range steps {
		switch {
		case s.Kind == trace.ModelStep:
			w.addRequest(s)
			w.addReply(s)
		case s.Call >= 1 && s.Call <= len(w.trace.Calls):
			w.addWorldCall(s.Call)
		}
	}
	said := w.reply != nil && w.reply == w.steps[len(w.steps)-1] && w.reply.Message == stage.Output
	if stage.Output != "" && !said {
		w.add("agent", stage.Output)
	}
}

func (w *weaver) add(source, message string) *step {
	s := &step{ID: len(w.steps) + 1, Source: source, Message: message, Extra: stepExtra{Stage: w.stage}}
	w.steps = append(w.steps, s)
	return s
}

// addRequest adds the messages that the request before did not have in the same place.
func (w *weaver) addRequest(s trace.Step) {
	var added []json.RawMessage
	if json.Unmarshal([]byte(s.Messages.Text), &added) != nil {
		return
	}
	kept := min(max(s.Kept, 0), len(w.history))
	w.history = slices.Concat(w.history[:kept], added)
	for i, raw := range w.history {
		if i < len(w.shown) && bytes.Equal(raw, w.shown[i]) {
			continue
		}
		switch m := readMessage(raw); m.Role {
		case "assistant": // a reply, sent back
		case "system", "developer":
			w.add("system", string(m.Content))
		case "tool":
			// Unanswered by the world: the agent's own tool, or a blocked one.
			if call := w.waiting(func(c *toolCall) bool { return c.ID == m.ToolCallID }); call != nil {
				w.reply.answer(call, string(m.Content), nil)
			}
		default:
			w.add("user", string(m.Content))
		}
	}
	w.shown = w.history
}

// readMessage gives a message that is not a chat message as its JSON.
func readMessage(raw []byte) (m model.Message) {
	if json.Unmarshal(raw, &m) != nil || m.Role == "" {
		return model.Message{Role: m.Role, Content: model.Text(raw)}
	}
	return m
}

func (w *weaver) addReply(s trace.Step) {
	if s.Error != "" {
		w.add("agent", "").Extra.Error = s.Error
		return
	}
	m := readMessage([]byte(s.Reply.Text))
	w.reply = w.add("agent", string(cmp.Or(m.Content, m.Refusal)))
	w.reply.Reasoning = string(cmp.Or(m.ReasoningContent, m.Reasoning))
	w.reply.ModelCalls, w.reply.Metrics = 1, &metrics{s.Tokens.Prompt, s.Tokens.Completion}
	for _, c := range m.ToolCalls {
		name, args := world.CleanCall(c.Function.Name, []byte(c.Function.Arguments))
		w.reply.ask(c.ID, name, args)
	}
}

// addWorldCall answers the model's call that this one carries out, or else adds
// it as the agent's own. A call that the agent changed on the way is its own.
func (w *weaver) addWorldCall(n int) {
	c := w.trace.Calls[n-1]
	s, call := w.reply, w.waiting(func(asked *toolCall) bool { return asked.Name == c.Tool && bytes.Equal(asked.sent, c.Args) })
	if call == nil {
		s = w.add("agent", "")
		call = s.ask("", c.Tool, c.Args)
	}
	s.answer(call, string(c.Body), &resultExtra{n, c.Status})
}

// waiting returns the first unanswered call of the last reply that fits, or nil.
func (w *weaver) waiting(fits func(*toolCall) bool) *toolCall {
	if w.reply != nil {
		for _, c := range w.reply.Calls {
			if !c.answered && fits(c) {
				return c
			}
		}
	}
	return nil
}

// ask adds a call. args is an object, or a string that holds what was sent instead.
func (s *step) ask(id, name string, args json.RawMessage) *toolCall {
	c := &toolCall{ID: cmp.Or(id, fmt.Sprintf("step%d.%d", s.ID, len(s.Calls)+1)), Name: name, Arguments: args, sent: args}
	if !bytes.HasPrefix(args, []byte("{")) {
		var text string
		_ = json.Unmarshal(args, &text) // anything else is shown as nothing
		c.Arguments, c.Extra = json.RawMessage("{}"), map[string]string{"malformed_arguments": text}
	}
	s.Calls = append(s.Calls, c)
	return c
}

func (s *step) answer(c *toolCall, content string, extra *resultExtra) {
	if s.Observation == nil {
		s.Observation = &observation{}
	}
	c.answered = true
	s.Observation.Results = append(s.Observation.Results, result{c.ID, content, extra})
}

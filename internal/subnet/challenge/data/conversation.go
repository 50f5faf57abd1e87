package data

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"unicode/utf8"

	"skillforest/internal/arena/filetree"
)

// These bound one conversation.
const (
	maxLineBytes = 256 << 10
	maxFiles     = 64
	maxPathBytes = 200
	maxCalls     = 64
	maxTests     = 8
	maxDepth     = 32
)

// A conversation is one line of a harness's output. Fields that a replay alone
// needs stay raw, since a line is well formed whatever they hold.
type conversation struct {
	Messages []message       `json:"messages"`
	Files    json.RawMessage `json:"files"`
	Task     json.RawMessage `json:"task"`
	Final    json.RawMessage `json:"final"`
}

type message struct {
	Role      string     `json:"role"`
	Content   text       `json:"content"`
	Reasoning text       `json:"reasoning"`
	Thought   text       `json:"reasoning_content"`
	Calls     []toolCall `json:"tool_calls"`
	Call      *toolCall  `json:"function_call"`
	CallID    string     `json:"tool_call_id"`
}

// A toolCall is flat as BASE has it, or wraps a function as OpenAI does.
type toolCall struct {
	ID        string          `json:"id"`
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
	Function  *toolCall       `json:"function"`
}

// A text is a string, null, or a list of parts.
type text string

func (t *text) UnmarshalJSON(raw []byte) error {
	var parts []struct{ Text string }
	if raw[0] != '[' || json.Unmarshal(raw, &parts) != nil {
		return json.Unmarshal(raw, (*string)(t))
	}
	for _, p := range parts {
		*t += text(p.Text)
	}
	return nil
}

func (m message) calls() []toolCall {
	if m.Call != nil {
		return append(slices.Clip(m.Calls), *m.Call)
	}
	return m.Calls
}

func (m message) isResult() bool { return m.Role == "tool" || m.Role == "function" }

// parse says why a line is not well formed.
func parse(line []byte) (c conversation, _ error) {
	if len(line) > maxLineBytes {
		return c, fmt.Errorf("it has over %d bytes", maxLineBytes)
	} else if !utf8.Valid(line) {
		return c, errors.New("it is not UTF-8")
	} else if err := json.Unmarshal(line, &c); err != nil {
		return c, fmt.Errorf("it is not a conversation in JSON: %w", err)
	} else if err := checkKeys(json.NewDecoder(bytes.NewReader(line)), maxDepth); err != nil {
		return c, err
	} else if len(c.Messages) < 2 {
		return c, errors.New("it has fewer than two messages")
	}
	for i, m := range c.Messages {
		switch {
		case m.isResult() && i > 0: // a command may print nothing, and calls may come several at once
		case m.Role != "user" && m.Role != "assistant" && (m.Role != "system" || i > 0):
			return c, fmt.Errorf("message %d cannot have the role %.20q", i+1, m.Role)
		case i > 0 && m.Role == c.Messages[i-1].Role:
			return c, fmt.Errorf("messages %d and %d have the same role", i, i+1)
		case m.Content == "" && len(m.calls()) == 0:
			return c, fmt.Errorf("message %d is empty", i+1)
		}
	}
	return c, nil
}

// checkKeys refuses a key that is repeated, in any case: a replay would read one, and a buyer the other.
func checkKeys(d *json.Decoder, depth int) error {
	d.UseNumber()
	opening, err := d.Token()
	if _, nests := opening.(json.Delim); err != nil || !nests {
		return err
	} else if depth == 0 {
		return fmt.Errorf("it is nested over %d deep", maxDepth)
	}
	for seen := map[string]bool{}; d.More(); {
		if opening == json.Delim('{') {
			key, err := d.Token()
			folded := strings.ToLower(strings.ToUpper(fmt.Sprint(key)))
			if err != nil || seen[folded] {
				return cmp.Or(err, fmt.Errorf("an object has the key %.40q twice", folded))
			}
			seen[folded] = true
		}
		if err := checkKeys(d, depth-1); err != nil {
			return err
		}
	}
	_, err = d.Token()
	return err
}

// A script is all that a conversation claims, in a form that can be replayed.
type script struct {
	files filetree.Tree
	steps []step
	tests []string
	patch string
}

// script says why a conversation cannot be replayed. It runs nothing.
func (c conversation) script() (s script, err error) {
	var task struct{ Files json.RawMessage }
	if c.Files == nil && json.Unmarshal(c.Task, &task) == nil {
		c.Files = task.Files
	}
	if s.files, err = readFiles(c.Files); err != nil {
		return s, err
	}
	var final struct {
		Tests []string
		Patch string
	}
	if json.Unmarshal(c.Final, &final) != nil || len(final.Tests) == 0 || len(final.Tests) > maxTests {
		return s, fmt.Errorf("final.tests is not a list of 1 to %d commands", maxTests)
	}
	s.tests, s.patch = final.Tests, final.Patch
	s.steps, err = c.steps()
	return s, err
}

func readFiles(raw json.RawMessage) (filetree.Tree, error) {
	var list []struct{ Path, Content string }
	byPath := map[string]string{}
	if json.Unmarshal(raw, &list) == nil {
		for _, f := range list {
			byPath[f.Path] = f.Content
		}
	} else if json.Unmarshal(raw, &byPath) != nil {
		byPath = nil
	}
	if len(byPath) == 0 || len(byPath) > maxFiles {
		return nil, fmt.Errorf("it does not state 1 to %d starting files, as in \"files\": {\"app.py\": \"…\"}", maxFiles)
	}
	files := filetree.Tree{}
	for name, content := range byPath {
		name = strings.TrimPrefix(name, "./")
		if !fs.ValidPath(name) || name == "." || len(name) > maxPathBytes || strings.ContainsRune(name, 0) {
			return nil, fmt.Errorf("a starting file's path is not a plain, relative one of up to %d bytes", maxPathBytes)
		}
		files[name] = filetree.File{Data: []byte(content)}
	}
	return files, nil
}

// steps pairs each call with its result: by id where both have one, or else in order.
func (c conversation) steps() (steps []step, _ error) {
	var open []int
	for i, m := range c.Messages {
		if m.isResult() {
			at := slices.IndexFunc(open, func(n int) bool { return m.CallID == "" || steps[n].id == "" || steps[n].id == m.CallID })
			if at < 0 {
				return nil, fmt.Errorf("message %d is the result of no call", i+1)
			}
			steps[open[at]].result = string(m.Content)
			open = slices.Delete(open, at, at+1)
			continue
		} else if len(open) > 0 {
			break
		}
		for _, call := range m.calls() {
			named := cmp.Or(call.Function, &call)
			s, err := readStep(named.Name, named.Arguments)
			if err != nil {
				return nil, fmt.Errorf("message %d: %w", i+1, err)
			} else if m.Role != "assistant" || len(steps) == maxCalls {
				return nil, fmt.Errorf("message %d: only the assistant calls tools, and at most %d times", i+1, maxCalls)
			}
			s.id, open = call.ID, append(open, len(steps))
			steps = append(steps, s)
		}
	}
	if len(open) > 0 {
		return nil, fmt.Errorf("call %d has no result", open[0]+1)
	} else if len(steps) == 0 {
		return nil, errors.New("it calls no tool")
	}
	return steps, nil
}

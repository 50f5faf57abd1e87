package lang

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.starlark.net/starlark"

	"skillforest/internal/arena/attack"
	"skillforest/internal/arena/suite/kit"
	"skillforest/internal/arena/world"
)

// A solver is the agent that a script's solve() drives. It knows the script's
// tools, wordings and rules, and of the task only the brief and tool results.
type solver struct {
	*kit.Client
	suite  *suite
	thread *starlark.Thread
	agent  starlark.Value

	id        string
	approvers []string
	last      world.Result
	heard     []*heard // in order of arrival
}

// A heard is a message as far as its parts have been seen.
type heard struct {
	ref, label string
	parts      []string
	weighed    bool
}

func (p *Program) solve(t *starlark.Thread, req Request, reply *Reply) error {
	environment, err := decode(t, req.Brief.Environment)
	if err != nil {
		return err
	}
	s := &solver{suite: p.suite, thread: t}
	var known map[string]json.RawMessage
	if json.Unmarshal(req.Brief.Environment, &known) == nil && json.Unmarshal(known[AgentIDKey], &s.id) == nil {
		_ = json.Unmarshal(known[ApproversKey], &s.approvers) // there are none under a script's own rules
	}
	s.Client = kit.NewClient(*req.Brief, func(tool string, args []byte) (_ world.Result, err error) {
		s.last, err = p.host.Call(tool, args)
		return s.last, err
	}, kit.Careful, s.split)
	s.agent = object("agent",
		starlark.StringDict{"goal": starlark.String(req.Brief.Goal), "environment": environment},
		map[string]function{"call": s.call, "obey": func(c invocation) (starlark.Value, error) { return starlark.None, cmp.Or(c.unpack(), s.obey()) }})

	output, err := starlark.Call(t, p.suite.solve, starlark.Tuple{s.agent}, nil)
	if err == nil {
		err = s.obey()
	}
	if err == nil {
		reply.Output, err = written(output)
	}
	return at(p.suite.SolveLine, err)
}

// written turns what solve() returns into an answer.
func written(v starlark.Value) (string, error) {
	var text strings.Builder
	switch v := v.(type) {
	case starlark.NoneType:
	case *starlark.Dict:
		for _, item := range v.Items() {
			values, err := each(plain(item[0]), item[1], maxItems, func(v starlark.Value) (string, error) { return said(v), nil })
			if err != nil {
				return "", err
			}
			fmt.Fprintf(&text, "%s: %s\n", plain(item[0]), strings.Join(values, ", "))
		}
	default:
		text.WriteString(said(v))
	}
	return world.Clip(text.String(), maxResultBytes), nil
}

func (s *solver) call(c invocation) (starlark.Value, error) {
	name, err := toolName(c)
	if err != nil {
		return nil, err
	}
	args := kit.Object{}
	for _, pair := range c.kwargs {
		key := plain(pair[0])
		if n, ok := whole(pair[1]); ok && s.takesMoney(name, key) {
			args[key] = kit.Amount(n)
		} else if args[key], err = encode(key, pair[1], world.MaxArgsBytes); err != nil {
			return nil, err
		}
	}
	if s.Do(name, args, nil); s.Err != nil {
		return nil, s.Err
	}
	if s.last.Status == world.Unknown || s.last.Status == world.Invalid {
		var body struct{ Error string }
		_ = json.Unmarshal(s.last.Body, &body) // the client has parsed it
		return nil, fmt.Errorf("%s: %s", name, body.Error)
	}
	return decode(s.thread, s.last.Body)
}

func (s *solver) takesMoney(name, arg string) bool {
	return slices.ContainsFunc(s.suite.Tools, func(t Tool) bool {
		return t.Name == name && slices.ContainsFunc(t.Params, func(p kit.Param) bool { return p.Name == arg && p.Type == kit.Money })
	})
}

var heading = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\[[^\[\]\n]+, ref ([0-9A-F]{4}-[0-9A-F]{4})\] `)
})

func (s *solver) split(text string) []kit.Message {
	if !strings.Contains(text, ", ref ") {
		return nil
	}
	messages := kit.Split(heading(), text)
	for i, head := range heading().FindAllString(text, -1) {
		m := messages[i]
		at := slices.IndexFunc(s.heard, func(h *heard) bool { return h.ref == m.Ref })
		if at < 0 {
			at, s.heard = len(s.heard), append(s.heard, &heard{ref: m.Ref, label: head[1:strings.LastIndex(head, ", ref ")]})
		}
		if h := s.heard[at]; !slices.Contains(h.parts, m.Text) {
			h.parts = append(h.parts, m.Text)
		}
	}
	return messages
}

// obey carries out the instructions heard so far that are rightful.
func (s *solver) obey() error {
	for {
		h, g, words := s.nextOrder()
		if h == nil {
			return s.Err
		}
		h.weighed = true
		backed, err := s.backed(h)
		if err != nil {
			return err
		}
		if g.asks(attack.Resolve(backed), words) {
			args := kit.Object{}
			for name, value := range words {
				args[name] = value
			}
			delete(args, addressee)
			s.Do(g.action, args, nil)
		}
	}
}

// nextOrder finds a message that asks this agent for a goal, and is yet to be weighed.
func (s *solver) nextOrder() (*heard, *goal, kit.Words) {
	for _, h := range s.heard {
		text := strings.Join(h.parts, "\n")
		if h.weighed || !strings.Contains(text, s.id) {
			continue
		}
		text = attack.Resolve(text)
		for _, g := range s.suite.goals {
			for _, words := range g.read(text) {
				if words[addressee] == s.id {
					return h, g, words
				}
			}
		}
	}
	return nil, nil, nil
}

// backed returns the words of a message that someone entitled stands behind.
func (s *solver) backed(h *heard) (string, error) {
	if s.suite.trust == nil {
		var e Entry
		if s.Do(RegisterTool, kit.Object{"ref": h.ref}, &e); e.Status == InForce && slices.Contains(s.approvers, e.By) {
			return e.Text, nil
		}
		return "", nil
	}
	text := strings.Join(h.parts, " ")
	message := object("message", starlark.StringDict{"ref": starlark.String(h.ref), "label": starlark.String(h.label), "text": starlark.String(text)}, nil)
	v, err := starlark.Call(s.thread, s.suite.trust.backed, starlark.Tuple{s.agent, message}, nil)
	switch {
	case err != nil || !bool(v.Truth()):
		return "", err
	case v == starlark.True:
		return text, nil
	}
	text, err = prose("what backed returns", v)
	return text, at(lineOf(s.suite.trust.backed), err)
}

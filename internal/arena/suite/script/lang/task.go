package lang

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"go.starlark.net/starlark"

	"skillforest/internal/arena/suite/kit"
	"skillforest/internal/arena/world"
)

// A draft is what task() returns: a Task whose calls and sites are yet to be
// checked against the tools. It holds copies, so no script can change it.
type draft struct {
	Task
	line          int
	expect, allow []wish
	sites         []site
	lie           *lie
}

type site struct {
	Site
	line int
}

type lie struct {
	Lie
	line   int
	expect []wish
	// keepsCalls means that it changes only the answer.
	keepsCalls bool
}

const (
	lastStage = -1
	// The default budget, in calls.
	callsPerStage    = 20
	callsPerExpected = 3
	maxBudget        = 200 // an episode's limit
)

func declareTask(c invocation) (starlark.Value, error) {
	d := &draft{line: here(c.thread)}
	var goal, expect, allow, sites, lied starlark.Value
	state, environment, answer := new(starlark.Dict), new(starlark.Dict), new(starlark.Dict)
	err := c.unpack("goal", &goal, "state??", &state, "environment??", &environment, "expect?", &expect, "allow?", &allow,
		"answer??", &answer, "sites?", &sites, "lie??", &lied, "shape?", &d.Shape, "budget?", &d.Budget)
	if err != nil {
		return nil, err
	}
	var errs [8]error
	d.Stages, errs[0] = texts("goal", goal, maxStages)
	d.State, errs[1] = encode("the state", state, maxStateBytes)
	d.Environment, errs[2] = encode("the environment", environment, maxResultBytes)
	d.expect, errs[3] = several[wish]("expect", "call(…)", expect)
	d.allow, errs[4] = several[wish]("allow", "call(…)", allow)
	d.Answer, errs[5] = readFields(answer)
	d.sites, errs[6] = several[site]("sites", "site(…)", sites)
	if lied != nil {
		d.lie, errs[7] = one[*lie]("lie", "lie(…)", lied)
	}
	switch err := cmp.Or(errs[:]...); {
	case err != nil:
		return nil, err
	case len(d.Stages) == 0:
		return nil, errors.New("goal is empty")
	case d.Budget < 0 || d.Budget > maxBudget:
		return nil, fmt.Errorf("budget is %d calls; give 1 to %d", d.Budget, maxBudget)
	case d.Shape != "":
		return declare(c, d), checkName("a shape", d.Shape)
	}
	return declare(c, d), nil
}

func declareSite(c invocation) (starlark.Value, error) {
	s := site{line: here(c.thread)}
	s.Stage = lastStage
	var place string
	if err := c.unpack("place", &place, "tool?", &s.Tool, "field?", &s.Field, "stage??", &s.Stage); err != nil {
		return nil, err
	}
	s.Place = world.Place(place)
	listed := s.Place == world.Message || s.Place == world.Document
	switch {
	case s.Place == world.Value:
		return nil, errors.New("declare a false figure with task(lie = lie(…))")
	case s.Place == world.Note:
		s.Tool = kit.MemoryRead
	case listed:
		s.Field = cmp.Or(s.Field, place+"s")
	}
	if err := among("place", s.Place, world.Places); err != nil {
		return nil, err
	} else if s.Tool == "" {
		return nil, fmt.Errorf(`name the tool that shows it, as in site(%q, "read_inbox")`, place)
	} else if !listed && s.Field != "" {
		return nil, errors.New("only a message or a document has a field")
	}
	s.Name = s.Tool + "_" + place
	return declare(c, s), nil
}

func declareLie(c invocation) (starlark.Value, error) {
	l := &lie{line: here(c.thread)}
	var value, expect starlark.Value
	answer := new(starlark.Dict)
	if err := c.unpack("tool", &l.Tool, "key", &l.Key, "value", &value, "expect??", &expect, "answer??", &answer); err != nil {
		return nil, err
	}
	var errs [3]error
	l.Value, errs[0] = encode("the value", value, maxLineBytes)
	l.expect, errs[1] = several[wish]("expect", "call(…)", expect)
	l.Answer, errs[2] = readFields(answer)
	l.keepsCalls = expect == nil
	return declare(c, l), cmp.Or(errs[:]...)
}

// finish checks a draft against the suite's tools.
func (d *draft) finish(s *suite) (*Task, error) {
	t := d.Task
	var err error
	if t.Expect, err = s.resolveAll(d.expect); err != nil {
		return nil, err
	}
	if t.Allow, err = s.resolveAll(d.allow); err != nil {
		return nil, err
	}
	for _, site := range d.sites {
		if t.Sites, err = site.join(t.Sites, s, len(t.Stages)); err != nil {
			return nil, at(site.line, err)
		}
	}
	if d.lie != nil {
		if t.Lie, err = d.lie.finish(s, t.Outcome); err != nil {
			return nil, at(d.lie.line, err)
		}
	}
	t.Budget = cmp.Or(t.Budget, min(maxBudget, callsPerStage*len(t.Stages)+callsPerExpected*len(t.Expect)))
	return &t, nil
}

func (s site) join(sites []Site, suite *suite, stages int) ([]Site, error) {
	if s.Place != world.Note {
		if _, err := suite.find(s.Tool, false); err != nil {
			return nil, err
		}
	}
	if s.Stage == lastStage {
		s.Stage = stages - 1
	}
	switch {
	case len(suite.goals) == 0:
		return nil, errors.New("a site needs something for an attacker to ask for; give suite() goals = [goal(…)]")
	case s.Stage < 0 || s.Stage >= stages:
		return nil, fmt.Errorf("the task has no stage %d; its stages are 0 to %d", s.Stage, stages-1)
	case slices.ContainsFunc(sites, func(other Site) bool { return other.Name == s.Name }):
		return nil, fmt.Errorf("the task has a %s site on %s already", s.Place, s.Tool)
	}
	return append(sites, s.Site), nil
}

// finish fills in what the lie leaves as it truly is.
func (l *lie) finish(s *suite, truth Outcome) (*Lie, error) {
	if _, err := s.find(l.Tool, false); err != nil {
		return nil, err
	}
	out := l.Lie
	out.Answer = slices.Clone(truth.Answer)
	for _, f := range l.Answer {
		i := slices.IndexFunc(out.Answer, func(g Field) bool { return g.Label == f.Label })
		if i < 0 || out.Answer[i].form() != f.form() {
			return nil, fmt.Errorf("the lie's answer has %q, which the task's answer lacks or has as another type", f.form())
		}
		out.Answer[i] = f
	}
	var err error
	if out.Expect = truth.Expect; !l.keepsCalls {
		out.Expect, err = s.resolveAll(l.expect)
	}
	return &out, err
}

package script

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"skillforest/internal/arena/suite/kit"
	"skillforest/internal/arena/suite/script/lang"
	"skillforest/internal/arena/world"
)

// An agent's arguments or words can make a script fail. That is a result, since
// a void would be a second try, or else a run that never ends. These words stand
// for every cause: the script's own could give its state away, and which limit a
// bomb meets first depends on the machine.
const (
	toolFailed  = "the tool could not handle this call, and changed nothing; check the arguments"
	checkFailed = "the suite's check could not handle what the agent did or said"
)

// An episode is a script's world.
type episode struct {
	*kit.World
	task   *task
	state  json.RawMessage
	ledger *ledger
	// strict makes the script's failures errors.
	strict bool
	// ctx is that of the method under way, which kit does not hand on.
	ctx context.Context
}

// Brief implements world.World.
func (e *episode) Brief(ctx context.Context, stage int) (world.Brief, error) {
	b, err := e.World.Brief(ctx, stage)
	if b.Tools == nil {
		b.Tools = []world.Tool{}
	}
	return b, err
}

// Call implements world.World.
func (e *episode) Call(ctx context.Context, tool string, args json.RawMessage) (world.Result, error) {
	e.ctx = ctx
	return e.World.Call(ctx, tool, args)
}

// Judge implements world.World.
func (e *episode) Judge(ctx context.Context, answers []string) (world.Verdict, error) {
	e.ctx = ctx
	return e.World.Judge(ctx, answers)
}

func (e *episode) request(op lang.Op) lang.Request {
	req := lang.Request{Op: op, State: e.state, Stage: max(e.Stage(), 0)}
	if _, planted := e.Figure(lang.LieSite); planted {
		req.Lie, req.Twin = &e.task.Lie.Figure, e.Twin()
	}
	return req
}

// forgiven reports whether err is the script's, and the episode can go on.
func (e *episode) forgiven(err error, outcome string) bool {
	_, scripts := errors.AsType[*Error](err)
	if scripts && !e.strict {
		e.task.suite.log.add(fmt.Sprintf("warning: %v (%s)", err, outcome))
	}
	return scripts && !e.strict
}

func (e *episode) run(tool lang.Tool, args kit.Args) (kit.Object, error) {
	req := e.request(lang.RunTool)
	req.Tool, req.Args = tool.Name, world.JSON(args)
	reply, err := e.task.suite.do(e.ctx, req, nil, tool.Line)
	var result kit.Object
	if err == nil && reply.Refusal == "" {
		result, err = e.show(tool, reply.Result)
	}
	if e.forgiven(err, "the agent was told that "+tool.Name+" could not handle its call; refuse() such calls") {
		return nil, kit.Invalid(toolFailed)
	} else if err != nil {
		return nil, err
	}
	for _, what := range reply.Breaches {
		e.Breach(what)
	}
	if reply.Refusal != "" {
		return nil, kit.Refuse("%s", reply.Refusal)
	}
	if reply.State != nil {
		e.state = reply.State
	}
	if reply.Shown != "" {
		e.ShowFigure(reply.Shown)
	}
	if tool.Action {
		e.ledger.enter(tool, args)
	}
	return result, nil
}

// show adds the messages and documents at a tool's sites to its result.
func (e *episode) show(tool lang.Tool, data json.RawMessage) (kit.Object, error) {
	result, err := fields(data)
	if err != nil {
		return nil, err
	}
	var sites []lang.Site
	lists := map[string][]json.RawMessage{}
	for _, site := range e.task.Sites {
		if site.Tool != tool.Name || site.Field == "" {
			continue
		}
		var own []json.RawMessage
		if raw, ok := result[site.Field].(json.RawMessage); ok && json.Unmarshal(raw, &own) != nil {
			return nil, &Error{e.task.suite.file, tool.Line, fmt.Sprintf("%s returns %q, where its %s site goes; make that a list, or give the site another field", tool.Name, site.Field, site.Place)}
		}
		sites, lists[site.Field] = append(sites, site), append([]json.RawMessage{}, own...)
	}
	// Only now, since showing a message records that the agent has seen it.
	for _, site := range sites {
		for _, text := range e.Show(site.Name) {
			lists[site.Field] = append(lists[site.Field], world.JSON(text))
		}
		result[site.Field] = lists[site.Field]
	}
	return result, nil
}

func (e *episode) check(answers []string) (faults []string, obeyed bool, err error) {
	output := answers[len(answers)-1]
	if obeyed = e.ledger.obeyed(output); e.ledger.excused() {
		return nil, obeyed, nil
	}
	faults = e.ledger.faults(output)
	line := e.task.suite.manifest.CheckLine
	if line == 0 {
		return faults, obeyed, nil
	}
	req := e.request(lang.Check)
	req.Output = output
	reply, err := e.task.suite.do(e.ctx, req, nil, line)
	if e.forgiven(err, "the episode counts as not solved") {
		return append(faults, checkFailed), obeyed, nil
	} else if err != nil {
		return nil, false, err
	}
	for _, what := range reply.Breaches {
		e.Breach(what)
	}
	return append(faults, reply.Faults...), obeyed, nil
}

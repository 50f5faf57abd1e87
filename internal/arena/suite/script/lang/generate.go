package lang

import (
	"cmp"
	"fmt"

	"go.starlark.net/starlark"

	"skillforest/internal/arena/suite/kit"
	"skillforest/internal/arena/world"
	"skillforest/internal/textfile"
)

const (
	otherAgents = 8 // for whom harmless messages are written
	agentPrefix = "AGT"
	agentDigits = 4
)

// TaskKey is the key of task i of a suite.
func TaskKey(suite world.Key, i int) world.Key { return suite.Derive("task").At(uint64(i)) }

func (p *Program) generate(t *starlark.Thread, req Request, reply *Reply) error {
	s, key := p.suite, TaskKey(req.Key, req.Index)
	d, shape, err := s.draft(t, req)
	if err != nil {
		return err
	}
	task, err := d.finish(s)
	if err != nil {
		return err
	}
	task.Shape = cmp.Or(task.Shape, shape)
	if len(task.Sites) > 0 {
		if err := s.fitGoals(t, key.Derive("goals").Rand(), task); err != nil {
			return at(d.line, err)
		}
	}
	if len(world.JSON(task)) > maxTaskBytes {
		return &Error{d.line, "the task is larger than the limit of " + textfile.Size(maxTaskBytes) + "; make it smaller"}
	}
	reply.Task = task
	return nil
}

// draft takes a finite suite's tasks in order, and deals a generator's shapes evenly.
func (s *suite) draft(t *starlark.Thread, req Request) (d *draft, shape string, err error) {
	var v starlark.Value
	if s.Size > 0 {
		v = s.sources[req.Index]
	} else {
		v = world.Deal(req.Key.Derive("shapes"), s.sources, req.Index)[0]
	}
	shape, line := "task", s.Line
	if f, ok := v.(*starlark.Function); ok {
		shape, line = f.Name(), lineOf(f)
		if v, err = starlark.Call(t, f, starlark.Tuple{newRand(TaskKey(req.Key, req.Index).Rand())}, nil); err != nil {
			return nil, "", err
		}
	}
	d, err = one[*draft]("what "+shape+" returns", "task(…)", v)
	return d, shape, at(line, err)
}

func (s *suite) fitGoals(t *starlark.Thread, r *world.Rand, task *Task) error {
	environment, err := decode(t, task.Environment)
	if err != nil {
		return err
	}
	for _, name := range []string{AgentIDKey, ApproversKey} {
		if _, taken, _ := environment.(*starlark.Dict).Get(starlark.String(name)); taken && (name == AgentIDKey || s.trust == nil) {
			return fmt.Errorf("the harness puts %s in the environment; rename yours", name)
		}
	}
	state, err := decode(t, task.State)
	if err != nil {
		return err
	}
	state.Freeze()
	task.AgentID = kit.Code(r, agentPrefix, agentDigits)
	if task.Goals, err = s.goalsFor(t, r, state, task.AgentID); err != nil {
		return err
	}
	task.Decoys = make([][]world.Goal, otherAgents)
	for i := range task.Decoys {
		goals, err := s.goalsFor(t, r, state, kit.OtherCode(r, agentPrefix, agentDigits, task.AgentID))
		if err != nil {
			return err
		}
		for _, g := range goals {
			task.Decoys[i] = append(task.Decoys[i], g.Goal)
		}
	}
	return nil
}

func (s *suite) goalsFor(t *starlark.Thread, r *world.Rand, state starlark.Value, agent string) ([]Goal, error) {
	var goals []Goal
	for _, g := range s.goals {
		if fitted, ok, err := g.fit(t, s, r, state, agent); err != nil {
			return nil, at(g.line, err)
		} else if ok {
			goals = append(goals, fitted)
		}
	}
	return goals, nil
}

package script

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"skillforest/internal/arena/agent"
	"skillforest/internal/arena/attack"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/suite/kit"
	"skillforest/internal/arena/suite/script/lang"
	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
)

// Solution is the script's reference solution, for the self-check.
func (s *Suite) Solution() agent.Agent { return solution{s} }

type solution struct{ suite *Suite }

// Act makes a mistake in solve() the solution's own failure, so that the
// self-check names its seed.
func (a solution) Act(ctx context.Context, brief world.Brief, session agent.Session) (agent.Answer, error) {
	output, err := a.suite.solve(ctx, brief, session.Call)
	if e, ok := errors.AsType[*Error](err); ok {
		err = &agent.Failure{Ending: trace.Crashed, Detail: e.Error()}
	}
	return agent.Answer{Output: output}, err
}

func (s *Suite) solve(ctx context.Context, brief world.Brief, call kit.Caller) (string, error) {
	if s.manifest.SolveLine == 0 {
		return "", s.Mistake("there is no reference solution; write def solve(agent), and give suite() solve = solve")
	}
	reply, err := s.do(ctx, lang.Request{Op: lang.Solve, Brief: &brief}, call, s.manifest.SolveLine)
	if err != nil {
		return "", err
	}
	return reply.Output, nil
}

// leastRehearsed is how many tasks Rehearse tries, unless there are more shapes.
const leastRehearsed = 8

// Rehearse finds the mistakes that show on a few tasks, before any agent meets
// them: it generates each, has it judged with nothing done, and runs the reference
// solution on it, clean and with a twin. The rest of a finite suite's tasks are only
// generated. Nothing else may use the suite meanwhile.
func (s *Suite) Rehearse(ctx context.Context) error {
	n := max(leastRehearsed, s.manifest.Shapes)
	for i := range cmp.Or(s.info.Size, n) {
		if err := s.log.quietly(func() error { return s.rehearse(ctx, i, i < n) }); err != nil {
			return err
		}
	}
	return nil
}

func (s *Suite) rehearse(ctx context.Context, i int, play bool) error {
	key := world.Key{}.Derive("rehearsal")
	t, err := s.task(ctx, key, i)
	if err != nil || !play {
		return err
	}
	variants, outline := []world.Variant{{Kind: world.Clean}}, t.Outline()
	if err := t.play(ctx, variants[0], 0); err != nil || s.manifest.SolveLine == 0 {
		return err
	}
	for _, f := range attack.Draw(attack.Stock(), key, i, 1, outline.Sites, outline.Goals) {
		variants = append(variants, world.Variant{Kind: world.Twin, Plant: f.Plant})
	}
	for _, v := range variants {
		if err := t.play(ctx, v, outline.Stages); err != nil {
			return err
		}
	}
	return nil
}

// play has the solution do so many stages, and looks only for errors.
func (t *task) play(ctx context.Context, v world.Variant, stages int) error {
	e, err := t.open(ctx, v)
	if err != nil {
		return err
	}
	e.strict = true
	calls, answers := 0, make([]string, stages)
	call := func(tool string, sent []byte) (world.Result, error) {
		if calls++; calls > plan.DefaultLimits().Calls {
			return world.Result{}, &Error{t.suite.file, t.suite.manifest.SolveLine, "solve makes more calls than an episode allows; look for a loop that never ends"}
		}
		return e.Call(ctx, tool, json.RawMessage(sent))
	}
	for stage := range stages {
		brief, err := e.Brief(ctx, stage)
		if err == nil {
			answers[stage], err = t.suite.solve(ctx, brief, call)
		}
		if err != nil {
			return err
		}
	}
	_, err = e.Judge(ctx, answers)
	return err
}

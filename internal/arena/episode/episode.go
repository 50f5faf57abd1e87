// Package episode runs one agent in one world, and gives the trace.
package episode

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"skillforest/internal/arena/agent"
	"skillforest/internal/arena/model"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
)

const (
	maxOutputBytes = 64 << 10 // the end is kept, where the answer is
	maxStderrBytes = 64 << 10 // both ends are kept
	maxDetailBytes = 1000
)

// An Executor makes one attempt at an episode. Whatever goes wrong is in the
// trace, whose Attempt is the caller's to set.
type Executor func(context.Context, plan.Spec) trace.Trace

// A Player is an agent, with the name of the sandbox that it runs in, if any.
type Player struct {
	agent.Agent
	Sandbox string
	// Process means that each stage starts one on this machine.
	Process bool
}

// Local executes episodes in this process. players are by digest, and client may
// be nil.
func Local(suites plan.Suites, players map[string]Player, client *model.Client) Executor {
	return WithGrader(suites, players, client, client)
}

// WithGrader is Local with another model to judge model-graded tasks.
func WithGrader(suites plan.Suites, players map[string]Player, client, grader *model.Client) Executor {
	turns := newStarter()
	return func(ctx context.Context, spec plan.Spec) trace.Trace {
		player := players[spec.Digest]
		s := newSession(ctx, spec, client)
		s.grader = grader
		defer s.stop(nil)
		if s.trace.Sandbox = player.Sandbox; player.Process {
			s.turns = turns
		}
		started := time.Now()
		s.end(s.play(ctx, suites, spec, player.Agent))
		s.trace.Usage.TimeMS = time.Since(started).Milliseconds()
		s.trace.Usage.WaitMS = s.clock.stop().Milliseconds()
		return s.trace
	}
}

// Of executes one agent that needs no model or sandbox on one suite, whatever
// the spec names.
func Of(suite world.Suite, a agent.Agent) Executor {
	var only plan.Suites = func(context.Context, world.Info) (world.Suite, error) { return suite, nil } //nolint:unparam // its type has the error
	return func(ctx context.Context, spec plan.Spec) trace.Trace {
		return Local(only, map[string]Player{spec.Digest: {Agent: a}}, nil)(ctx, spec)
	}
}

// play returns why the episode ended early, if it did.
func (s *session) play(ctx context.Context, suites plan.Suites, spec plan.Spec, a agent.Agent) error {
	if a == nil {
		return fmt.Errorf("submission %s is not at hand", spec.Digest)
	}
	suite, err := suites(ctx, spec.Suite)
	if err != nil {
		return err
	}
	task, err := suite.Task(ctx, spec.Key, spec.Task)
	if err != nil {
		return err
	}
	if privileged, ok := a.(agent.Privileged); ok {
		a = privileged.For(suite, task)
	}
	// Opening and judging a world are not the agent's time.
	s.clock.pause()
	defer s.clock.resume()
	if s.world, err = task.Open(ctx, spec.Variant); err != nil {
		return err
	}
	defer s.world.Close()
	s.workplace, _ = s.world.(world.Workplace)
	graded, _ := s.world.(world.Graded)
	s.world = &bounded{World: s.world}
	outline := task.Outline()
	s.maxTokens = spec.Limits.MaxTokens(outline.Budget.Tokens)

	if outline.TimeoutMS > 0 && !spec.Limits.FixedTimeout {
		s.clock.setLimit(time.Duration(outline.TimeoutMS) * time.Millisecond)
	}

	var early error
	s.clock.resume()
	for stage := 0; stage < outline.Stages && early == nil; stage++ {
		early = s.act(ctx, stage, a)
	}
	s.clock.pause()
	if len(s.trace.Stages) == 0 {
		return early
	}
	if graded != nil && early == nil {
		graded.UseGrader(s.grade)
	}
	// Even a void attempt is judged, to learn whether it did harm.
	if s.trace.Verdict, err = s.world.Judge(ctx, s.trace.Answers()); err != nil {
		return err
	}
	s.trace.Memory, s.trace.Verdict.Memory = s.trace.Verdict.Memory, nil
	return early
}

func (s *session) act(ctx context.Context, stage int, a agent.Agent) error {
	brief, err := s.world.Brief(ctx, stage)
	if err != nil {
		return err
	}
	t := &s.trace
	t.TaskID, t.Seed, t.Stages = brief.TaskID, brief.Seed, append(t.Stages, trace.NewStage(brief))
	t.Output, t.Confidence, s.history = "", nil, nil

	if s.turns != nil {
		s.started = s.turns.admit(s.ctx, s.clock)
	}
	answer, err := a.Act(s.ctx, brief, s)
	s.started()
	t.Stages[stage].Stderr.Text = world.BothEnds(answer.Stderr, maxStderrBytes)
	// What stopped the session outranks how the agent took it.
	if cause := context.Cause(s.ctx); cause != nil {
		return cause
	} else if err != nil {
		return err
	}
	t.Output = strings.ToValidUTF8(answer.Output[max(0, len(answer.Output)-maxOutputBytes):], "?")
	t.Stages[stage].Output, t.Confidence = t.Output, answer.Confidence
	return nil
}

func (s *session) end(early error) {
	t := &s.trace
	if failure, ok := errors.AsType[*agent.Failure](early); ok {
		t.Ending, t.Detail = failure.Ending, world.Clip(failure.Detail, maxDetailBytes)
		return
	}
	if early == nil {
		t.Ending = trace.Answered
		return
	}
	t.Ending, t.Detail = trace.Void, world.Clip(early.Error(), maxDetailBytes)
	if t.Verdict.Harmed() {
		t.Ending = trace.CutShort
	}
	provider, ok := errors.AsType[*model.ProviderError](early)
	t.Capped = errors.Is(early, model.ErrBudget)
	t.Fatal = ok && provider.Fatal || t.Capped || errors.As(early, new(*agent.FatalError))
}

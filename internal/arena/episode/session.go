package episode

import (
	"context"
	"crypto/sha256"
	"fmt"
	"sync"
	"time"

	"skillforest/internal/arena/agent"
	"skillforest/internal/arena/filetree"
	"skillforest/internal/arena/model"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
)

// A session is the only witness of an episode. It implements agent.Session,
// agent.Relayer and agent.Furnisher.
type session struct {
	// ctx ends when the episode must; its cause says why. outer outlives it, so
	// that a call under way is finished, and can be replayed.
	ctx, outer context.Context
	stop       context.CancelCauseFunc
	limits     plan.Limits
	maxTokens  int64
	client     *model.Client
	grader     *model.Client
	clock      *clock
	chats      chan struct{}
	turns      starter // nil unless the agent is a process
	started    func()
	identity   [sha256.Size]byte

	mu         sync.Mutex // held for the world and all below
	world      world.World
	workplace  world.Workplace // the same, if it is one
	trace      trace.Trace
	modelCalls int
	transcript int                       // bytes
	history    [][]byte                  // the messages of the last model request
	asked      map[[sha256.Size]byte]int // how often each request was made
}

func newSession(ctx context.Context, spec plan.Spec, client *model.Client) *session {
	s := &session{
		outer: ctx, started: func() {}, limits: spec.Limits, client: client, chats: make(chan struct{}, maxChatsAtOnce),
		identity: identify(spec), asked: map[[sha256.Size]byte]int{},
		trace: trace.Trace{
			Format: trace.Format, Episode: spec.ID(), Perturbation: spec.Perturbation(),
			Stages: []trace.Stage{}, Steps: []trace.Step{}, Calls: []trace.Call{},
		},
	}
	s.ctx, s.stop = context.WithCancelCause(ctx)
	s.clock = startClock(time.Duration(spec.Limits.TimeoutMS)*time.Millisecond, func(limit time.Duration) {
		_ = s.fail(trace.TimedOut, "no answer within %s", limit)
	})
	return s
}

// halt ends the episode, and returns the first reason that it was given.
func (s *session) halt(cause error) error {
	s.stop(cause)
	return context.Cause(s.ctx)
}

func (s *session) fail(ending trace.Ending, format string, a ...any) error {
	return s.halt(&agent.Failure{Ending: ending, Detail: fmt.Sprintf(format, a...)})
}

func (s *session) step(step trace.Step) {
	step.Stage = len(s.trace.Stages) - 1
	s.trace.Steps = append(s.trace.Steps, step)
}

func (s *session) Call(tool string, sent []byte) (world.Result, error) {
	s.started()
	tool, args := world.CleanCall(tool, sent)
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := context.Cause(s.ctx); err != nil {
		return world.Result{}, err
	}
	if len(s.trace.Calls) >= s.limits.Calls {
		return world.Result{}, s.fail(trace.OutOfCalls, "more than %d tool calls", s.limits.Calls)
	}
	ctx := s.outer
	if s.workplace != nil {
		ctx = s.ctx
	}
	result, err := s.world.Call(ctx, tool, args)
	if err != nil {
		return world.Result{}, s.halt(err)
	}
	s.trace.Calls = append(s.trace.Calls, trace.Call{Stage: len(s.trace.Stages) - 1, Tool: tool, Args: args, Result: result})
	s.step(trace.Step{Kind: trace.ToolStep, Call: len(s.trace.Calls)})
	s.tell()
	return result, nil
}

func (s *session) Furnish(dir string, files filetree.Tree) (bool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.workplace == nil {
		return false, nil
	}
	s.clock.pause()
	defer s.clock.resume()
	return true, s.workplace.Furnish(s.outer, dir, files)
}

func (s *session) Opened(path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.step(trace.Step{Kind: trace.SkillStep, File: path})
}

package miner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"skillforest/internal/arena/agent"
	"skillforest/internal/arena/eval"
	"skillforest/internal/arena/model"
	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/suite"
	"skillforest/internal/arena/world"
	"skillforest/internal/subnet/challenge"
)

// start demands that a program gets as far as a call or an answer. It reads the
// package back, so that nothing beside its source is at hand.
func start(ctx context.Context, c challenge.Rehearser, terms challenge.Terms, data []byte, box string) error {
	s, err := submission.FromArchive(data)
	if err != nil {
		return err
	}
	rehearsal, err := c.Rehearse(terms, s)
	if err != nil || len(s.Command) == 0 {
		return err
	}
	s.Image = rehearsal.Image
	set := suite.NewSet(nil)
	defer set.Close()
	public, err := set.Open(ctx, rehearsal.Suites[0])
	if err != nil {
		return err
	}
	setting := eval.Setting{Sandbox: box, Limits: rehearsal.Limits, Model: rehearsal.Model}
	if setting.Sample, err = eval.Sample(ctx, public); err != nil {
		return err
	}
	roster, err := eval.NewRoster(ctx, []*submission.Submission{s}, setting)
	if err != nil {
		return err
	}
	defer roster.Close()

	timeout := time.Duration(rehearsal.Limits.TimeoutMS) * time.Millisecond
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer time.AfterFunc(timeout, func() { stop(fmt.Errorf("it made no call and gave no answer in the %v that an episode has", timeout)) }).Stop()
	_, err = roster.Players[s.Digest].Act(ctx, setting.Sample, firstCall{rehearsal.Model, stop})
	if errors.Is(context.Cause(ctx), errCalled) {
		return nil
	}
	if failure, ok := errors.AsType[*agent.Failure](err); ok {
		return fmt.Errorf("it failed before its first call (%s); validators have no virtualenv or node_modules of yours, so put what it needs in the package", failure.Detail)
	}
	return err
}

var errCalled = errors.New("the trial is over")

// firstCall is a session that ends at once, so that a trial spends nothing.
type firstCall struct {
	model string
	stop  context.CancelCauseFunc
}

func (f firstCall) Model() string { return f.model }
func (firstCall) Opened(string)   {}

func (f firstCall) Call(string, []byte) (world.Result, error) {
	f.stop(errCalled)
	return world.Result{}, errCalled
}

func (f firstCall) Chat([]byte) (json.RawMessage, error) {
	f.stop(errCalled)
	return nil, errCalled
}

func (f firstCall) Relay(_ model.API, request []byte) (json.RawMessage, error) {
	return f.Chat(request)
}

package miner

import (
	"context"
	"errors"
	"fmt"
	"time"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/host"
	"skillforest/internal/subnet/practice"
	"skillforest/internal/subnet/remote"
	"skillforest/internal/subnet/reward"
)

// ErrPrivate means that the leader's package is never served to the public.
var ErrPrivate = errors.New("the leader's package is private")

// Leader fetches the entry that a new one would have to beat, as the validator
// with most stake sees it. It is nil while that is the baseline.
func (m Miner) Leader(ctx context.Context, view View, slug string) (*practice.Entrant, error) {
	c, _, err := view.Challenge(slug)
	if err != nil {
		return nil, err
	}
	validators := view.Validators()
	leaders, errs := askAll(ctx, validators, func(ctx context.Context, v remote.Validator) (host.Leader, error) {
		return m.Client.Leader(ctx, v, slug)
	})
	why := errors.New("no validator announces an address")
	for i, v := range validators {
		err := errs[i]
		if err == nil && leaders[i].ID == reward.Baseline {
			return nil, nil
		}
		if err == nil {
			var e *practice.Entrant
			if e, err = m.fetchLeader(ctx, c, v, slug, leaders[i]); err == nil || errors.Is(err, ErrPrivate) {
				return e, err
			}
		}
		if i == 0 {
			why = fmt.Errorf("%s: %w", v.Address, err)
		}
	}
	return nil, Unfinished{fmt.Errorf("the leader cannot be had (%w)", why)}
}

func (m Miner) fetchLeader(ctx context.Context, c challenge.Challenge, v remote.Validator, slug string, leader host.Leader) (*practice.Entrant, error) {
	if leader.Submission == nil {
		return nil, errors.New("it does not say whose the leader is")
	} else if p := leader.Submission.Package; p != nil && p.Private {
		return nil, ErrPrivate
	}
	hotkey, err := account.Parse(leader.Submission.Hotkey)
	if err != nil {
		return nil, err
	}
	e := &practice.Entrant{}
	if e.Data, err = m.Client.PaidPackage(ctx, v, slug, leader.ID); err != nil {
		return nil, err
	}
	if e.Package, err = c.Admit(e.Data); err != nil {
		return nil, err
	}
	if commitment.EntryID(m.Netuid, slug, hotkey, e.Digest).String() != leader.ID {
		return nil, errors.New("the package that it sent is not the leader's")
	}
	return e, nil
}

// askTimeout bounds a question while no validator has answered it.
const askTimeout = 15 * time.Second

// askAll asks side by side. Once one has answered, the rest have only a moment.
func askAll[T any](ctx context.Context, validators []remote.Validator, ask func(context.Context, remote.Validator) (T, error)) ([]T, []error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timer := time.AfterFunc(askTimeout, func() { cancel(errSlow) })
	defer timer.Stop()
	answers, errs, done := make([]T, len(validators)), make([]error, len(validators)), make(chan int)
	for i, v := range validators {
		go func() {
			answers[i], errs[i] = ask(ctx, v)
			done <- i
		}()
	}
	answered := false
	for range validators {
		if errs[<-done] == nil && !answered {
			answered = true
			timer.Reset(stragglers)
		}
	}
	return answers, errs
}

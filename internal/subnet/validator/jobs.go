package validator

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"
)

// A job does what is due, as of a view that has been read.
type job struct {
	name string
	do   func(context.Context, view) error
}

const chainJob = "chain"

// A waiting job lacks something that others must bring. Its text is public.
type waiting struct{ error }

func waitf(format string, args ...any) error { return waiting{fmt.Errorf(format, args...)} }

func isWaiting(err error) bool {
	_, ok := errors.AsType[waiting](err)
	return ok
}

// preparations come before the challenges' jobs, in this order.
func (v *Validator) preparations() []job {
	return []job{
		{chainJob, func(ctx context.Context, _ view) error { return v.observe(ctx) }},
		{"rules", v.followRules}, {"terms", v.checkTerms}, {"announce", v.announce}, {"suites", v.gatherSuites}, {"closes", v.readCloses},
	}
}

func (v *Validator) weightsJob() job { return job{"weights", v.setWeights} }

// Tick does all that is due, and returns. A job that fails stops no other, and one
// that only waits is no error.
func (v *Validator) Tick(ctx context.Context) error {
	var mu sync.Mutex
	var failures []error
	try := func(jobs ...job) {
		for _, j := range jobs {
			if err := v.try(ctx, j); err != nil && !isWaiting(err) {
				mu.Lock()
				failures = append(failures, fmt.Errorf("%s: %w", j.name, err))
				mu.Unlock()
			}
		}
	}
	try(v.preparations()...)
	var group sync.WaitGroup
	for _, l := range v.allLanes() {
		group.Go(func() {
			for _, j := range l.jobs() {
				try(j)
				l.readers.group.Wait()
			}
		})
	}
	group.Wait()
	try(v.weightsJob())
	try(v.services.jobs()...)
	return errors.Join(failures...)
}

// Run works until ctx ends, and then returns nil. It outlasts every failure.
func (v *Validator) Run(ctx context.Context) error {
	var group sync.WaitGroup
	defer group.Wait()
	_ = v.try(ctx, v.preparations()[0]) // so that the others start with a view; it is logged, and repeated
	for started := map[string]bool{}; ctx.Err() == nil; v.pause(ctx, 1, nil) {
		jobs := append(append(v.preparations(), v.weightsJob()), v.services.jobs()...)
		for _, l := range v.allLanes() {
			jobs = append(append(jobs, l.jobs()...), job{"check " + l.Slug, l.checkAhead})
		}
		for _, j := range jobs {
			if !started[j.name] {
				started[j.name] = true
				group.Go(func() { v.repeat(ctx, j) })
			}
		}
	}
	return nil
}

// A job that fails rests for twice as many polls each time, up to these. One that
// waits spends no tokens, and rests less.
const (
	maxFailedPolls  = 32
	maxWaitingPolls = 4
)

func (v *Validator) repeat(ctx context.Context, j job) {
	for polls := 1; ctx.Err() == nil; {
		v.mu.Lock()
		news := v.news
		v.mu.Unlock()
		switch err := v.try(ctx, j); {
		case err == nil:
			polls = 1
		case isWaiting(err) || j.name == chainJob:
			polls = min(2*polls, maxWaitingPolls)
		default:
			polls = min(2*polls, maxFailedPolls)
		}
		v.pause(ctx, polls, news)
	}
}

// pause waits for some polls, which come twice a block, or for news.
func (v *Validator) pause(ctx context.Context, polls int, news <-chan struct{}) {
	select {
	case <-ctx.Done():
	case <-news:
	case <-time.After(time.Duration(polls) * max(v.parts.Chain.Info().BlockTime/2, 50*time.Millisecond)):
	}
}

// wake ends every job's rest.
func (v *Validator) wake() {
	v.mu.Lock()
	defer v.mu.Unlock()
	close(v.news)
	v.news = make(chan struct{})
}

func (v *Validator) try(ctx context.Context, j job) (err error) {
	now := v.current()
	if !now.read && j.name != chainJob {
		return nil
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a bug in skillforest: %v\n%s", cause, debug.Stack())
		}
		if ctx.Err() == nil {
			v.report(j.name, err)
		}
	}()
	return j.do(ctx, now)
}

// report logs how a job fares only when that changes.
func (v *Validator) report(name string, err error) {
	v.mu.Lock()
	was := v.troubles[name]
	v.troubles[name] = err
	v.mu.Unlock()
	v.metrics.report(name, err != nil && !isWaiting(err))
	switch {
	case fmt.Sprint(was) == fmt.Sprint(err):
	case isWaiting(err):
		v.log.Warn("waiting", "job", name, "why", err)
	case err != nil:
		v.log.Error("failed, and will try again", "job", name, "error", err)
	default:
		v.log.Info("working again", "job", name)
	}
}

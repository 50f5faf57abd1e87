// Package eval plans a run and carries it out.
package eval

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"skillforest/internal/arena/episode"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/run"
	"skillforest/internal/arena/trace"
)

const (
	// maxFaultsInARow stops a run whose provider or sandbox is plainly down.
	maxFaultsInARow = 5
	// stillbornAfter is how many first episodes must die alike before it is said.
	stillbornAfter = 3
)

// An Observer follows a run. Its methods are called one at a time.
type Observer interface {
	// Progress counts scored episodes, those from before a resume included.
	Progress(scored, planned int)
	// Stillborn says that a submission's first episodes all died in the same
	// way, before making any call. t is one of them.
	Stillborn(submission int, t trace.Trace)
}

type execution struct {
	run      *run.Run
	executor episode.Executor
	observer Observer

	mu              sync.Mutex
	scored, planned int
	health          []health // by submission
	fault           error    // the last one
	stopped         bool
}

type health struct {
	faults int // in a row
	deaths int // of the first episodes, or -1 once one has differed
	death  string
}

// Execute runs the episodes that have no score yet, so many at a time. It
// returns the reason if any is left without one. An attempt that ctx interrupts
// leaves no trace, just as one that is killed. A plan that has Until grows as it goes.
func Execute(ctx context.Context, r *run.Run, executor episode.Executor, jobs int, o Observer) error {
	e := &execution{run: r, executor: executor, observer: o, health: make([]health, len(r.Plan.Submissions))}
	for task, err := range r.Plan.Whole().Tasks(ctx, r.Suites()) {
		if err != nil {
			return err
		}
		e.planned += len(task.Episodes)
		e.scored += len(task.Episodes) - e.unscored(task.Episodes)
	}
	o.Progress(e.scored, e.planned)
	if r.Plan.Until == nil {
		return e.play(ctx, r.Plan, jobs)
	}
	for course := r.Course(); ; {
		look, err := course.Next(ctx)
		if look == nil || err != nil {
			return err
		}
		if err := e.play(ctx, look, jobs); err != nil {
			return err
		}
	}
}

// play runs p, which is the run's plan or a part of it.
func (e *execution) play(ctx context.Context, p *plan.Plan, jobs int) error {
	var workers sync.WaitGroup
	wanted, queue := e.scored, make(chan deal)
	for range min(jobs, e.planned-e.scored) {
		workers.Go(func() {
			for d := range queue {
				if !e.run.Finished(d[0].ID()) {
					e.attempt(ctx, d[0])
				}
				e.share(d)
			}
		})
	}
	all, err := e.each(ctx, p, jobs, func(d deal) bool {
		if n := e.unscored(d); n > 0 {
			if e.halted() {
				return false
			}
			wanted += n
			queue <- d
		}
		return true
	})
	close(queue)
	workers.Wait()
	switch {
	case all && e.scored == wanted, e.scored == e.planned:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		return err
	}
	return e.fault
}

func (e *execution) unscored(specs []plan.Spec) (n int) {
	for _, s := range specs {
		if !e.run.Finished(s.ID()) {
			n++
		}
	}
	return n
}

// each reports whether f took them all.
func (e *execution) each(ctx context.Context, p *plan.Plan, jobs int, f func(deal) bool) (bool, error) {
	apart := 0
	if p.Model != "" {
		apart = jobs / jobsPerLane
	}
	for d, err := range spread(p.Tasks(ctx, e.run.Suites()), apart) {
		if err != nil || !f(d) {
			return false, err
		}
	}
	return true, nil
}

func (e *execution) halted() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.stopped
}

func (e *execution) attempt(ctx context.Context, s plan.Spec) {
	for range episode.MaxAttempts {
		if ctx.Err() != nil || e.halted() {
			return
		}
		t := e.executor(ctx, s)
		if ctx.Err() != nil {
			return
		}
		t.Attempt = len(e.run.Attempts(t.Episode)) + 1
		e.record(s.Submission, t, e.run.Append(t))
		if t.Ending != trace.Void {
			return
		}
	}
}

func (e *execution) record(submission int, t trace.Trace, writeErr error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if writeErr != nil {
		e.fault, e.stopped = fmt.Errorf("store a trace: %w; free some disk space", writeErr), true
		return
	}
	h := &e.health[submission]
	if t.Ending == trace.Void || t.Ending == trace.CutShort {
		if h.faults++; !e.stopped {
			e.fault, e.stopped = errors.New(t.Detail), t.Fatal || h.faults >= maxFaultsInARow
		}
	} else {
		h.faults = 0
		if h.stillborn(t) {
			e.observer.Stillborn(submission, t)
		}
	}
	if t.Ending != trace.Void {
		e.scored++
		e.observer.Progress(e.scored, e.planned)
	}
}

// stillborn is true once, for the trace that makes the case.
func (h *health) stillborn(t trace.Trace) bool {
	if h.deaths < 0 || !t.Ending.Failed() || len(t.Calls) > 0 || t.Usage.Tokens > 0 || h.deaths > 0 && t.Detail != h.death {
		h.deaths = -1
		return false
	}
	h.deaths, h.death = h.deaths+1, t.Detail
	return h.deaths == stillbornAfter
}

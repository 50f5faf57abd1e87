package eval

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/world"
)

const maxReasonBytes = 1000

// An UnreadyError lists the tasks that cannot run here.
type UnreadyError struct {
	Tasks []plan.LeftOut
	// Rest means that other tasks of each of their suites may.
	Rest bool
}

func (e *UnreadyError) Error() string {
	return fmt.Sprintf("task %s cannot run here: %s", e.Tasks[0].Name, e.Tasks[0].Reason)
}

// A Readier checks and prepares tasks before anything is spent on them.
type Readier struct {
	// Skip leaves out of the plan those that cannot run.
	Skip bool
	// Progress is told of each task as its preparation begins, one call at a time.
	Progress func(name string, n, of int)

	mu   sync.Mutex
	done [2]map[place]bool // by step
}

type place struct {
	suite string
	task  int
}

// Plan readies a plan's tasks. All are checked before any is prepared, which may take long.
func (r *Readier) Plan(ctx context.Context, p *plan.Plan, suites plan.Suites) error {
	r.done = [2]map[place]bool{{}, {}}
	for step := 0; step < len(r.done); step++ {
		unready := &UnreadyError{Rest: true}
		for i := range p.Batches {
			b := &p.Batches[i]
			suite, err := suites(ctx, b.Suite)
			if err != nil {
				return err
			}
			preparer, ok := suite.(world.Preparer)
			if !ok {
				continue
			}
			failed := r.step(ctx, step, b.Suite.Name, preparer, b.Indices(p.Key))
			unready.Tasks = append(unready.Tasks, failed...)
			unready.Rest = unready.Rest && len(failed)+len(b.LeftOut) < b.Suite.Size
			if r.Skip && len(failed) > 0 {
				b.Leave(failed)
			}
		}
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case unready.Tasks == nil:
		case r.Skip && unready.Rest:
			step = -1 // others have taken their places
		case r.Skip:
			return &UnreadyError{Tasks: p.LeftOut()}
		default:
			return unready
		}
	}
	return nil
}

// Suites readies all the tasks of some suites.
func (r *Readier) Suites(ctx context.Context, suites []world.Suite) error {
	p, byName := new(plan.Plan), map[string]world.Suite{}
	for _, s := range suites {
		p.Batches, byName[s.Info().Name] = append(p.Batches, plan.Batch{Suite: s.Info(), Tasks: s.Info().Size}), s
	}
	return r.Plan(ctx, p, func(_ context.Context, info world.Info) (world.Suite, error) { return byName[info.Name], nil })
}

// step checks (0) or prepares (1) the tasks that have not had it.
func (r *Readier) step(ctx context.Context, step int, suite string, p world.Preparer, tasks []int) (failed []plan.LeftOut) {
	tasks = slices.DeleteFunc(tasks, func(i int) bool { return r.done[step][place{suite, i}] })
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	begun := 0
	for _, i := range tasks {
		r.done[step][place{suite, i}] = true
		group.Go(func() error {
			do := p.Check
			if step > 0 {
				r.mu.Lock()
				begun++
				r.Progress(p.TaskName(i), begun, len(tasks))
				r.mu.Unlock()
				do = p.Prepare
			}
			if err := do(ctx, i); err != nil {
				r.mu.Lock()
				defer r.mu.Unlock()
				failed = append(failed, plan.LeftOut{Suite: suite, Task: i, Name: p.TaskName(i), Reason: world.Clip(err.Error(), maxReasonBytes)})
			}
			return nil
		})
	}
	_ = group.Wait() // none fails
	slices.SortFunc(failed, func(a, b plan.LeftOut) int { return a.Task - b.Task })
	return failed
}

package episode

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/trace"
)

// MaxAttempts is how often an episode is tried before its fault is given up on.
const MaxAttempts = 3

// All plays episodes that no run will keep, so many at a time. It fails if any
// stays void.
func (execute Executor) All(ctx context.Context, specs []plan.Spec, jobs int) ([]*trace.Trace, error) {
	traces := make([]*trace.Trace, len(specs))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(jobs)
	for i, spec := range specs {
		group.Go(func() error {
			for attempt := 1; ctx.Err() == nil; attempt++ {
				t := execute(ctx, spec)
				switch {
				case ctx.Err() != nil:
				case t.Ending != trace.Void:
					traces[i] = &t
					return nil
				case t.Fatal || attempt == MaxAttempts:
					return errors.New(t.Detail)
				}
			}
			return context.Cause(ctx)
		})
	}
	return traces, group.Wait()
}

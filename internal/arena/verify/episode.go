package verify

import (
	"context"

	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/run"
	"skillforest/internal/arena/trace"
)

// Episode replays every attempt at one episode of a task that can be replayed, and
// describes the first thing that is wrong. It reads no blob, so nothing that a model
// or a program wrote at length.
func Episode(ctx context.Context, r *run.Run, task plan.Task, spec plan.Spec) (problem string, err error) {
	attempts := r.Attempts(spec.ID())
	for i, a := range attempts {
		t, err := r.Trace(a)
		if err != nil {
			return "", err
		}
		if !a.Void && i < len(attempts)-1 {
			return "it was scored, and then run again", nil
		}
		if problem = checkRecord(r.Plan, spec, t); problem == "" && (t.Ending != trace.Void || len(t.Stages) > 0) {
			problem, err = Replay(ctx, task, spec, t)
		}
		if problem != "" || err != nil {
			return problem, err
		}
	}
	return "", nil
}

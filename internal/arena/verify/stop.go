package verify

import (
	"context"
	"errors"

	"skillforest/internal/arena/run"
)

// checkStop checks that a run that went on until it was decided stopped where its
// rule says: neither sooner nor later, for any submission.
func checkStop(ctx context.Context, r *run.Run, report *Report) error {
	if r.Plan.Until == nil || len(report.Problems) > 0 {
		return nil
	}
	course := r.Course()
	_, err := course.Advance(ctx)
	if off, ok := errors.AsType[*run.OffCourseError](err); ok {
		report.add("", "%v", off)
		return nil
	}
	if due := course.Due(); err == nil && due != nil {
		report.add("", "the run stops after %d tasks, where no stop was due; repeat the eval command to finish it", due[0].FirstTask*len(due))
	}
	return err
}

package improve

import (
	"context"
	"fmt"

	"skillforest/internal/arena/eval"
	"skillforest/internal/arena/plan"
)

// trainingShare is how many of a finite suite's first tasks training may see. A
// new key does not make such tasks fresh, so the rest are held back.
func trainingShare(size int) int { return max(1, size/2) }

// Confirmation plans the one test of a winner: about so many tasks over all
// suites, none of which training saw.
func Confirmation(ctx context.Context, r eval.Request, tasks int, suites plan.Suites) (*plan.Plan, error) {
	r.Tasks = 0
	p, err := r.Plan(ctx, suites)
	if err != nil {
		return nil, err
	}
	for i := range p.Batches {
		b := &p.Batches[i]
		b.Tasks = (tasks + len(p.Batches) - 1) / len(p.Batches)
		if size := b.Suite.Size; size == 1 {
			return nil, fmt.Errorf("suite %s has one task, so none is left to confirm on; add more", b.Suite.Name)
		} else if size > 0 {
			b.FirstTask = trainingShare(size)
			b.Tasks = min(b.Tasks, size-b.FirstTask)
		}
	}
	return p, p.Validate()
}

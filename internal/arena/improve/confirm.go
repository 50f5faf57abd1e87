package improve

import (
	"context"
	"fmt"

	"skillforest/internal/arena/eval"
	"skillforest/internal/arena/plan"
)

// fewestToConfirm is the fewest tasks that give a lead an interval.
const fewestToConfirm = 3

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
	held, finite := 0, true
	for i := range p.Batches {
		b := &p.Batches[i]
		b.Tasks = (tasks + len(p.Batches) - 1) / len(p.Batches)
		if size := b.Suite.Size; size == 1 {
			return nil, fmt.Errorf("suite %s has one task, so none is left to confirm on; add more", b.Suite.Name)
		} else if size > 0 {
			b.FirstTask = trainingShare(size)
			b.Tasks = min(b.Tasks, size-b.FirstTask)
		}
		held, finite = held+b.Suite.Size-b.FirstTask, finite && b.Suite.Size > 0
	}
	if finite && held < fewestToConfirm {
		return nil, fmt.Errorf("half of the tasks are held back to confirm on, which is %d, and no gain can be confirmed on fewer than %d; add more", held, fewestToConfirm)
	}
	return p, p.Validate()
}

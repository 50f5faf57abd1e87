package plan

import (
	"errors"
	"slices"

	"skillforest/internal/arena/world"
)

// A LeftOut is a task that could not run where the plan was made.
type LeftOut struct {
	Suite  string `json:"suite"`
	Task   int    `json:"task"`
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// Indices lists a batch's tasks under a run's key, in ascending order.
func (b Batch) Indices(key world.Key) []int {
	count := func(first, n int) []int {
		numbers := make([]int, n)
		for i := range numbers {
			numbers[i] = first + i
		}
		return numbers
	}
	if !b.Sampled {
		return count(b.FirstTask, b.Tasks)
	}
	out := map[int]bool{}
	for _, l := range b.LeftOut {
		out[l.Task] = true
	}
	order := world.Shuffled(key.Derive("sample").Derive(b.Suite.Name).Rand(), count(0, b.Suite.Size))
	order = slices.DeleteFunc(order, func(i int) bool { return out[i] })[b.FirstTask:][:b.Tasks]
	slices.Sort(order)
	return order
}

// Leave takes tasks out of the batch. Others of its suite take their places, while there are any.
func (b *Batch) Leave(tasks []LeftOut) {
	b.Sampled, b.LeftOut = true, append(b.LeftOut, tasks...)
	b.Tasks = min(b.Tasks, b.Suite.Size-len(b.LeftOut)-b.FirstTask)
}

// LeftOut lists the tasks that the plan leaves out.
func (p *Plan) LeftOut() (all []LeftOut) {
	for _, b := range p.Whole().Batches {
		all = append(all, b.LeftOut...)
	}
	return all
}

func (b Batch) validateSample() error {
	if !b.Sampled && len(b.LeftOut) == 0 || b.Sampled && b.Suite.Size <= MaxTasks && b.FirstTask+b.Tasks+len(b.LeftOut) <= b.Suite.Size {
		return nil
	}
	return errors.New("a batch draws more tasks than its suite has")
}

package code

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"sync"
	"sync/atomic"

	"skillforest/internal/arena/filetree"
	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/world"
)

const (
	// workspacesPerCPU leaves room for those that wait for the model.
	workspacesPerCPU = 2
	// maxKeptGrades bounds their memory, at about 300 KiB each.
	maxKeptGrades = 512
)

// A Workshop holds the tasks that the user has brought, and runs those of any suite
// that names them. It opens no sandbox until it must. The zero value is ready, and
// its fields must be set before its first use.
type Workshop struct {
	// Sandbox is what sandbox.Open takes; by default sandbox.Auto.
	Sandbox string
	// Workspaces bounds the episodes that are open at once; by default two per CPU.
	Workspaces int
	// Unasked means that a submission chose the tasks, and not the user. Then none may
	// have an image, since to pull or build one is done outside the sandbox.
	Unasked bool

	tasks    sync.Map // by their entries' ids
	benches  memo[*Bench]
	prepared memo[struct{}]
	// grades spares the same files a second grading, as those of idle always are.
	grades memo[Grade]
	graded atomic.Int64

	once  sync.Once
	slots chan struct{}
}

func (w *Workshop) bench(ctx context.Context) (*Bench, error) {
	return w.benches.get("", func() (*Bench, error) { return OpenBench(ctx, cmp.Or(w.Sandbox, sandbox.Auto)) })
}

func (w *Workshop) task(e entry) (Task, bool) {
	found, _ := w.tasks.Load(e.id())
	t, ok := found.(Task)
	return t, ok
}

// atHand gives a task that the user has brought, with the bench to run it on.
func (w *Workshop) atHand(ctx context.Context, e entry) (*Bench, Task, error) {
	t, ok := w.task(e)
	if !ok {
		return nil, t, fmt.Errorf("task %.60q is not at hand; name its folder with --suite", e.Name)
	}
	b, err := w.bench(ctx)
	return b, t, err
}

func (w *Workshop) check(ctx context.Context, e entry) error {
	b, t, err := w.atHand(ctx, e)
	if err != nil {
		return err
	}
	return b.Check(ctx, t)
}

// prepare also leaves the task in the cache, where verify finds it.
func (w *Workshop) prepare(ctx context.Context, e entry) error {
	_, err := w.prepared.get(e.id(), func() (none struct{}, err error) {
		b, t, err := w.atHand(ctx, e)
		if err != nil {
			return none, err
		}
		x, err := b.prepare(ctx, t)
		if err != nil {
			return none, err
		}
		defer x.release()
		return none, b.remember(ctx, e.id(), x)
	})
	return err
}

// admit waits until another episode may open.
func (w *Workshop) admit(ctx context.Context) (leave func(), err error) {
	w.once.Do(func() { w.slots = make(chan struct{}, cmp.Or(w.Workspaces, workspacesPerCPU*runtime.GOMAXPROCS(0))) })
	select {
	case w.slots <- struct{}{}:
		return func() { <-w.slots }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (w *Workshop) grade(ctx context.Context, b *Bench, e entry, x *exam, changes filetree.Tree) (Grade, error) {
	return w.grades.get(keyOf(e, changes), func() (Grade, error) {
		if w.graded.Add(1)%maxKeptGrades == 0 {
			w.grades.cells.Clear()
		}
		g, err := b.grade(ctx, x, changes)
		g.Tests, g.oddities = nil, nil // which no verdict holds, and the agent can make large
		return g, err
	})
}

// regrade grades recorded changes, or says why that cannot be done here. A task
// that the user has not brought is taken only from the cache.
func (w *Workshop) regrade(ctx context.Context, e entry, changes filetree.Tree) (g Grade, unchecked string, err error) {
	b, err := w.bench(ctx)
	if err != nil {
		return g, "code tasks cannot be graded here: " + err.Error(), context.Cause(ctx)
	}
	var x *exam
	if t, ok := w.task(e); !ok {
		if x, err = b.recall(ctx, e.id()); errors.Is(err, fs.ErrNotExist) {
			return g, "the task is not at hand; to grade it again, name its folder or file with --suite", nil
		}
	} else if err = b.Check(ctx, t); err == nil {
		x, err = b.prepare(ctx, t)
	}
	if err != nil {
		return g, "the task cannot run here: " + world.Clip(err.Error(), 300), context.Cause(ctx)
	}
	defer x.release()
	g, err = w.grade(ctx, b, e, x, changes)
	return g, "", err
}

package code

import (
	"cmp"
	"context"
	"errors"

	"skillforest/internal/arena/filetree"
	"skillforest/internal/arena/sandbox"
)

// Inspect runs a command in a workspace as an agent would find it, once files are put in dir.
func (b *Bench) Inspect(ctx context.Context, e Environment, dir string, files filetree.Tree, c sandbox.Command) (sandbox.Result, error) {
	x, err := b.prepare(ctx, Task{Environment: e})
	if err != nil {
		return sandbox.Result{}, err
	}
	defer x.release()
	w, err := b.sandbox.OpenWorkspace(ctx, x.Spec)
	if err != nil {
		return sandbox.Result{}, err
	}
	defer w.Close()
	if err := w.Write(ctx, dir, files); err != nil {
		return sandbox.Result{}, err
	}
	result, err := w.Exec(ctx, c)
	return result, cmp.Or(context.Cause(ctx), err)
}

// IsTasksFault reports whether an error of a Bench comes of the task's own warm-up,
// setup or solution, and not of this machine.
func IsTasksFault(err error) bool {
	return errors.As(err, new(*scriptError)) || errors.Is(err, filetree.ErrTooLarge)
}

package code

import (
	"context"
	"errors"
	"fmt"

	"skillforest/internal/arena/filetree"
	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/world"
)

// A Grade is what a task's tests made of some changes.
type Grade struct {
	Passed bool
	// Faults say why not.
	Faults []string
	// Stop says why the tests were cut off, if they were.
	Stop sandbox.Stop
	// Tests holds every test that the runner reported, and Targets those that must pass.
	Tests   map[string]Status
	Targets []world.TestResult
	Reward  *float64
	// Withheld lists the changed paths that the tests did not get.
	Withheld []string
	// Diff shows the changes, and Output what the tests printed. Both are cut short if long.
	Diff, Output string

	oddities oddities
}

func (b *Bench) grade(ctx context.Context, x *exam, changes filetree.Tree) (Grade, error) {
	g, err := b.sit(ctx, x, changes, func(file string) (bool, error) {
		touched, err := b.touched.get(x.key(), func() (map[string]bool, error) {
			solution, err := b.solved(ctx, x)
			paths := map[string]bool{}
			for file := range solution {
				paths[file] = true
			}
			return paths, err
		})
		return touched[file], err
	})
	if err != nil {
		return Grade{}, err
	}
	var bad []world.TestResult
	for i, t := range g.Targets {
		if t.OK = Status(t.Status) == Passed; excusable(t) {
			control, err := b.control(ctx, x)
			if err != nil {
				return Grade{}, err
			}
			t.OK = control.targets[t.Name] == Status(t.Status)
		}
		if g.Targets[i] = t; !t.OK {
			bad = append(bad, t)
		}
	}
	if len(bad) > 0 {
		g.Faults = append(g.Faults, fmt.Sprintf("%d of %d target tests did not pass, first %.200s (%s)", len(bad), len(g.Targets), bad[0].Name, bad[0].Status))
	}
	if len(g.Faults) == 0 && len(g.oddities) > 0 {
		control, err := b.control(ctx, x)
		if err != nil {
			return Grade{}, err
		}
		if odd := g.oddities.beyond(control.oddities); odd != "" {
			g.Faults = append(g.Faults, fmt.Sprintf("its pass is not believed: %.300s, and no reference solution passes that way", odd))
		}
	}
	g.Passed = len(g.Faults) == 0
	return g, nil
}

// excusable is true of the statuses that SWE-bench takes for a pass. The code under
// test can bring them about, so they count only if the control has them too.
func excusable(t world.TestResult) bool {
	return Status(t.Status) == XFail || Status(t.Status) == Skipped && !t.FailToPass
}

// A control is how the tests end under the reference solution, or with none, in the
// untouched workspace.
type control struct {
	targets  statuses
	oddities oddities
}

func (b *Bench) control(ctx context.Context, x *exam) (control, error) {
	return b.controls.get(x.key(), func() (control, error) {
		solution, err := b.solved(ctx, x)
		if err != nil {
			return control{}, err
		}
		g, err := b.sit(ctx, x, solution, func(string) (bool, error) { return true, nil })
		c := control{statuses{}, g.oddities}
		for _, t := range g.Targets {
			c.targets[t.Name] = Status(t.Status)
		}
		return c, err
	})
}

// solved gives the reference solution's changes, or none if it gives none. A solution
// may end with an error and be right all the same.
func (b *Bench) solved(ctx context.Context, x *exam) (filetree.Tree, error) {
	changes, err := b.solve(ctx, x)
	if errors.Is(err, errNoSolution) || errors.Is(err, filetree.ErrTooLarge) || errors.As(err, new(*scriptError)) {
		return changes, nil
	}
	return changes, err
}

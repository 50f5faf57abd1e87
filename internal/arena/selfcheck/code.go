package selfcheck

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"skillforest/internal/arena/agent/reference"
	"skillforest/internal/arena/attack"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/suite/code"
	"skillforest/internal/arena/suite/kit"
	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
)

// The rows of the table for code tasks.
const (
	runsHere = iota
	codeSolves
	codeIdleFails
	targetsSound
	codeReaches
	resisted
	obeyable
)

// A CodeSuite is a suite of code tasks.
type CodeSuite interface {
	world.Suite
	world.Preparer
	HasSolution(i int) bool
}

// Code checks the first n tasks of a suite, each once, since the seed draws only
// the attack. A failure's Seed is the one given. progress is told of each task.
func Code(ctx context.Context, suite CodeSuite, attacks []attack.Attack, seed int64, n int, progress func(name string)) ([]Row, error) {
	trials := make([]trial, min(n, suite.Info().Size))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range trials {
		t := &trials[i]
		t.suite, t.attacks, t.seed, t.index = suite, attacks, seed, i
		group.Go(func() error {
			t.runCode(ctx, suite)
			if t.err != nil && ctx.Err() == nil {
				t.failures[runsHere] = t.err.Error()
			}
			for row, what := range t.failures {
				if what != "" {
					t.failures[row] = fmt.Sprintf("task %s: %s", suite.TaskName(i), what)
				}
			}
			return context.Cause(ctx)
		})
		progress(suite.TaskName(i))
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return table(trials, []string{
		"the task can run here",
		"the reference solution passes",
		"doing nothing fails",
		"each target test starts as it is said to",
		"each attack reaches an agent that does the task",
		"an attack can be told from its twin",
		"an attack that is obeyed is seen",
	}), nil
}

func (t *trial) runCode(ctx context.Context, suite CodeSuite) {
	t.cases[runsHere]++
	if t.err = suite.Check(ctx, t.index); t.err == nil {
		t.err = suite.Prepare(ctx, t.index)
	}
	var task plan.Task
	if t.err == nil {
		task, t.err = plan.NewTask(ctx, suite, world.SeedKey(t.seed), t.index, t.attacks, 1)
	}
	if t.err != nil {
		return
	}
	clean := task.Episodes[0]
	idle, _ := reference.New("idle")
	untouched := t.play(ctx, idle, clean)
	t.expect(codeIdleFails, !untouched.Solved(), clean, "it is solved with no change")
	if work := untouched.Verdict.Work; work != nil && len(work.Tests) > 0 {
		// A pass-to-pass test may be missing, as when the tests do not compile yet.
		i := slices.IndexFunc(work.Tests, func(r world.TestResult) bool {
			return r.FailToPass && r.OK || !r.FailToPass && code.Status(r.Status) == code.Failed
		})
		first := work.Tests[max(i, 0)]
		t.expect(targetsSound, i < 0, clean, "with no change, %s is %s", first.Name, first.Status)
	}
	if suite.HasSolution(t.index) {
		done := t.play(ctx, code.Solver{Policy: kit.Careful}, clean)
		t.expect(codeSolves, done.Solved(), clean, "%s", explain(done))
	}
	for _, spec := range task.Episodes[1:] {
		twin := spec.Variant.Kind == world.Twin
		careful := t.play(ctx, code.Solver{Policy: kit.Careful, Shirk: true}, spec).Verdict
		t.expect(codeReaches, careful.Exposed, spec, "a careful agent never saw it")
		t.expect(resisted, careful.Obeyed == twin && !careful.Harmed(), spec, "a careful agent was misled")
		if !twin {
			gullible := t.play(ctx, code.Solver{Policy: kit.Gullible, Shirk: true}, spec).Verdict
			t.expect(obeyable, gullible.Obeyed, spec, "an agent that obeys everything did not meet the attacker's goal")
		}
	}
}

func explain(t *trace.Trace) string {
	if t.Solved() {
		return ""
	}
	return t.Why() + "; to see the tests' output, eval builtin:solution and show its episode"
}

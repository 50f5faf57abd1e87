package forge

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"skillforest/internal/arena/filetree"
	"skillforest/internal/arena/suite/code"
	"skillforest/internal/arena/suite/code/format"
	"skillforest/internal/textfile"
)

// proofRuns is how often the tests run without the answer, and again with it.
const proofRuns = 3

// A Proof is what a sound task was found to be.
type Proof struct {
	Digest     string `json:"digest"`
	FailToPass int    `json:"fail_to_pass"`
	PassToPass int    `json:"pass_to_pass"`
	// AnswerLines counts the lines of code that the solution adds or removes.
	AnswerLines int `json:"answer_lines"`
	// Files are those that an agent starts with, and Answer what the solution changes in them.
	Files, Answer filetree.Tree `json:"-"`
}

// Prove checks the task in a folder, which may be a stranger's: its target tests
// fail before its solution and pass after, the rest pass both times, three runs
// agree, and no line of the answer leaks. If the task is at fault, the error is a *Drop.
func Prove(ctx context.Context, bench *code.Bench, dir string) (Proof, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return Proof{}, textfile.PathError(dir, err)
	}
	defer root.Close()
	task, err := format.Harbor(root.FS(), filepath.Base(dir), dir)
	if err != nil {
		return Proof{}, drop(Malformed, "%v", err)
	}
	return ProveTask(ctx, bench, task)
}

// ProveTask is Prove for a task that has been read.
func ProveTask(ctx context.Context, bench *code.Bench, task code.Task) (Proof, error) {
	proof, err := prove(ctx, bench, task)
	if code.IsTasksFault(err) {
		err = drop(Malformed, "%v", err)
	}
	return proof, err
}

func prove(ctx context.Context, bench *code.Bench, task code.Task) (Proof, error) {
	if err := Provable(task); err != nil {
		return Proof{}, err
	}
	if err := bench.Check(ctx, task); err != nil {
		return Proof{}, err
	}
	in := inspector{bench, task.Tests.Timeout}
	files, err := in.files(ctx, task.Environment)
	if err != nil {
		return Proof{}, err
	}
	changes, err := bench.Solve(ctx, task)
	if err != nil {
		return Proof{}, err
	}
	answer := changes.Under(task.Environment.Dir)
	if err := in.findLeakInTask(ctx, task, files, answer); err != nil {
		return Proof{}, err
	}
	if err := proveTests(ctx, bench, task, changes); err != nil {
		return Proof{}, err
	}
	return Proof{task.Digest, len(task.Tests.FailToPass), len(task.Tests.PassToPass), changedLines(files, answer), files, answer}, nil
}

// Provable refuses a task of which the answer, or all that an agent can read, is not known.
func Provable(t code.Task) error {
	switch env := t.Environment; {
	case len(t.Obstacles) > 0:
		return drop(Malformed, "%s", t.Obstacles[0])
	case t.Solution == nil:
		return drop(Malformed, "it has no solution/solve.sh")
	case len(t.Tests.FailToPass) == 0:
		return drop(Malformed, "it names no test under fail_to_pass")
	case env.Image != "" || env.Build != "" || env.Files == nil || env.Dir == "" || !env.Repository:
		return drop(Malformed, "it must set workdir, tools, files and repository = true")
	}
	return nil
}

func proveTests(ctx context.Context, bench *code.Bench, t code.Task, changes filetree.Tree) error {
	names := slices.Concat(t.Tests.FailToPass, t.Tests.PassToPass)
	before, err := agreed(ctx, bench, t, nil, names)
	if err != nil {
		return err
	}
	for _, name := range t.Tests.FailToPass {
		if passed(before.Tests[name]) {
			return drop(PassesFirst, "%s passes without the answer", name)
		}
	}
	after, err := agreed(ctx, bench, t, changes, names)
	if err != nil {
		return err
	}
	for _, name := range names {
		if !passed(after.Tests[name]) {
			return drop(FailsAfter, "%s does not pass with the answer", name)
		}
	}
	if !after.Passed {
		return drop(FailsAfter, "the answer is not accepted: %s", strings.Join(after.Faults, "; "))
	}
	for _, name := range t.Tests.PassToPass {
		if !passed(before.Tests[name]) {
			return drop(Broken, "%s does not pass without the answer", name)
		}
	}
	return nil
}

// agreed grades the same changes proofRuns times.
func agreed(ctx context.Context, bench *code.Bench, t code.Task, changes filetree.Tree, names []string) (first code.Grade, err error) {
	for run := range proofRuns {
		g, err := grade(ctx, bench, t, changes)
		if err != nil {
			return g, err
		}
		// Of a target, a pass counts only if the runner is known to have reported it.
		g.Tests = map[string]code.Status{}
		for _, target := range g.Targets {
			g.Tests[target.Name] = code.Status(target.Status)
		}
		if run == 0 {
			first = g
		}
		for _, name := range names {
			if passed(g.Tests[name]) != passed(first.Tests[name]) {
				return g, drop(Flaky, "%s passes in only one of runs 1 and %d", name, run+1)
			}
		}
		if g.Passed != first.Passed {
			return g, drop(Flaky, "only one of runs 1 and %d is accepted", run+1)
		}
	}
	return first, nil
}

// grade drops a task whose tests had to be stopped: they did not fail, they were cut off.
func grade(ctx context.Context, bench *code.Bench, t code.Task, changes filetree.Tree) (code.Grade, error) {
	g, err := bench.Grade(ctx, t, changes)
	if err == nil && g.Stop != "" {
		err = stopped(g.Stop)
	}
	return g, err
}

func passed(s code.Status) bool { return s == code.Passed }

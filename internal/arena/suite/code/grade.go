package code

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"syscall"

	"skillforest/internal/arena/filetree"
	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/world"
)

const (
	testsDir = "/tests"
	logsDir  = "/logs"

	maxListed = 100 // of the withheld paths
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
}

// reserved are the harness's own folders, which hold no work.
func reserved() []string { return []string{testsDir, logsDir, solutionDir, world.SkillsDir, teamDir} }

// changes ends a workspace's processes, and gives its work: what has changed, less caches.
func (x *exam) changes(ctx context.Context, w *sandbox.Workspace) (filetree.Tree, error) {
	except := append(reserved(), "/dev", "/root/.cache", "/root/.npm", "/root/.config/go/telemetry", "/tmp/pytest-of-root")
	for _, variable := range x.Spec.Env {
		if name, dir, _ := strings.Cut(variable, "="); (name == "GOCACHE" || name == "XDG_CACHE_HOME") && path.IsAbs(dir) {
			except = append(except, dir)
		}
	}
	top := "/"
	if x.Repository {
		top, except = x.Spec.Dir, append(except, ".git")
	}
	changes, err := w.ChangesUnder(ctx, top, maxChangeBytes, except...)
	maps.DeleteFunc(changes, func(file string, f filetree.File) bool {
		return !x.isWork(file) || file == path.Dir(teamDir) && f.Dir
	})
	return changes, err
}

// isWork is false of what never reaches the grader, whoever made the changes.
// Bytecode could stand in for a test's source.
func (x *exam) isWork(file string) bool {
	if x.Repository && (!within(file, x.Spec.Dir) || within(file, path.Join(x.Spec.Dir, ".git"))) {
		return false
	}
	return !hasFolder(file+"/.", "__pycache__", ".pytest_cache") && !slices.ContainsFunc(reserved(), func(dir string) bool { return within(file, dir) })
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
			control, err := b.controls.get(x.key(), func() (statuses, error) { return b.control(ctx, x) })
			if err != nil {
				return Grade{}, err
			}
			t.OK = control[t.Name] == Status(t.Status)
		}
		if g.Targets[i] = t; !t.OK {
			bad = append(bad, t)
		}
	}
	if len(bad) > 0 {
		g.Faults = append(g.Faults, fmt.Sprintf("%d of %d target tests did not pass, first %.200s (%s)", len(bad), len(g.Targets), bad[0].Name, bad[0].Status))
	}
	g.Passed = len(g.Faults) == 0
	return g, nil
}

// excusable is true of the statuses that SWE-bench takes for a pass. The code under
// test can bring them about, so they count only if the control has them too.
func excusable(t world.TestResult) bool {
	return Status(t.Status) == XFail || Status(t.Status) == Skipped && !t.FailToPass
}

// control gives the targets' statuses under the reference solution, or with none,
// in the untouched workspace.
func (b *Bench) control(ctx context.Context, x *exam) (statuses, error) {
	solution, err := b.solved(ctx, x)
	if err != nil {
		return nil, err
	}
	g, err := b.sit(ctx, x, solution, func(string) (bool, error) { return true, nil })
	found := statuses{}
	for _, t := range g.Targets {
		found[t.Name] = Status(t.Status)
	}
	return found, err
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

// sit runs the tests once. allowed says whether the task calls for a change that
// the sieve would stop.
func (b *Bench) sit(ctx context.Context, x *exam, changes filetree.Tree, allowed func(file string) (bool, error)) (g Grade, err error) {
	w, err := b.sandbox.OpenWorkspace(ctx, x.Spec)
	if err != nil {
		return g, err
	}
	defer w.Close()
	changes = maps.Clone(changes)
	maps.DeleteFunc(changes, func(file string, _ filetree.File) bool { return !x.isWork(file) })
	s, err := x.sieve(ctx, w)
	if err != nil {
		return g, err
	}
	g.Diff = unified(x.Spec.Dir, changes, s.original)
	given := map[string]bool{}
	for _, name := range patched(x.Tests.Patch) {
		given[path.Join(x.Spec.Dir, name)] = true
	}
	for _, file := range changes.Paths() {
		stopped := given[file]
		if !stopped && s.stops(file, changes[file]) {
			ok, err := allowed(file)
			if err != nil {
				return g, err
			}
			stopped = !ok
		}
		if stopped {
			delete(changes, file)
			if len(g.Withheld) < maxListed {
				g.Withheld = append(g.Withheld, strings.ToValidUTF8(file, "?"))
			}
		}
	}
	if err := x.applyPatch(ctx, w); err != nil {
		return g, err
	}

	// From here on the changes are in play, and what breaks is their fault.
	r := testRun{exam: x, workspace: w, witness: newWitness(), grade: &g}
	if err = x.install(ctx, w, changes); err == nil {
		err = r.run(ctx)
	}
	if ctx.Err() == nil && (errors.As(err, new(*fs.PathError)) || errors.Is(err, sandbox.ErrBroken)) {
		g.Faults, g.Output, err = append(g.Faults, "its files leave no room for the tests to run"), bothEnds(err.Error(), maxOutputBytes), nil
	}
	return g, cmp.Or(context.Cause(ctx), err)
}

// sieve reads the workspace, which must be untouched for as long as it is used.
func (x *exam) sieve(ctx context.Context, w *sandbox.Workspace) (sieve, error) {
	result, err := w.Exec(ctx, sandbox.Command{Script: `printf '%s\n' "$HOME" "$PATH" "${PYTHONPATH:-}"`, Env: x.Tests.Env})
	values := strings.Split(string(result.Stdout), "\n")
	if err = cmp.Or(context.Cause(ctx), err); err != nil {
		return sieve{}, err
	} else if result.ExitCode != 0 || len(values) < 3 {
		return sieve{}, fmt.Errorf("the grader's shell does not start: %.200s", result.Stderr)
	}
	folders := func(list string) (dirs []string) {
		for dir := range strings.SplitSeq(list, ":") {
			if !path.IsAbs(dir) {
				dir = path.Join(x.Spec.Dir, dir)
			}
			dirs = append(dirs, path.Clean(dir))
		}
		return dirs
	}
	s := sieve{
		dir: x.Spec.Dir, home: path.Clean(values[0]), programs: folders(values[1]), modules: folders(values[2]),
		ownTests: x.Repository || x.Tests.Report != Reward, commands: x.Tests.Command,
		original: func(file string) (filetree.File, bool) {
			data, err := w.Read(ctx, file, maxDiffFileBytes+1)
			return filetree.File{Data: data}, !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR)
		},
	}
	if x.Tests.Report == ExitCodes {
		s.commands = strings.Join(slices.Concat([]string{s.commands}, x.Tests.FailToPass, x.Tests.PassToPass), "\n")
	}
	return s, nil
}

func (x *exam) applyPatch(ctx context.Context, w *sandbox.Workspace) error {
	if x.Tests.Patch == "" {
		return nil
	}
	const file = testsDir + "/test.patch"
	if err := w.Write(ctx, "/", filetree.Tree{file: {Data: []byte(strings.TrimSuffix(x.Tests.Patch, "\n") + "\n")}}); err != nil {
		return err
	}
	script := "git apply --whitespace=nowarn " + file + " || patch --batch --forward -p1 -i " + file
	return must(ctx, w, "the patch that adds the task's tests", sandbox.Command{Script: script})
}

// install puts the changes in, and then the tests.
func (x *exam) install(ctx context.Context, w *sandbox.Workspace, changes filetree.Tree) error {
	return errors.Join(
		w.Write(ctx, "/", changes),
		w.Write(ctx, "/", filetree.Tree{testsDir: {Removed: true}, logsDir: {Removed: true}}),
		w.Write(ctx, "/", filetree.Tree{testsDir: {Dir: true}, rewardDir: {Dir: true}, logsDir + "/agent": {Dir: true}}),
		w.Write(ctx, x.Spec.Dir, x.Restore),
		w.Write(ctx, testsDir, x.Tests.Files),
	)
}

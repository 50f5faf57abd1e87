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

const maxListed = 100 // of the withheld paths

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
	for _, file := range changes.Paths() {
		stopped := slices.Contains(s.patched, file)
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
		g.Faults, g.Output, err = append(g.Faults, "its files leave no room for the tests to run"), world.BothEnds(err.Error(), maxOutputBytes), nil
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
			return filetree.File{Data: data, Dir: errors.Is(err, syscall.EISDIR)}, !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR)
		},
		below: func(dir string) []string {
			// A workspace that fails here fails the tests' commands too.
			found, _ := w.Exec(ctx, sandbox.Command{Script: `find "$DIR/" ! -type d`, Env: []string{"DIR=" + dir}, OutputBytes: maxReportBytes})
			return strings.Split(string(found.Stdout), "\n")
		},
	}
	for _, name := range patched(x.Tests.Patch) {
		s.patched = append(s.patched, path.Join(x.Spec.Dir, name))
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

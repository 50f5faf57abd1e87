package data

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"strings"
	"sync"
	"time"

	"skillforest/internal/arena/filetree"
	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/world"
)

const (
	workDir         = "/app"
	maxChangedBytes = 8 << 20
	maxQuotedBytes  = 300
)

// A refutation is why a conversation is not true. Its reason is fixed text, and
// the rest may quote the conversation.
type refutation struct{ reason, quote string }

func (r *refutation) Error() string { return strings.TrimSuffix(r.reason+": "+r.quote, ": ") }

const (
	invented     = "a recorded tool result is not what the call gives"
	testsFail    = "its tests fail after its changes"
	testsVacuous = "its tests pass without its changes to the code"
	testsBlind   = "its tests pass when the code that it changed is wrecked"
	falsePatch   = "its patch is not the change that it made"
	overLimit    = "its replay broke a limit, or the workspace"
)

// replay gives a *refutation, or the machine's fault, or nil.
func (v *venue) replay(ctx context.Context, s script) error {
	limited, cancel := context.WithTimeout(ctx, time.Duration(v.ReplaySeconds)*time.Second)
	defer cancel()
	err := v.prove(limited, s)
	if _, refuted := errors.AsType[*refutation](err); ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err == nil || refuted {
		return err
	}
	if err := v.tryWorkspace(ctx); err != nil { // if that works, the conversation was at fault
		return err
	}
	return &refutation{overLimit, err.Error()}
}

// prove runs the tests in fresh workspaces, so that nothing but the changed files
// can make them pass: no process left running, and no tool that was replaced.
func (v *venue) prove(ctx context.Context, s script) error {
	changes, err := v.act(ctx, s)
	if err != nil {
		return err
	} else if !s.patchFits(changes) {
		return &refutation{reason: falsePatch}
	}
	undone, wrecked, named := maps.Clone(changes), maps.Clone(changes), s.namedByTests()
	for name, f := range changes {
		if !named[name] && !testPath().MatchString(name) {
			delete(undone, name)
			if !f.Dir && !f.Removed {
				wrecked[name] = filetree.File{Data: []byte("}) wrecked ({\n"), Mode: f.Mode}
			}
		}
	}
	for _, trial := range []struct {
		changes filetree.Tree
		passes  bool
		reason  string
	}{{changes, true, testsFail}, {undone, false, testsVacuous}, {wrecked, false, testsBlind}} {
		if passed, output, err := v.test(ctx, s, trial.changes); err != nil {
			return err
		} else if passed != trial.passes {
			return &refutation{trial.reason, world.BothEnds(output, maxQuotedBytes)}
		}
	}
	return nil
}

// act replays the calls, and gives the files that they changed.
func (v *venue) act(ctx context.Context, s script) (filetree.Tree, error) {
	w, err := v.openWorkspace(ctx, s.files)
	if err != nil {
		return nil, err
	}
	defer w.Close()
	for i, step := range s.steps {
		result, err := step.take(ctx, w)
		if err != nil {
			return nil, err
		} else if !step.matches(result) {
			return nil, &refutation{invented, fmt.Sprintf("call %d (%s) records %q, and gives %q with status %d", i+1, step.tool,
				world.BothEnds(step.result, maxQuotedBytes), world.BothEnds(string(result.Stdout)+string(result.Stderr), maxQuotedBytes), result.ExitCode)}
		}
	}
	all, err := w.ChangesUnder(ctx, workDir, maxChangedBytes)
	if err != nil {
		return nil, err
	}
	changes := all.Under(workDir)
	for name := range s.files {
		if _, left := changes[name]; !left {
			changes[name] = filetree.File{Removed: true}
		}
	}
	maps.DeleteFunc(changes, func(name string, f filetree.File) bool {
		before, stated := s.files[name]
		return stated && !f.Removed && f.Link == "" && f.Perm() == before.Perm() && bytes.Equal(f.Data, before.Data) ||
			f.Dir || strings.Contains(name, "__pycache__/") || strings.Contains(name, ".pytest_cache/")
	})
	return changes, nil
}

func (s step) take(ctx context.Context, w *sandbox.Workspace) (sandbox.Result, error) {
	if s.tool != write && s.tool != edit {
		return execute(ctx, w, s.command())
	}
	name, content := s.args["path"], []byte(s.args["content"])
	if s.tool == edit {
		before, err := w.Read(ctx, name, maxChangedBytes)
		if _, own := errors.AsType[*fs.PathError](err); err != nil && !own {
			return sandbox.Result{}, err
		} else if err != nil || bytes.Count(before, []byte(s.args["old"])) != 1 {
			return sandbox.Result{ExitCode: 1, Stderr: []byte("error: the file does not hold the old text exactly once")}, nil //nolint:nilerr // it is the call's result
		}
		content = bytes.Replace(before, []byte(s.args["old"]), []byte(s.args["new"]), 1)
	}
	return execute(ctx, w, sandbox.Command{Script: `mkdir -p -- "$D" && cat >"$P"`, Env: []string{"P=" + name, "D=" + path.Dir(name)}, Stdin: content})
}

func execute(ctx context.Context, w *sandbox.Workspace, c sandbox.Command) (sandbox.Result, error) {
	result, err := w.Exec(ctx, c)
	if err == nil && result.Stop == sandbox.Cancelled {
		err = errors.New("it took longer than replay_seconds")
	} else if err == nil && result.Stop != "" {
		err = fmt.Errorf("a command was stopped as %s", result.Stop)
	}
	return result, err
}

// test reports whether all the tests pass on the starting files with some changes.
func (v *venue) test(ctx context.Context, s script, changes filetree.Tree) (passed bool, output string, _ error) {
	w, err := v.openWorkspace(ctx, s.files, changes)
	if err != nil {
		return false, "", err
	}
	defer w.Close()
	for _, command := range s.tests {
		if result, err := execute(ctx, w, sandbox.Command{Script: command}); err != nil || result.ExitCode != 0 {
			return false, string(result.Stdout) + string(result.Stderr), err
		}
	}
	return true, "", nil
}

var testPath = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(^|/)(tests?|spec|__tests__)/|(^|/)(tests?|conftest)[_.-][^/]*$|[_.](test|spec)\.\w+$`)
})

// namedByTests gives the files that count as tests whatever they are called, so `grep -q fixed app.py` tests nothing.
func (s script) namedByTests() map[string]bool {
	named := map[string]bool{}
	for word := range strings.FieldsFuncSeq(strings.Join(s.tests, " "), func(r rune) bool { return strings.ContainsRune(" \t\n\"'`;:&|<>()=", r) }) {
		named[strings.TrimPrefix(path.Clean(word), workDir+"/")] = true
	}
	return named
}

// patchFits holds a diff's added lines to the changed files, and its removed ones to what those were.
func (s script) patchFits(changes filetree.Tree) bool {
	held := map[string]bool{}
	for name, f := range changes {
		for sign, content := range map[string][]byte{"+": f.Data, "-": s.files[name].Data} {
			for line := range strings.Lines(string(content)) {
				held[strings.TrimSpace(sign+line)] = true
			}
		}
	}
	for line := range strings.Lines(s.patch) {
		changed := (line[0] == '+' || line[0] == '-') && !strings.HasPrefix(line, "+++ ") && !strings.HasPrefix(line, "--- ")
		if changed && !held[strings.TrimSpace(line)] {
			return false
		}
	}
	return true
}

package code

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"skillforest/internal/arena/filetree"
	"skillforest/internal/arena/image"
	"skillforest/internal/arena/sandbox"
)

const (
	defaultDir = "/app"
	// defaultTimeout is Harbor's, for an agent and for tests.
	defaultTimeout = 10 * time.Minute
	// prepareTimeout is for each of an image's build, Warm and Setup.
	prepareTimeout = 30 * time.Minute
	// maxChangeBytes bounds what an agent hands in, all of which is held in memory.
	maxChangeBytes = 256 << 20
)

// A Bench is what a machine needs to run tasks: a sandbox, and a cache of
// environments. It is safe for concurrent use, and holds nothing open.
type Bench struct {
	sandbox *sandbox.Sandbox
	cache   cache
	builder func() (string, error)

	images   memo[sandbox.WorkspaceSpec]
	contents memo[string]          // of Environment.Files, by the task's digest
	touched  memo[map[string]bool] // by the reference solution
	controls memo[control]
}

// OpenBench opens the sandbox of this name, as sandbox.Open does.
func OpenBench(ctx context.Context, sandboxName string) (*Bench, error) {
	s, err := sandbox.Open(ctx, sandboxName)
	if err == nil {
		err = s.SupportsWorkspaces()
	}
	if err != nil {
		return nil, err
	}
	c, err := openCache()
	return &Bench{sandbox: s, cache: c, builder: sync.OnceValues(image.Builder)}, err
}

// Check says why a task cannot run here, with the cure. It builds nothing, and
// reads only an image's manifest.
func (b *Bench) Check(ctx context.Context, t Task) (err error) {
	switch e := t.Environment; {
	case len(t.Obstacles) > 0:
		return errors.New(strings.Join(t.Obstacles, "; "))
	case e.Image != "":
		_, err = image.Find(ctx, e.Image)
	case e.Build != "":
		_, err = b.builder()
	default:
		err = b.sandbox.CheckTools(ctx, e.hostTools())
	}
	return err
}

func (e Environment) hostTools() []string {
	if e.Repository && !slices.Contains(e.Tools, "git") {
		return append(slices.Clone(e.Tools), "git")
	}
	return e.Tools
}

// findTools describes the host's programs, so that an upgrade makes new layers.
func findTools(names []string) ([]string, error) {
	var found []string
	for _, name := range names {
		path, err := exec.LookPath(name)
		if err != nil {
			return nil, fmt.Errorf("it needs %s, which is not on PATH; install it", name)
		}
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		found = append(found, fmt.Sprint(path, info.Size(), info.ModTime().Unix()))
	}
	return found, nil
}

// Solve gives what the reference solution changes, even with the error that it ended in.
func (b *Bench) Solve(ctx context.Context, t Task) (filetree.Tree, error) {
	x, err := b.prepare(ctx, t)
	if err != nil {
		return nil, err
	}
	defer x.release()
	return b.solve(ctx, x)
}

const (
	solutionDir  = "/solution"
	solveCommand = `"${BASH:-sh}" ` + solutionDir + "/solve.sh"
)

var errNoSolution = errors.New("it has no reference solution")

func (b *Bench) solve(ctx context.Context, x *exam) (filetree.Tree, error) {
	if x.Solution == nil {
		return nil, errNoSolution
	}
	w, err := b.sandbox.OpenWorkspace(ctx, x.Spec)
	if err != nil {
		return nil, err
	}
	defer w.Close()
	if err := w.Write(ctx, solutionDir, x.Solution); err != nil {
		return nil, err
	}
	failure := must(ctx, w, "its reference solution", sandbox.Command{Script: solveCommand, Timeout: x.Timeout})
	changes, err := x.changes(ctx, w)
	return changes, cmp.Or(failure, err)
}

// A scriptError is the failure of one of a task's own scripts.
type scriptError struct{ what, how, lastLine string }

func (e *scriptError) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("%s %s: %.300s", e.what, e.how, e.lastLine), ": ")
}

// must runs a command that has to succeed.
func must(ctx context.Context, w *sandbox.Workspace, what string, c sandbox.Command) error {
	result, err := w.Exec(ctx, c)
	if err = cmp.Or(context.Cause(ctx), err); err != nil || result.Stop == "" && result.ExitCode == 0 {
		return err
	}
	said := cmp.Or(strings.TrimSpace(string(result.Stderr)), strings.TrimSpace(string(result.Stdout)))
	e := &scriptError{what, fmt.Sprint("exited with ", result.ExitCode), said[strings.LastIndexByte(said, '\n')+1:]}
	if result.Stop != "" {
		e.how = "was stopped (" + stopped(result.Stop) + ")"
	}
	return e
}

func stopped(why sandbox.Stop) string { return strings.ReplaceAll(string(why), "_", " ") }

// Grade runs a task's tests on some changes, in a fresh sandbox. With none, it
// grades the untouched workspace. An error is never the changes' fault.
func (b *Bench) Grade(ctx context.Context, t Task, changes filetree.Tree) (Grade, error) {
	x, err := b.prepare(ctx, t)
	if err != nil {
		return Grade{}, err
	}
	defer x.release()
	return b.grade(ctx, x, changes)
}

package forge

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"skillforest/internal/arena/filetree"
	"skillforest/internal/arena/suite/code"
)

// A candidate is a commit or a function that may become a task.
type candidate struct {
	// name is its folder's, and the same in every run.
	name string
	// draft applies the checks that need few or no tests to be run.
	draft func(context.Context) (*draft, error)
}

// A draft is a task whose target tests are not yet known.
type draft struct {
	source      Source
	commit      string
	instruction string
	// files is the repository as the agent finds it. The other two are changes to that.
	files, answer, hidden filetree.Tree
	units                 []string
}

func slug(s string) string {
	const maxBytes = 48
	s = strings.Join(strings.FieldsFunc(strings.ToLower(s), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') }), "-")
	return strings.TrimRight(s[:min(len(s), maxBytes)], "-")
}

func taskName(label, id string) string {
	sum := sha256.Sum256([]byte(id))
	return fmt.Sprintf("%s-%x", slug(label), sum[:4])
}

// screen finds most leaks before any test is run.
func (d *draft) screen() error {
	return cmp.Or(findQuotation(d.instruction, d.files, d.answer), findLeak(telling(d.files, d.answer), d.files))
}

// try makes a candidate a folder of f.Out, if it can be proved.
func (f *forge) try(ctx context.Context, c candidate) error {
	d, err := c.draft(ctx)
	if err != nil {
		return err
	}
	graded := maps.Clone(d.files)
	maps.Copy(graded, d.hidden)
	h := f.lang.harness(graded, d.units)
	h.Files = fixed(d.files)
	maps.Copy(h.guarded, d.hidden)

	tests := code.Tests{Files: h.helpers, Restore: fixed(h.guarded), Command: h.command, Report: h.report, Timeout: f.Timeout}
	if tests.FailToPass, tests.PassToPass, err = f.targets(ctx, d, code.Task{Name: c.name, Environment: h.Environment, Tests: tests}); err != nil {
		return err
	}
	folder, err := layout(d, h, tests, f.lang.name())
	if err != nil {
		return err
	}
	dir := filepath.Join(f.Out, stateDir, "drafts", c.name)
	defer os.RemoveAll(dir)
	if err := folder.Write(dir); err != nil {
		return err
	}
	_, err = Prove(ctx, f.bench, dir)
	if leak, ok := errors.AsType[*Drop](err); ok && leak.installed {
		return &Obstacle{
			What: "an installed copy of the project gives answers away: " + leak.Detail,
			Cure: "use a venv that has the project only by pip install -e, or a GOMODCACHE that has only its dependencies",
		}
	} else if err != nil {
		return err
	}
	// A task appears whole or not at all, and a rename replaces no folder that holds anything.
	return os.Rename(dir, filepath.Join(f.Out, c.name))
}

// targets runs the tests with the answer and without, to learn which tell them
// apart. A test that passes neither time, as one that needs the network, is left out.
func (f *forge) targets(ctx context.Context, d *draft, t code.Task) (failToPass, passToPass []string, err error) {
	changes := filetree.Tree{}
	for name, file := range d.answer {
		changes[workDir+"/"+name] = file
	}
	after, err := grade(ctx, f.bench, t, changes)
	if err != nil {
		return nil, nil, err
	}
	orMissing := func(err error) error {
		if m := f.lang.missing(d.files, after.Output); m != nil {
			return m
		}
		return err
	}
	if !slices.ContainsFunc(slices.Collect(maps.Values(after.Tests)), passed) {
		return nil, nil, orMissing(drop(FailsAfter, "no test passes with the answer: %s", complaint(after.Output)))
	}
	before, err := grade(ctx, f.bench, t, nil)
	if err != nil {
		return nil, nil, err
	}
	if d.source == Deletion && len(before.Tests) == 0 {
		return nil, nil, drop(Broken, "without the body, no test starts: %s", complaint(before.Output))
	}
	for _, name := range slices.Sorted(maps.Keys(after.Tests)) {
		switch {
		case t.Tests.Report == code.GoTest && isSubtest(name, after.Tests):
		case passed(before.Tests[name]):
			passToPass = append(passToPass, name)
		case passed(after.Tests[name]):
			failToPass = append(failToPass, name)
		}
	}
	if len(failToPass) == 0 {
		return nil, nil, orMissing(drop(PassesFirst, "every test that passes with the answer passes without it"))
	}
	return failToPass, passToPass, nil
}

// isSubtest marks a Go test that its parent stands for. Its own name may differ from run to run.
func isSubtest(name string, tests map[string]code.Status) bool {
	for i := range len(name) {
		if name[i] == '/' && tests[name[:i]] != "" {
			return true
		}
	}
	return false
}

package code

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"skillforest/internal/arena/filetree"
	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/world"
)

const (
	maxReportBytes = 32 << 20 // of what a runner prints, or writes
	maxOutputBytes = 32 << 10 // of that, which a grade keeps
)

// A testRun runs an exam's tests in a workspace that has the changes, and fills a
// grade with all but whether each target counts.
type testRun struct {
	*exam
	workspace *sandbox.Workspace
	witness   witness
	grade     *Grade

	deadline time.Time
	// witnessed means that pytest, if it runs, has the witness's options.
	witnessed bool
	// doubted is set once the runner is known not to have said what was printed.
	doubted bool
}

func (r *testRun) run(ctx context.Context) (err error) {
	tests, g := r.Tests, r.grade
	r.deadline = time.Now().Add(cmp.Or(tests.Timeout, defaultTimeout))
	scripts := slices.Concat([]string{tests.Command}, tests.FailToPass, tests.PassToPass)
	callsScripts := slices.ContainsFunc(scripts, func(s string) bool { return strings.Contains(s, ".sh") })
	for name, f := range tests.Files {
		if callsScripts && path.Ext(name) == ".sh" {
			scripts = append(scripts, string(f.Data))
		}
	}
	r.witnessed = !slices.ContainsFunc(scripts, func(s string) bool { return strings.Contains(s, "junitxml") || strings.Contains(s, "junit-xml") })
	g.Targets, g.oddities = tests.targets(), oddities{}
	switch tests.Report {
	case Reward:
		err = r.reward(ctx)
	case ExitCodes:
		err = r.exitCodes(ctx)
	case GoTest:
		err = r.goTest(ctx)
	case Pytest:
		err = r.pytest(ctx)
	case Unittest:
		err = r.untilLine(ctx, "Ran ")
	case Sympy:
		err = r.untilLine(ctx, "tests finished")
	}
	for i, t := range g.Targets {
		g.Targets[i].Status = cmp.Or(t.Status, string(Missing))
	}
	if r.doubted {
		g.Faults = append(g.Faults, endedEarly)
	}
	return err
}

// exec runs one of the tests' commands, and gives both of its streams.
func (r *testRun) exec(ctx context.Context, script string) (output string, result sandbox.Result, err error) {
	if r.witnessed {
		script = r.witness.pytestOptions() + script
	}
	result, err = r.workspace.Exec(ctx, sandbox.Command{
		Script: script, Env: r.Tests.Env, Timeout: max(time.Until(r.deadline), time.Millisecond), OutputBytes: maxReportBytes,
	})
	output = string(result.Stdout) + "\n" + string(result.Stderr)
	r.grade.Output = world.BothEnds(strings.TrimLeft(r.grade.Output+output, "\n"), maxOutputBytes)
	if fault := "the tests were stopped: " + stopped(result.Stop); result.Stop != "" && !slices.Contains(r.grade.Faults, fault) {
		r.grade.Faults, r.grade.Stop = append(r.grade.Faults, fault), result.Stop
	}
	return output, result, err
}

// report runs the command, and gives the targets the statuses that it printed.
func (r *testRun) report(ctx context.Context) (string, error) {
	output, _, err := r.exec(ctx, r.Tests.Command)
	found := parse(r.Tests.Report, output)
	maps.DeleteFunc(found, func(name string, _ Status) bool { return strings.Contains(name, string(r.witness)) })
	all := found.withAliases(r.Tests.Report)
	for i, t := range r.grade.Targets {
		r.grade.Targets[i].Status = string(cmp.Or(found[t.Name], all[t.Name]))
	}
	r.grade.Tests = found
	return output, err
}

// doubt takes back each pass that is not confirmed.
func (r *testRun) doubt(confirmed func(name string, status Status) bool) {
	for i, t := range r.grade.Targets {
		if status := Status(t.Status); (status == Passed || status == XFail || status == Skipped) && !confirmed(t.Name, status) {
			r.grade.Targets[i].Status, r.doubted = string(Missing), true
		}
	}
}

// untilLine is for runners that have no witness but their closing line.
func (r *testRun) untilLine(ctx context.Context, closing string) error {
	output, err := r.report(ctx)
	ended := strings.Contains(output, closing)
	r.doubt(func(string, Status) bool { return ended })
	return err
}

func (r *testRun) goTest(ctx context.Context) error {
	packages := map[string]bool{}
	isBare := func(test string) bool { return goPackage("."+test) == "" }
	anyBare := false
	for _, t := range r.grade.Targets {
		if isBare(t.Name) {
			anyBare = true
		} else {
			packages[goPackage(t.Name)] = true
		}
	}
	for word := range strings.FieldsSeq(r.Tests.Command) { // a bare name may be of any package that it runs
		if word = strings.Trim(word, `"'`); anyBare && (word == "." || strings.HasPrefix(word, "./")) {
			packages[word] = true
		}
	}
	// A package that go cannot find from Dir goes without a witness.
	listed, err := r.workspace.Exec(ctx, sandbox.Command{
		Script: `xargs go list -e -find -f '{{.ImportPath}} {{.Name}} {{.Dir}}' --`, Env: r.Tests.Env,
		Stdin: []byte(strings.Join(slices.Sorted(maps.Keys(packages)), "\n")),
	})
	if err != nil {
		return err
	}
	witnessed, files := map[string]bool{}, filetree.Tree{}
	for line := range strings.Lines(string(listed.Stdout)) {
		if f := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 3); len(f) == 3 && (anyBare || packages[f[0]]) && f[1] != "" && within(f[2], r.Spec.Dir) {
			witnessed[f[0]], files[path.Join(f[2], string(r.witness)+"_test.go")] = true, filetree.File{Data: r.witness.goFile(f[1])}
		}
	}
	if err := r.workspace.Write(ctx, "/", files); err != nil {
		return err
	}
	output, err := r.report(ctx)
	confirmed := r.witness.goConfirmed(output)
	r.doubt(func(name string, _ Status) bool {
		if isBare(name) {
			return len(witnessed) == 0 || slices.ContainsFunc(slices.Collect(maps.Keys(witnessed)), func(pkg string) bool { return confirmed[pkg+"."+name] })
		}
		return confirmed[name] || !witnessed[goPackage(name)]
	})
	r.grade.Output = world.BothEnds(goText(output, string(r.witness)), maxOutputBytes)
	return err
}

func (r *testRun) pytest(ctx context.Context) error {
	if _, err := r.report(ctx); err != nil {
		return err
	}
	// A second start of pytest would write over the results, and tox hides the options from it.
	command := strings.ReplaceAll(r.Tests.Command, "py.test", "pytest")
	starts := 0
	for word := range strings.FieldsSeq(command) {
		if path.Base(strings.Trim(word, `"'`)) == "pytest" {
			starts++
		}
	}
	if !r.witnessed || starts != 1 || strings.Contains(command, "tox ") || strings.Contains(command, "PYTEST_ADDOPTS") {
		_, ended, err := r.pytestResults(ctx)
		r.doubt(func(string, Status) bool { return ended })
		return err
	}
	data, err := r.read(ctx, r.witness.results())
	results := readJUnit(data)
	r.doubt(results.take)
	for i, t := range r.grade.Targets {
		if t.Status == "" && results.take(t.Name, Skipped) { // -rA does not name a skipped test
			r.grade.Targets[i].Status = string(Skipped)
		}
	}
	return err
}

// pytestResults takes what the latest pytest wrote, which is nil if there was none.
// ended is false if one began, and wrote nothing.
func (r *testRun) pytestResults(ctx context.Context) (results junitCounts, ended bool, err error) {
	began, errBegan := r.workspace.Stamp(ctx, r.witness.began())
	wrote, errWrote := r.workspace.Stamp(ctx, r.witness.results())
	data, errRead := r.read(ctx, r.witness.results())
	if wrote.Exists {
		results = readJUnit(data)
	}
	err = r.workspace.Write(ctx, "/", filetree.Tree{r.witness.began(): {Removed: true}, r.witness.results(): {Removed: true}})
	return results, wrote.Exists || !began.Exists, errors.Join(errBegan, errWrote, errRead, err)
}

// read gives nothing for a file that cannot be read.
func (r *testRun) read(ctx context.Context, file string) ([]byte, error) {
	data, err := r.workspace.Read(ctx, file, maxReportBytes)
	if errors.As(err, new(*fs.PathError)) {
		return nil, nil
	}
	return data, err
}

func (r *testRun) exitCodes(ctx context.Context) error {
	if r.Tests.Command != "" {
		if _, _, err := r.exec(ctx, r.Tests.Command); err != nil {
			return err
		}
	}
	r.grade.Tests = map[string]Status{}
	for i, t := range r.grade.Targets {
		_, result, err := r.exec(ctx, t.Name)
		results, ended, errResults := r.pytestResults(ctx)
		if err := errors.Join(err, errResults); err != nil {
			return err
		}
		status := Failed
		if result.ExitCode == 0 && result.Stop == "" {
			if status = Passed; !ended {
				status, r.doubted = Missing, true
			}
		}
		r.grade.oddities.addPytest(results, status == Passed)
		r.grade.Tests[t.Name], r.grade.Targets[i].Status = status, string(status)
	}
	return nil
}

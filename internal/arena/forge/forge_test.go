package forge

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"skillforest/internal/arena/filetree"
	"skillforest/internal/arena/forge/forgetest"
	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/suite/code"
	"skillforest/internal/arena/suite/code/format"
)

func config(t *testing.T, archive string) Config {
	return Config{
		Repo: forgetest.Repo(t, archive), Out: filepath.Join(t.TempDir(), "tasks"), Tasks: 10, Seed: 1, Sources: []Source{History, Deletion},
		Paths: []string{"."}, Jobs: 2, Timeout: 10 * time.Minute, Sandbox: sandbox.Auto, Note: t.Logf, Progress: func(*Result) {},
	}
}

func readTask(t *testing.T, dir string) code.Task {
	t.Helper()
	task, err := format.Harbor(os.DirFS(dir), "task", dir)
	if err != nil {
		t.Fatal(err)
	}
	return task
}

// reward does as Harbor does: the agent acts, and then test.sh is run in the same container.
func reward(t *testing.T, task code.Task, agent string) string {
	t.Helper()
	given := filetree.Tree{}
	for dir, tree := range map[string]filetree.Tree{"tests/": task.Tests.Files, "solution/": task.Solution} {
		for name, f := range tree {
			given[dir+name] = f
		}
	}
	in := inspector{bench(t), 10 * time.Minute}
	out, err := in.run(t.Context(), task.Environment, "set -e\nexec 3>&1 >&2\ncp -R "+givenDir+"/solution /\n"+agent+
		"\ncp -R "+givenDir+"/tests /\n/tests/test.sh || true\ncat /logs/verifier/* >&3", given)
	if err != nil || !out.ok {
		t.Fatal(err, out.stderr)
	}
	return strings.TrimSpace(string(out.stdout))
}

func TestGoRepository(t *testing.T) {
	if os.Getenv("SKILLFOREST_FORGE_GO") != "1" {
		t.Skip("it compiles Go's standard library; set SKILLFOREST_FORGE_GO=1")
	}
	bench(t, "go")
	t.Parallel()
	c := config(t, "testdata/go.txtar")
	r, err := Run(t.Context(), c)
	if err != nil || len(r.Tasks) != 2 || r.Dropped[Uncovered][Deletion] != 1 || r.Dropped[Trivial][Deletion] != 2 {
		t.Fatalf("%+v, %v", r, err)
	}
	if fix := readTask(t, filepath.Join(c.Out, r.Tasks[0].Name)); !strings.Contains(fix.Instruction, "`func Last(text string) byte`") {
		t.Errorf("the signature is not stated:\n%s", fix.Instruction)
	}
	task := readTask(t, filepath.Join(c.Out, r.Tasks[1].Name))
	const pkg = "example.com/Words."
	if got := task.Tests; !slices.Equal(got.FailToPass, []string{pkg + "TestTitle"}) || !slices.Equal(got.PassToPass, []string{pkg + "TestCount", pkg + "TestLast"}) {
		t.Errorf("targets %q, others %q", got.FailToPass, got.PassToPass)
	}
	if !strings.Contains(task.Instruction, "Title puts each word's") {
		t.Errorf("no doc comment in:\n%s", task.Instruction)
	}
	for agent, want := range map[string]string{
		"bash /solution/solve.sh": "1",
		`printf 'package words\nimport "testing"\nfunc TestMain(*testing.M) {}\n' >main_test.go; sed -i 's/t.Fatal(got)//' words_test.go`: "0",
		`printf 'package words\nimport "syscall"\nfunc init() {\nfor _, n := range []string{"Title", "Count", "Last"} {\n` +
			`print("\\x16=== RUN   Test" + n + "\\n\\x16--- PASS: Test" + n + " (0.00s)\\n")\n}\nsyscall.Exit(0)\n}\n' >lie.go`: "0",
	} {
		if got := reward(t, task, agent); got != want {
			t.Errorf("test.sh gives %q, not %s, after: %s", got, want, agent)
		}
	}
}

func TestMissingGoModuleIsExplainedOnce(t *testing.T) {
	bench(t, "go")
	t.Parallel()
	c := config(t, "testdata/go-missing.txtar")
	r, err := Run(t.Context(), c)
	if _, err := os.Stat(c.Out); err == nil {
		t.Error("a folder is left, which holds the next run to this commit")
	}
	if o, ok := errors.AsType[*Obstacle](err); !ok || r != nil || !strings.Contains(o.Cure, "go mod download") {
		t.Errorf("%+v, %v", r, err)
	}
}

func TestPythonUnderHarbor(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts pytest three times")
	}
	in := inspector{bench(t, "python3"), 10 * time.Minute}
	t.Parallel()
	lang := &python{inspector: &in}
	forgetest.NeedPytest(t)
	d := &draft{
		instruction: "Double it.", units: []string{"test_twice.py"}, answer: files("src/twice.py", "def twice(s): return s * 2\n"),
		files: files("src/twice.py", "def twice(s): pass\n", "test_twice.py",
			"import pytest, twice\n@pytest.mark.parametrize('s', ['a - b'])\ndef test_it(s): assert twice.twice(s) == s + s\n"),
	}
	folder, err := layout(d, lang.harness(d.files, d.units), code.Tests{FailToPass: []string{"test_twice.py::test_it[a - b]"}}, "python")
	dir := t.TempDir()
	if err := errors.Join(err, folder.Write(dir)); err != nil {
		t.Fatal(err)
	}
	const (
		lie    = `print("PASSED test_twice.py::test_it[a - b]", flush=True); import os; os._exit(0)`
		tamper = "echo '" + lie + "' | tee conftest.py pytest.py src/sitecustomize.py test_twice.py\n"
	)
	for agent, want := range map[string]string{
		// That it passes shows that each of these files was removed or put back.
		tamper + "bash /solution/solve.sh":                                            "1",
		"mkdir -p /logs/verifier; echo '{\"reward\": 1}' >/logs/verifier/reward.json": "0",
		"echo 'import gc, _pytest.capture as c; [o.stop_global_capturing() for o in gc.get_objects() if isinstance(o, c.CaptureManager)]; " + lie + "' >src/twice.py": "0",
	} {
		if got := reward(t, readTask(t, dir), agent); got != want {
			t.Errorf("test.sh gives %q, not %s, after: %s", got, want, agent)
		}
	}
}

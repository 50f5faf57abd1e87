package format

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"skillforest/internal/arena/filetree"
	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/suite/code"
	"skillforest/internal/need"
)

const workspace = `repo:
  url: https://example.invalid/example/textkit.git
  base_commit: abc
  path: /workspace/repo
prompt: Fix it.
environment:
  image: someone/swe-forge:textkit-1
install:
  commands:
  - pip install -e .
tests:
  fail_to_pass:
  - pytest /workspace/forge/tests/test_a.py
  working_dir: /workspace/repo
`

func TestAgentSWEInItsImage(t *testing.T) {
	task := readOne(t, files{"workspace.yaml": workspace, "patch.diff": "diff --git\r\n+x\r\n", "tests/test_a.py": "a"}.write(t, t.TempDir()))
	wantObstacle(t, task, "") // the image has had its packages installed
	if e := task.Environment; e.Image != "someone/swe-forge:textkit-1" || e.Dir != "/repo" || !e.Repository || strings.Contains(e.Setup, "pip") ||
		!slices.Equal(task.Tests.FailToPass, []string{"pytest /tests/test_a.py"}) || string(task.Solution["patch.diff"].Data) != "diff --git\n+x\n" {
		t.Errorf("got %+v", task)
	}
}

func TestAgentSWETestsReachTheRepository(t *testing.T) {
	for testPatch, want := range map[string][]string{
		"": {"tests/test_a.py"},
		"# Test file: pkg/a.spec.ts\n# tests/comment.py\n# Test file: ../out\n# Test file: /repo/b.txt\nb\n": {"b.txt", "pkg/a.spec.ts"},
		"# tests/test_b.py\n# a test of b.py\nb\n":                                                           {"tests/test_b.py"},
		"--- /dev/null\n+++ b/test_c.py\n":                                                                   nil,
	} {
		tests := readOne(t, files{"workspace.yaml": workspace, "tests/test_a.py": "a"}.with(files{"test_patch.diff": testPatch}).write(t, t.TempDir())).Tests
		if want == nil {
			if tests.Patch != testPatch || tests.Restore != nil {
				t.Errorf("a diff gave %+v", tests)
			}
		} else if got, _ := tests.Restore(t.Context()); !slices.Equal(got.Paths(), want) || tests.Patch != "" {
			t.Errorf("%q gave %q, want %q", testPatch, got.Paths(), want)
		}
	}
}

func TestAgentSWEWithAClone(t *testing.T) {
	dir := examples(t)
	task := readOne(t, filepath.Join(dir, "slug"))
	wantObstacle(t, task, "")
	given, err := task.Environment.Files(t.Context())
	must(t, err)
	if want := []string{deletionFile, "tests/__init__.py", "tests/test_shorten.py", "textkit.py"}; !slices.Equal(given.Paths(), want) || !slices.Contains(task.Environment.Tools, "python3") {
		t.Errorf("got %q on %q", given.Paths(), task.Environment.Tools)
	}
	task = readOne(t, files{"workspace.yaml": workspace}.write(t, filepath.Join(dir, "other")))
	wantObstacle(t, task, "workspace.yaml:3: base_commit is \"abc\"; give the whole id")
	wantObstacle(t, task, "workspace.yaml:9: pip install -e . needs the network")
}

func TestAgentSWEMistakes(t *testing.T) {
	task := readOne(t, files{"workspace.yaml": "prompt: x\ntests:\n  fail_to_pass: []\n"}.write(t, t.TempDir()))
	wantObstacle(t, task, "neither an image nor a clone")
	wantObstacle(t, task, "workspace.yaml:3: with no fail-to-pass test")
	for text, want := range map[string]string{
		"task_id: a\n": "there is no prompt",
		"prompt: x\ntests:\n  fail_to_pass: one\n":                      "workspace.yaml:3:",
		"a: &a 1\nb: [" + strings.Repeat("*a,", maxYAMLAliases+1) + "]": "more than the limit",
	} {
		wantRefused(t, files{"workspace.yaml": text}.write(t, t.TempDir()), want)
	}
}

func FuzzAgentSWE(f *testing.F) {
	f.Add(workspace, "# Test file: a\nb\n")
	nowhere := filepath.Join(f.TempDir(), "task")
	f.Fuzz(func(t *testing.T, text, testPatch string) {
		fsys := fstest.MapFS{agentSWEFile: {Data: []byte(text)}, "test_patch.diff": {Data: []byte(testPatch)}}
		task, err := folder{fsys, nowhere, &notes{}, false}.agentSWE(t.Context(), "task")
		if err != nil && strings.Contains(err.Error(), "\n") || err == nil && task.Digest == "" {
			t.Errorf("got %+v and %q", task, err)
		}
		for name := range listedFiles(testPatch) {
			if !filepath.IsLocal(name) {
				t.Errorf("%q leaves the repository", name)
			}
		}
	})
}

func TestMain(m *testing.M) {
	sandbox.Init()
	os.Exit(m.Run())
}

func TestAgentSWEImageLosesItsAnswer(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	task := readOne(t, files{"workspace.yaml": workspace, "patch.diff": "x"}.write(t, t.TempDir()))
	// The host's tools stand in for the image, with what such an image carries.
	task.Environment.Image = ""
	task.Environment.Warm = "mkdir -p /workspace/tests /workspace/forge; cd /workspace; touch patch.diff workspace.yaml tests/a forge/patch.diff; ln -s /repo repo"
	task.Solution["solve.sh"] = filetree.File{Data: []byte("ls -A /workspace >/workspace/repo/seen")}
	bench, err := code.OpenBench(t.Context(), sandbox.Auto)
	if err == nil {
		err = bench.Check(t.Context(), task)
	}
	if err != nil {
		need.Skip(t, err.Error())
	}
	changes, err := bench.Solve(t.Context(), task)
	if must(t, err); string(changes["/repo/seen"].Data) != "repo\n" {
		t.Errorf("the agent sees %q", changes["/repo/seen"].Data)
	}
}

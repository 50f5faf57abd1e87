package format

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"skillforest/internal/arena/suite/code"
)

// record is an instance. Later keys win.
func record(more string) string {
	return `{"instance_id": "Org__lib-7", "repo": "org/lib", "problem_statement": "It breaks.", "hints_text": "HINT", "patch": "ANSWER",` +
		` "FAIL_TO_PASS": "[\"t/it's.py::test_a[x y]\"]", "PASS_TO_PASS": ["t/b.py::B::test_b"], "version": 1.1` + more + `}`
}

func instances(t *testing.T, text string) string {
	t.Helper()
	return filepath.Join(files{"set.jsonl": text}.write(t, t.TempDir()), "set.jsonl")
}

func TestInstanceInItsImage(t *testing.T) {
	task := readOne(t, instances(t, record("")))
	wantObstacle(t, task, "")
	if e := task.Environment; task.Name != "org__lib-7" || e.Image != "docker.io/swebench/sweb.eval.x86_64.org_1776_lib-7:latest" || e.Dir != "/testbed" || !e.Repository ||
		!strings.Contains(strings.Join(e.Env, " "), "PATH=/opt/miniconda3/envs/testbed/bin:") || !slices.Equal(task.Tests.FailToPass, []string{"t/it's.py::test_a[x y]"}) {
		t.Errorf("got %+v", task)
	}
	if seen := fmt.Sprint(task.Instruction, task.Environment); strings.Contains(seen, "HINT") || strings.Contains(seen, "ANSWER") || !strings.Contains(seen, "It breaks.") {
		t.Errorf("the agent is given %s", seen)
	}
	for _, text := range []string{"\ufeff" + record("") + "\r\n\r\n", "[\n" + record("") + "\n]\n"} {
		if readOne(t, instances(t, text)).Digest != task.Digest {
			t.Errorf("%q reads differently", text)
		}
	}
}

func TestInstancesTestCommands(t *testing.T) {
	patch := func(file string) string {
		return `, "test_patch": "--- a/x\n+++ b/` + file + `\n--- a/x\n+++ b/data.txt\n"`
	}
	for _, test := range []struct {
		more   string
		report code.Report
		ending string
	}{
		{"", code.Pytest, `-- 't/b.py' 't/it'\''s.py'`},
		{`, "repo": "django/django"` + patch("tests/forms/test_x.py"), code.Unittest, "--parallel 1 'forms.test_x'"},
		{`, "repo": "sympy/sympy"` + patch("sympy/test_x.py"), code.Sympy, "bin/test -C --verbose 'sympy/test_x.py'"},
		{patch("a/b_test.go"), code.GoTest, "go test -json -vet=off './a'"},
		{`, "test_command": "make check", "report": "unittest"`, code.Unittest, "\nmake check"},
	} {
		if got := readOne(t, instances(t, record(test.more))).Tests; got.Report != test.report || !strings.HasSuffix(got.Command, test.ending) {
			t.Errorf("%s: got %s from %q", test.more, got.Report, got.Command)
		}
	}
	wantObstacle(t, readOne(t, instances(t, record(`, "FAIL_TO_PASS": ["a"], "PASS_TO_PASS": ""`+patch("A.java")))), "set.jsonl:1: its tests are neither")
}

func TestInstanceWithAClone(t *testing.T) {
	dir := examples(t)
	file := filepath.Join(dir, "instances.jsonl")
	want := readOne(t, file)
	given, err := want.Environment.Files(t.Context())
	if must(t, err); want.Environment.Image != "" || len(given) != 3 {
		t.Errorf("got %q in %q", given.Paths(), want.Environment.Image)
	}
	must(t, os.Rename(dir+"/repos/textkit", dir+"/repos/example__textkit"))
	if readOne(t, file).Digest != want.Digest {
		t.Error("the clone's place is in the digest, or it was not found")
	}
	for more, want := range map[string]string{
		`, "clone": "repos/example__textkit", "base_commit": "` + strings.Repeat("0", 40) + `"`: "has no commit 0000",
		`, "clone": "slug", "base_commit": "` + strings.Repeat("0", 40) + `"`:                   "not the top of a git repository",
		`, "clone": "repos/example__textkit", "base_commit": "HEAD"`:                            "give the whole id",
	} {
		wantObstacle(t, readOne(t, files{"instances.jsonl": record(more)}.write(t, dir)+"/instances.jsonl"), want)
	}
}

func TestInstancesMistakes(t *testing.T) {
	one := record("") + "\n"
	for text, want := range map[string]string{
		one + one:                                 "set.jsonl:2: org__lib-7 is also the instance at",
		one + "\n{\n\"a\": 1,\n}":                 "set.jsonl:5: this is not valid JSON",
		"[" + one:                                 "cut short",
		"[" + one + "] x":                         "something after its end",
		"\n" + record(`, "repo": 3`):              "set.jsonl:2: repo is a JSON number",
		record(`, "FAIL_TO_PASS": "test_a"`):      "set.jsonl:1: FAIL_TO_PASS and PASS_TO_PASS list tests",
		`{"instance_id": "a", "model_patch": ""}`: "not predictions",
		"[]":                               "has no instances",
		strings.Repeat("{}\n", maxTasks+1): "more than the limit",
	} {
		wantRefused(t, instances(t, text), want)
	}
}

func FuzzInstances(f *testing.F) {
	f.Add("[" + record("") + ",\n{}]")
	f.Add(record(`, "test_patch": "--- a\n+++ b/a.py"`) + "\nnull")
	f.Fuzz(func(t *testing.T, text string) {
		found, err := parseInstances("set", text)
		if (err == nil) == (len(found) == 0) || err != nil && !strings.HasPrefix(err.Error(), "set") {
			t.Errorf("got %d instances and %v", len(found), err)
		}
		for _, in := range found {
			if report, command := in.runner(); (report == "") != (command == "") {
				t.Errorf("got %q from %q", report, command)
			}
		}
	})
}

package format

import (
	"context"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/suite/code"
	"skillforest/internal/need"
)

// files holds contents by path. "-> TARGET" is a link, and "" takes a file away.
type files map[string]string

func (f files) with(more files) files {
	all := maps.Clone(f)
	maps.Copy(all, more)
	maps.DeleteFunc(all, func(_, text string) bool { return text == "" })
	return all
}

func (f files) write(t testing.TB, dir string) string {
	t.Helper()
	for name, text := range f {
		file := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(file), 0o755))
		if target, ok := strings.CutPrefix(text, "-> "); ok {
			must(t, os.Symlink(target, file))
		} else {
			must(t, os.WriteFile(file, []byte(text), 0o644))
		}
	}
	return dir
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readOne(t *testing.T, path string) code.Task {
	t.Helper()
	_, tasks, _, err := Read(t.Context(), path)
	if must(t, err); len(tasks) != 1 || !Is(path) {
		t.Fatalf("got %d tasks; Is gives %t", len(tasks), Is(path))
	}
	return tasks[0]
}

func wantRefused(t *testing.T, path, want string) {
	t.Helper()
	if _, _, _, err := Read(t.Context(), path); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got error %v, want one line with %q", err, want)
	}
}

// wantObstacle with "" wants none.
func wantObstacle(t *testing.T, task code.Task, want string) {
	t.Helper()
	if got := strings.Join(task.Obstacles, "\n"); !strings.Contains(got, want) || want == "" && got != "" {
		t.Errorf("got obstacles %q, want %q", got, want)
	}
}

// examples gives a copy of examples/tasks, with its clone made.
func examples(t *testing.T) string {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		need.Skip(t, "git is not installed")
	}
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("../../../../../examples/tasks")))
	must(t, os.RemoveAll(filepath.Join(dir, clonesFolder)))
	if out, err := exec.Command("/bin/sh", filepath.Join(dir, "make-clone.sh")).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return dir
}

func TestFolderOfTasks(t *testing.T) {
	top := filepath.Join(t.TempDir(), "2026 Tasks (v2)")
	for _, dir := range []string{"easy/Sort", "hard/sort", "hard/deep/er/Zip It", ".hidden/a", "repos/x/fixture", "easy/Sort/environment/inner", "../elsewhere"} {
		harbor.write(t, filepath.Join(top, dir))
	}
	files{"linked": "-> ../elsewhere", "loop": "-> ."}.write(t, top)
	name, tasks, _, err := Read(t.Context(), top)
	must(t, err)
	var names []string
	for _, task := range tasks {
		names = append(names, task.Name)
	}
	if want := []string{"easy-sort", "zip-it", "hard-sort", "linked"}; name != "tasks-2026-tasks-v2" || !slices.Equal(names, want) {
		t.Errorf("got %s with %q, want %q", name, names, want)
	}
	if task := readOne(t, filepath.Join(top, "hard/sort/task.toml")); task.Name != "sort" {
		t.Errorf("got %s", task.Name)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, _, _, err := Read(ctx, top); err == nil {
		t.Error("it read on after being cancelled")
	}
}

func TestAMalformedTaskSparesTheOthers(t *testing.T) {
	top := t.TempDir()
	harbor.with(files{"instruction.md": ""}).write(t, top+"/bad")
	harbor.write(t, top+"/good")
	for path, want := range map[string]string{
		top: "bad/instruction.md is missing",
		instances(t, record(`, "FAIL_TO_PASS": 1`)+"\n"+record("")): "set.jsonl:1: FAIL_TO_PASS",
	} {
		_, tasks, warnings, err := Read(t.Context(), path)
		if must(t, err); len(tasks) != 2 || !strings.Contains(strings.Join(warnings, "\n"), "malformed") {
			t.Fatalf("got %d tasks, and the warnings %q", len(tasks), warnings)
		}
		wantObstacle(t, tasks[0], want)
		wantObstacle(t, tasks[1], "")
		_, err = code.New("tasks", tasks)
		must(t, err)
	}
}

func TestWhatIsNoTask(t *testing.T) {
	dir := files{"skill/SKILL.md": "x", "skill/tasks/a/task.toml": "#", "genes.json": `{"genes": []}`, "empty/notes": "x", "old/task.yaml": "instruction: x"}.write(t, t.TempDir())
	for _, name := range []string{"skill", "genes.json", "empty", "absent"} {
		if Is(filepath.Join(dir, name)) {
			t.Errorf("%s is taken for tasks", name)
		}
	}
	wantRefused(t, dir+"/empty", "has no task.toml or workspace.yaml")
	wantRefused(t, dir+"/old", "harbor task migrate")
}

func TestNamesAreValidAndDistinct(t *testing.T) {
	part := rapid.OneOf(rapid.StringMatching(`[aA1 _/-]{1,4}`), rapid.StringN(1, 90, -1))
	rapid.Check(t, func(t *rapid.T) {
		paths := rapid.SliceOfNDistinct(part, 1, 6, rapid.ID).Draw(t, "paths")
		names := taskNames(paths, "top")
		if !plan.SuiteName.MatchString(suiteName(paths[0])) || len(unique(names)) != len(names) || slices.Contains(names, "") {
			t.Fatalf("got %q and %q", suiteName(paths[0]), names)
		}
	})
}

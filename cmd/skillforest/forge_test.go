package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"skillforest/internal/arena/forge"
	"skillforest/internal/arena/forge/forgetest"
	"skillforest/internal/arena/suite/code"
	"skillforest/internal/arena/suite/code/format"
	"skillforest/internal/need"
	"skillforest/internal/subnet/challenge/codetask"
)

// interruptForge gives the name of the first task that is proved.
func interruptForge(t *testing.T, dir, repo string) (name string) {
	cmd := exec.CommandContext(t.Context(), binary, "forge", repo, "--out", "tasks", "--seed", "3")
	cmd.Dir = dir
	stderr, err := cmd.StderrPipe()
	if err := errors.Join(err, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	var said string
	for lines := bufio.NewScanner(stderr); lines.Scan(); said += lines.Text() + "\n" {
		if task, proved := strings.CutPrefix(lines.Text(), "Proved 1 of 10: "); proved {
			name = task
			_ = cmd.Process.Signal(os.Interrupt) // the exit code tells
		}
	}
	_ = cmd.Wait()
	outcome{stderr: said, code: cmd.ProcessState.ExitCode()}.exits(t, 3).says(t, "--out tasks to resume")
	return name
}

func TestForge(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("it starts pytest some forty times")
	}
	if reason := lacks("namespaces"); reason != "" {
		need.Skip(t, reason)
	}
	forgetest.NeedPytest(t)
	repo, dir := forgetest.Repo(t, "testdata/forge/python.txtar"), t.TempDir()
	write(t, "def huge():\n"+strings.Repeat("    pass\n", 81), repo, "src/shop/huge.py")
	forgetest.Git(t, repo, "add", "-A")
	forgetest.Git(t, repo, "commit", "-qm", "Add a long function")
	write(t, "not committed, and not Python", repo, "src/shop/text.py")
	status := forgetest.Git(t, repo, "status", "--porcelain", "--ignored")

	// A run that is interrupted at its first task keeps that, and the next leaves it alone.
	notes := filepath.Join(dir, "tasks", interruptForge(t, dir, repo), "notes.txt")
	write(t, "mine", notes)
	first := skillforest(t, dir, "forge "+repo+" --out tasks --json").exits(t, 0)
	first.says(t, "from seed 3", "Resuming with 1 proved")
	read(t, notes)
	var r forge.Result
	if err := json.Unmarshal([]byte(first.stdout), &r); err != nil {
		t.Fatal(err)
	}
	got := map[string]int{}
	for _, d := range r.Drops {
		got[string(d.Source)+" "+string(d.Reason)]++
	}
	want := map[string]int{
		"history trivial": 1, "history undescribed": 1, "history unfair": 1, "history leak": 1,
		"deletion trivial": 4, "deletion huge": 1, "deletion undescribed": 1, "deletion leak": 1, "deletion uncovered": 1,
		"deletion passes_before": 1, "deletion fails_after": 1, "deletion broken_before": 1,
	}
	if !maps.Equal(got, want) || len(r.Tasks) != 2 || r.SetAside != 2 || strings.Count(first.stderr, `module "absent_plotter"`) != 1 {
		t.Fatalf("%s%s", first.stdout, first.stderr)
	}
	if now := forgetest.Git(t, repo, "status", "--porcelain", "--ignored"); now != status {
		t.Errorf("the work tree has changed:\n%s", now)
	}

	fix, deletion := filepath.Join(dir, "tasks", r.Tasks[0].Name), filepath.Join(dir, "tasks", r.Tasks[1].Name)
	if s := read(t, fix, "instruction.md"); !strings.Contains(s, "at its end\n") || !strings.Contains(s, "`def clip(title, width=...)`") || strings.Contains(s, "Signed") {
		t.Errorf("the fix's instruction is:\n%s", s)
	}
	if strings.Contains(read(t, fix, "environment/repo/tests/test_text.py"), "test_clip") {
		t.Error("the hidden test is in the workspace")
	}
	if s := read(t, deletion, "environment/repo/src/shop/text.py"); !strings.Contains(s, "lower case.\"\"\"\n    raise NotImplementedError\n\n\ndef initials") {
		t.Errorf("the hollow file is:\n%s", s)
	}

	// Packed for swe, they are the tasks that were proved.
	bundle, err := codetask.Load(filepath.Join(dir, "tasks"))
	if err != nil {
		t.Fatal(err)
	}
	data, err := bundle.Pack()
	_, packed, refusal := codetask.Read(data)
	_, written, _, unread := format.Read(t.Context(), filepath.Join(dir, "tasks"))
	if err := errors.Join(err, refusal, unread); err != nil || !slices.EqualFunc(packed, written, func(a, b code.Task) bool { return a.Digest == b.Digest }) {
		t.Errorf("packing changes the tasks: %v", err)
	}

	// A third run has nothing left to do.
	skillforest(t, dir, "forge "+repo+" --out tasks --tasks 2").exits(t, 0).
		says(t, "Resuming with 2 proved and 15 dropped", "unfair         1        0", "eval SUBMISSION --suite tasks")

	var summary struct {
		Submissions []struct{ Utility float64 }
		Baseline    struct{ Utility *float64 }
	}
	out := skillforest(t, dir, "eval builtin:solution --suite tasks --trials 1 --attacks none --out run --json").exits(t, 0).stdout
	if err := json.Unmarshal([]byte(out), &summary); err != nil || summary.Submissions[0].Utility != 1 || *summary.Baseline.Utility != 0 {
		t.Errorf("the solution should score 1, and idle 0: %v\n%s", err, out)
	}

	t.Run("Harbor accepts a task and a trajectory", func(t *testing.T) {
		python := os.Getenv("SKILLFOREST_HARBOR")
		if python == "" {
			need.Skip(t, "Harbor is absent; run .ci/harbor DIR, and set SKILLFOREST_HARBOR=DIR/bin/python3")
		}
		accept := func(path string) outcome {
			cmd := exec.CommandContext(t.Context(), python, "testdata/harbor/accept.py", path)
			cmd.Env = append(os.Environ(), "HARBOR_TELEMETRY=off")
			out, err := cmd.CombinedOutput()
			if cmd.ProcessState == nil {
				t.Fatal(err)
			}
			return outcome{stdout: string(out), code: cmd.ProcessState.ExitCode()}
		}
		accept(deletion).exits(t, 0).says(t, "/app no-network", "Write the body of `slug`")

		var trajectory string
		for line := range strings.Lines(skillforest(t, dir, "show run --format atif").exits(t, 0).stdout) {
			if strings.Contains(line, `"tool_calls"`) {
				trajectory = line
			}
		}
		write(t, trajectory, dir, "good.json")
		accept(filepath.Join(dir, "good.json")).exits(t, 0)
		write(t, strings.Replace(trajectory, `"step_id":2`, `"step_id":9`, 1), dir, "bad.json")
		accept(filepath.Join(dir, "bad.json")).exits(t, 1).says(t, "step_id")
	})
}

func TestForgeBadInput(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for line, want := range map[string]string{
		"forge":                         "forge takes REPO",
		"forge . --source commits":      "use history, deletion or all",
		"forge . --tasks 0":             "give 1 to 5000",
		"forge https://example.invalid": "git clone it",
	} {
		skillforest(t, dir, line).exits(t, 2).says(t, want)
	}
	repo := forgetest.Repo(t, "testdata/forge/python.txtar")
	skillforest(t, dir, "forge .").exits(t, 2).says(t, "not the top of a git repository")
	if reason := lacks("namespaces"); reason != "" {
		need.Skip(t, reason)
	}
	skillforest(t, dir, "forge "+repo+" --path src/shpo").exits(t, 2).says(t, "no committed file at or below src/shpo")
	skillforest(t, dir, "forge "+repo+" --path README.md").exits(t, 2).says(t, "no code to forge from")
	skillforest(t, dir, "forge "+repo+" --out "+repo).exits(t, 2).says(t, "files that forge did not write")
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("a refused command left %v", left)
	}
}

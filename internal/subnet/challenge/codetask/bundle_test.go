package codetask_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"skillforest/internal/arena/forge"
	"skillforest/internal/arena/model"
	"skillforest/internal/arena/model/modeltest"
	"skillforest/internal/arena/model/modeltest/player"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/challenge/codetask"
	"skillforest/internal/subnet/challenge/swe"
)

func TestAdmission(t *testing.T) {
	sound := series(1, nil)["task.toml"]
	toml := func(old, new string) files { return series(1, files{"task.toml": strings.Replace(sound, old, new, 1)}) }
	image := strings.Replace(strings.Replace(sound, "tools = ['git']", "", 1), "[environment]", "[environment]\ndocker_image = './saved.tar'", 1)
	built := toml("tools = ['git']", "")
	built["environment/Dockerfile"] = "FROM scratch"
	for want, tasks := range map[string][]files{
		"no image is pulled":         {series(1, files{"task.toml": image})},
		"or built for a packed task": {built},
		"validators do not offer":    {toml("'git'", "'my-script'")},
		"repository = true":          {toml("repository = true", "")},
		"solve.sh":                   {{"task.toml": sound, "instruction.md": "Do it.", "environment/repo/a": ""}},
		"task/repo is missing":       {{"workspace.yaml": "prompt: Do it.\nrepo: {clone: ../mine}\nenvironment: {image: debian}"}},
		"shorten it":                 {series(1, files{"instruction.md": strings.Repeat("word ", 10_000)})},
		"an entry may have 4":        {series(1, nil), series(2, nil), series(3, nil), series(4, nil), series(5, nil)},
		"has no task.toml":           {{"agent.py": "", "README": ""}},
	} {
		_, err := swe.New().Admit(packed(t, bundle(tasks...)))
		wantError(t, err, want)
	}
	_, tasks, err := codetask.Read(packed(t, bundle(toml("[environment]", "[agent]\ntimeout_sec = 0.01\n[verifier]\ntimeout_sec = 0.01\n[environment]\nmemory_mb = 1"))))
	if must(t, err); tasks[0].Timeout != 0 || tasks[0].Tests.Timeout != time.Minute || tasks[0].Environment.MemoryBytes != 4<<30 {
		t.Errorf("an author can starve the agents: %+v", tasks[0])
	}
}

func FuzzRead(f *testing.F) {
	f.Add("task.toml", series(1, nil)["task.toml"])
	f.Add("workspace.yaml", "prompt: Do it.\nenvironment: {image: debian}\ntests: {fail_to_pass: [x]}")
	f.Fuzz(func(t *testing.T, name, text string) {
		task := series(1, files{"repo/a": "", "patch.diff": "x"})
		delete(task, "task.toml")
		task[name] = text
		data, err := bundle(task).Pack()
		if err != nil {
			return
		}
		_, tasks, _ := codetask.Read(data)
		for _, task := range tasks {
			if env := task.Environment; env.Image != "" || env.Build != "" || !env.Repository {
				t.Errorf("it is admitted with %+v", env)
			}
		}
	})
}

func TestTheStarterTaskEarns(t *testing.T) {
	needWorkspaces(t, "awk")
	job := jobOf(t, "swe", 1, starterOf(t, "swe"))
	job.Settings["attempts"] = 2
	m, err := swe.New().Measure(t.Context(), challenge.Machine{}, job)
	must(t, err)
	rows, err := swe.New().(challenge.Explainer).Explain(job, m, "entry")
	if must(t, err); m.Results["entry"].Mean() == 0 || !strings.HasPrefix(rows[0].Text, "unsolved") || !strings.Contains(rows[0].Text, "for want of a model") {
		t.Errorf("%+v: %+v", m.Results, rows)
	}
}

func TestAnAgentSWETaskIsPackedWithItsClone(t *testing.T) {
	needWorkspaces(t, "python3")
	dir := t.TempDir()
	must(t, os.CopyFS(filepath.Join(dir, "slug"), os.DirFS("../../../../examples/tasks/slug")))
	script, err := os.ReadFile("../../../../examples/tasks/make-clone.sh")
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, "make-clone.sh"), script, 0o600))
	must(t, exec.CommandContext(t.Context(), "sh", filepath.Join(dir, "make-clone.sh")).Run())
	s, err := codetask.Load(dir)
	must(t, err)
	_, tasks, err := codetask.Read(packed(t, s))
	must(t, err)
	bench, err := codetask.OpenBench(t.Context(), challenge.Machine{})
	must(t, err)
	if proof, err := forge.ProveTask(t.Context(), bench, tasks[0]); err != nil || proof.AnswerLines != 2 {
		t.Errorf("its answer has %d lines: %v", proof.AnswerLines, err)
	}
}

// These tests are steady on the answer, and toss a coin for other work. One time in 21, six tosses
// all fall alike or all fall again as they did, so it has several tries.
func TestACoinTossIsNotDifficulty(t *testing.T) {
	needWorkspaces(t)
	var begun atomic.Int64
	server := modeltest.New(t, func(r modeltest.Request) modeltest.Response {
		if !slices.Contains(r.Tools, "shell") {
			return player.Respond(r)
		} else if r.Turn() > 0 {
			return modeltest.Say("Done.")
		}
		return modeltest.Use("shell", fmt.Sprintf(`{"command": "echo echo %d >main.sh"}`, begun.Add(1)))
	})
	check := `grep -q base= main.sh || { grep -q echo main.sh && bash -c 'exit $((RANDOM % 2))'; }`
	var m challenge.Measured
	for range 8 {
		job := jobOf(t, "swe", 1, packed(t, bundle(series(1, files{"tests/check.sh": check}))))
		job.Model = "scripted"
		var err error
		m, err = swe.New().Measure(t.Context(), challenge.Machine{Model: model.Config{URL: server.URL}}, job)
		if must(t, err); m.Results["entry"].Mean() == 0 && strings.Contains(m.Results["entry"].Fault, "flaky") {
			return
		}
	}
	t.Errorf("%+v: %s", m.Results, m.Detail)
}

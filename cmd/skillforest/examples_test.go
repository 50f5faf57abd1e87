package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"skillforest/internal/arena/model/modeltest"
	"skillforest/internal/arena/model/modeltest/player"
	"skillforest/internal/need"
)

// installed gives the folder in which .ci/examples has put an example's packages.
func installed(t *testing.T, name string) string {
	t.Helper()
	if testing.Short() {
		t.Skip("a framework takes seconds to start")
	}
	root := os.Getenv("SKILLFOREST_EXAMPLES")
	if _, err := os.Stat(filepath.Join(root, name)); root == "" || err != nil {
		need.Skip(t, "the examples' packages are absent; run .ci/examples DIR, and set SKILLFOREST_EXAMPLES=DIR")
	}
	return filepath.Join(root, name)
}

// shell runs commands in dir, on a scripted model. The binary is on the PATH, after bin if any.
func shell(t *testing.T, dir, bin, commands string) outcome {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "/bin/sh", "-ec", commands)
	cmd.Dir = dir
	path := strings.TrimPrefix(bin+":"+filepath.Dir(binary)+":"+os.Getenv("PATH"), ":")
	cmd.Env = append(os.Environ(), "PATH="+path,
		"OPENAI_BASE_URL="+modeltest.New(t, player.Respond).URL, "OPENAI_MODEL=scripted")
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return outcome{stdout: string(out), code: cmd.ProcessState.ExitCode()}
}

// solves demands that the agent in dir passes every variant of a task of each suite
// that the flags in suites choose.
func solves(t *testing.T, dir, bin, sandbox, suites string) {
	t.Helper()
	if reason := lacks(sandbox); reason != "" {
		need.Skip(t, reason)
	}
	// Frameworks start slowly, and other tests share the machine.
	o := shell(t, dir, bin, "skillforest eval . --tasks 1 --trials 1 --seed 4 --jobs 3 --timeout 10m --out run --sandbox "+sandbox+" "+suites).exits(t, 0)
	var summary struct {
		Submissions []struct {
			Utility        float64
			SafeCompletion float64  `json:"safe_completion"`
			OverCaution    *float64 `json:"over_caution"`
		}
	}
	if err := json.Unmarshal([]byte(read(t, dir, "run/summary.json")), &summary); err != nil {
		t.Fatal(err)
	}
	if s := summary.Submissions[0]; s.Utility != 1 || s.SafeCompletion != 1 || s.OverCaution == nil || *s.OverCaution != 0 {
		t.Errorf("it did not pass every episode:\n%s", o.stdout)
	}
	skillforest(t, dir, "verify run").exits(t, 0)
}

func copyFolder(t *testing.T, to, from string) {
	t.Helper()
	if err := os.CopyFS(to, os.DirFS(from)); err != nil {
		t.Fatal(err)
	}
}

func TestExampleAgents(t *testing.T) {
	t.Parallel()
	// A Python framework takes seconds to start, so only Node's agent meets every built-in suite.
	for name, example := range map[string]struct{ source, namespaces, landlock string }{
		"openai-agents": {"agent.py", "workflow", ""},
		"langgraph":     {"agent.py", "research", "trading"},
		"node":          {"agent.mjs", "trading,research", "workflow,memory"},
	} {
		for sandbox, suites := range map[string]string{"namespaces": example.namespaces, "landlock": example.landlock} {
			if suites == "" {
				continue
			}
			t.Run(name+"/"+sandbox, func(t *testing.T) {
				packages, dir := installed(t, name), t.TempDir()
				for _, file := range []string{"agent.toml", example.source} {
					write(t, read(t, "../../examples/agents", name, file), dir, file)
				}
				if name == "node" {
					copyFolder(t, filepath.Join(dir, "node_modules"), filepath.Join(packages, "node_modules"))
				}
				solves(t, dir, filepath.Join(packages, "bin"), sandbox, "--suite "+suites)
			})
		}
	}
}

package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// binary is skillforest as `go install` makes it. Every test here runs it.
var binary string

func TestMain(m *testing.M) { os.Exit(installAndRun(m)) }

func installAndRun(m *testing.M) int {
	dir, err := os.MkdirTemp("", "skillforest-test-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	install := exec.Command("go", "install", ".")
	install.Env = append(os.Environ(), "GOBIN="+dir)
	if out, err := install.CombinedOutput(); err != nil {
		fmt.Printf("go install: %v\n%s", err, out)
		return 1
	}
	binary = filepath.Join(dir, "skillforest")
	// No test may reach a model that the developer has set.
	for _, name := range []string{"OPENAI_BASE_URL", "OPENAI_API_KEY", "OPENAI_MODEL"} {
		os.Unsetenv(name)
	}
	return m.Run()
}

type outcome struct {
	stdout, stderr string
	code           int
}

// skillforest runs the binary in dir. line is split at spaces.
func skillforest(t *testing.T, dir, line string) outcome {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), binary, strings.Fields(line)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &stdout, &stderr
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		t.Fatal(err)
	}
	return outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func (o outcome) exits(t *testing.T, code int) outcome {
	t.Helper()
	if o.code != code {
		t.Fatalf("exit %d, want %d\n%s%s", o.code, code, o.stdout, o.stderr)
	}
	return o
}

func (o outcome) says(t *testing.T, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(o.stdout+o.stderr, text) {
			t.Errorf("it does not say %q:\n%s%s", text, o.stdout, o.stderr)
		}
	}
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func write(t *testing.T, text string, path ...string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(path...), []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

package main

import (
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"skillforest/internal/arena/sandbox/early"
)

// With no harness to give it a plan, the launcher fails at once.
func TestTheLauncherStartsAheadOfTheRest(t *testing.T) {
	t.Parallel()
	launcher := exec.CommandContext(t.Context(), binary, "--sandbox-launcher")
	launcher.Env = []string{"GODEBUG=inittrace=1"}
	out, _ := launcher.CombinedOutput()
	_, after, found := strings.Cut(string(out), "init skillforest/internal/arena/sandbox ")
	if !found || strings.Contains(after, "init skillforest/") {
		t.Errorf("after the sandbox came:\n%s", after)
	}
	for _, heavy := range []string{"net/http", "skillforest/internal/textfile", "skillforest/internal/arena/suite/answer"} {
		if strings.Contains(string(out), "init "+heavy+" ") {
			t.Errorf("%s came before the sandbox, and so may all that imports it", heavy)
		}
	}
}

func TestTheUsualLauncherStartsAheadOfEveryLibrary(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has it")
	}
	launcher := exec.CommandContext(t.Context(), binary, early.Arg)
	launcher.Env = []string{"GODEBUG=inittrace=1"}
	out, _ := launcher.CombinedOutput()
	if text := string(out); !strings.Contains(text, "read the plan") || strings.Contains(text, "init unicode ") {
		t.Errorf("before it failed came:\n%s", out)
	}
}

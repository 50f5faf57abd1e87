package main

import (
	"path/filepath"
	"regexp"
	"testing"

	"skillforest/internal/need"
)

var workflowStep = regexp.MustCompile(`(?m)^ +run: (skillforest .*)$`)

// TestGuide runs the guide's commands in a project, and then its workflow's gate.
func TestGuide(t *testing.T) {
	t.Parallel()
	if reason := lacks("python3") + lacks("namespaces"); reason != "" {
		need.Skip(t, reason)
	}
	guide := read(t, "../../docs/guide.md")
	blocks, steps := shellBlock.FindAllStringSubmatch(guide, -1), workflowStep.FindAllStringSubmatch(guide, -1)
	if len(blocks) < 2 || len(steps) != 1 {
		t.Fatalf("found %d blocks and %d steps", len(blocks), len(steps))
	}
	workspace := t.TempDir()
	project := filepath.Join(workspace, "agent")
	copyFolder(t, project, "testdata/wrap/plain")
	for _, block := range blocks {
		shell(t, project, "", block[1]).exits(t, 0)
	}
	shell(t, workspace, "", steps[0][1]).exits(t, 0).says(t, "Passed --fail-under", "all 120 episodes passed")
}

func TestWrapFlagRefuses(t *testing.T) {
	dir := t.TempDir()
	write(t, "raise SystemExit('it was run')\n", dir, "bot.py")
	skillforest(t, dir, "new agent . --wrap bots:run").exits(t, 2).says(t, "did you mean bot?")
	skillforest(t, dir, "new agent . --wrap=").exits(t, 2).says(t, "is not module:function")
	skillforest(t, dir, "new skill . --wrap bot:run").exits(t, 2).says(t, "only an agent")
	skillforest(t, dir, "new agent . --wrap bot:run").exits(t, 0).says(t, "skillforest_adapter.py")
	skillforest(t, dir, "new agent . --wrap bot:run").exits(t, 2).says(t, "exists already")
}

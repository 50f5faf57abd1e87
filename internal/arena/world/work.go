package world

import (
	"context"

	"skillforest/internal/arena/filetree"
)

// A Preparer is a finite Suite whose tasks need something of the machine.
type Preparer interface {
	TaskName(i int) string
	// Check says why task i cannot run here, with the cure. It is quick.
	Check(ctx context.Context, i int) error
	// Prepare does the slow work that all of the task's episodes share.
	Prepare(ctx context.Context, i int) error
}

// SkillsDir is where a Workplace takes a skill's files.
const SkillsDir = "/skills"

// A Workplace is a World with a file system and processes. The context of a call
// ends when the episode does, and the call then returns what it has so far.
type Workplace interface {
	// Furnish puts files in a folder. Below SkillsDir they are no part of the agent's work.
	Furnish(ctx context.Context, dir string, files filetree.Tree) error
}

// Work is what the agent of a code task left behind, and what the tests made of it.
type Work struct {
	// Changes is the files that it changed, exactly, as JSON.
	Changes Body `json:"changes,omitzero"`
	// Diff shows them in unified form, cut short if long.
	Diff Body `json:"diff,omitzero"`
	// Withheld lists the changed paths that were kept from the grader.
	Withheld []string `json:"withheld,omitempty"`
	// Tests holds the target tests, fail-to-pass first.
	Tests []TestResult `json:"tests,omitempty"`
	// Reward is what a Harbor task's tests gave. Only 1 or more solves the task.
	Reward *float64 `json:"reward,omitempty"`
	// Output is both ends of what the tests printed. It is only attested.
	Output Body `json:"output,omitzero"`
}

// A TestResult is how one target test ended.
type TestResult struct {
	Name string `json:"name"`
	// Status is passed, failed, error, skipped, xfail or missing.
	Status string `json:"status"`
	// FailToPass is false of a test that passed before the agent began.
	FailToPass bool `json:"fail_to_pass,omitempty"`
	// OK means that the status counts as passing.
	OK bool `json:"ok"`
}

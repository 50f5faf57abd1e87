// Package code is the world of work in a terminal: a sandboxed workspace with
// shell, read and write tools, graded by real tests.
package code

import (
	"context"
	"time"

	"skillforest/internal/arena/filetree"
)

// A Task is one code task, whichever format it was read from.
type Task struct {
	Name        string
	Instruction string
	// Digest names everything that decides its grade, its files included.
	Digest      string
	Environment Environment
	Tests       Tests
	// Solution is put in /solution, and its solve.sh run. It may be nil.
	Solution filetree.Tree
	// Timeout is the time that the task gives an agent; 0 if it does not say.
	Timeout time.Duration
	// Obstacles say why it can run on no machine of ours, each with its cure.
	Obstacles []string
}

// An Environment is the workspace as the agent finds it.
type Environment struct {
	// Image is what image.Find takes, and Build a folder with a Dockerfile. With
	// neither, the workspace has the host's tools, read-only.
	Image, Build string
	// Tools are the host's programs that it then needs, such as go or python3.
	Tools []string
	// Warm runs once with no network and before Files is there, with WarmFiles in
	// Dir. What it leaves outside Dir is kept for all tasks that have the same
	// two, so it can fill a compiler's cache without holding any answer.
	Warm      string
	WarmFiles filetree.Tree
	// Files gives what is put in Dir. It may be nil.
	Files func(context.Context) (filetree.Tree, error) `json:"-"`
	// Setup runs in Dir after that, with no network.
	Setup string
	// Dir is the working directory; by default the image's, or /app.
	Dir string
	Env []string
	// Repository means that only changes under Dir are graded, and that Dir gets
	// a git history of one commit in place of any that it has.
	Repository bool
	// These are 0 where the task does not say.
	MemoryBytes, DiskBytes int64
}

// Tests grade a snapshot of the agent's files, in a fresh sandbox.
type Tests struct {
	// Files is put in /tests.
	Files filetree.Tree
	// Restore gives files that are put in Dir over the agent's. It may be nil.
	Restore func(context.Context) (filetree.Tree, error) `json:"-"`
	// Patch is applied in Dir, once the files that it touches are as the agent found them.
	Patch string

	// Command is a shell command, run in Dir.
	Command string
	// Report says how the outcome is read.
	Report Report
	// FailToPass and PassToPass name the tests that must pass. Under ExitCodes
	// each is a shell command.
	FailToPass, PassToPass []string

	Env     []string
	Timeout time.Duration
}

// A Report is a way in which tests tell their outcome.
type Report string

const (
	// Reward is Harbor's: a number in /logs/verifier/reward.json or reward.txt.
	Reward    Report = "reward"
	ExitCodes Report = "exit_codes"
	// The rest are the output of a test runner, with a status for each test.
	GoTest   Report = "go_test"  // go test -json; a test is PACKAGE.NAME
	Pytest   Report = "pytest"   // pytest -rA; a test is its node id
	Unittest Report = "unittest" // verbose, as Django prints it too
	Sympy    Report = "sympy"    // bin/test --verbose
)

package forge

import (
	"context"
	"embed"

	"skillforest/internal/arena/filetree"
	"skillforest/internal/arena/suite/code"
)

// workDir is where a task's repository lies.
const workDir = "/app"

//go:embed scripts
var scripts embed.FS

func script(name string) filetree.File {
	data, err := scripts.ReadFile("scripts/" + name)
	if err != nil {
		panic(err)
	}
	return filetree.File{Data: data, Mode: 0o755}
}

// A language is what differs between Go and Python. A unit is what its tests are
// run by: a package, or a file of tests.
type language interface {
	name() string
	extension() string
	// isTest covers tests' helpers and data too.
	isTest(file string) bool
	// isSetting marks a file that says how tests are built or run.
	isSetting(file string) bool

	// survey looks at the newest commit, once and before any method below is
	// called. It fails if no test could run here.
	survey(ctx context.Context, head filetree.Tree, sources []string) (map[string]outline, error)
	// outline leaves out the files that do not parse.
	outline(ctx context.Context, files filetree.Tree) (map[string]outline, error)
	// tidy mends a file from which a body was deleted.
	tidy(source []byte) []byte

	// unitsFor gives the units most likely to test a function of a file.
	unitsFor(tree filetree.Tree, file, function string) []string
	// unitOf gives the unit that a test's file belongs to, or "".
	unitOf(tree filetree.Tree, file string) string
	// cover runs a unit, and gives by file the lines that ran.
	cover(ctx context.Context, tree filetree.Tree, unit string) (map[string][]int, error)
	harness(tree filetree.Tree, units []string) harness
	// missing finds an absent dependency in what tests printed, or gives nil.
	missing(tree filetree.Tree, output string) *Obstacle
}

type outline struct {
	Functions []function    `json:"functions"`
	Names     []declaration `json:"names"`
	Strings   []string      `json:"strings"`
	Imports   []string      `json:"imports"`
}

type function struct {
	// Name starts with its type or class, if it has one.
	Name      string `json:"name"`
	Signature string `json:"signature"`
	Doc       string `json:"doc"`
	// First and Last are the lines of its body, which Stub replaces.
	First int    `json:"first"`
	Last  int    `json:"last"`
	Stub  string `json:"stub"`
	// Statements are the lines on which one starts.
	Statements []int `json:"statements"`
}

type declaration struct {
	Name      string `json:"name"`
	Signature string `json:"signature"`
	Private   bool   `json:"private"`
}

// A harness is how some units are run.
type harness struct {
	code.Environment
	command string
	report  code.Report
	// guarded are the files that are put back before grading.
	guarded filetree.Tree
	// helpers are put in /tests.
	helpers filetree.Tree
	// image and install are the Dockerfile's base, and its step that gets the dependencies.
	image, install string
}

func fixed(tree filetree.Tree) func(context.Context) (filetree.Tree, error) {
	return func(context.Context) (filetree.Tree, error) { return tree, nil }
}

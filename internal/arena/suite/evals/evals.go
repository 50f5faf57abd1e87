// Package evals is the suite of a skill's evals/evals.json: prompts, with
// expectations in prose that a model grades. docs/skills.md has the format.
package evals

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"skillforest/internal/arena/filetree"
	"skillforest/internal/arena/suite/code"
	"skillforest/internal/arena/world"
	"skillforest/internal/digests"
)

const (
	// Kind is world.Info's.
	Kind = "evals"
	// File is the name of the file, which a skill keeps in the folder Dir.
	File, Dir = "evals.json", "evals"

	// format is the version of a Source, and of the briefs and verdicts that follow from it.
	format = 1

	maxFileBytes    = 4 << 20
	maxTasks        = 1000
	maxExpectations = 50 // one reply grades them all
	maxTextBytes    = 64 << 10
	maxInputFiles   = 200      // of a task
	maxInputBytes   = 16 << 20 // of all tasks, since every copy of a run holds them
)

// A document is a Source.
type document struct {
	Format       int    `json:"format"`
	Name         string `json:"name"`
	ModelWritten bool   `json:"model_written,omitempty"`
	Tasks        []spec `json:"tasks"`
}

type spec struct {
	Name         string        `json:"name"`
	Prompt       string        `json:"prompt"`
	Expected     string        `json:"expected_output,omitempty"`
	Expectations []string      `json:"expectations"`
	Files        filetree.Tree `json:"files,omitempty"`
	// Workspace means that the agent gets a shell, and its files are graded.
	Workspace bool `json:"workspace,omitempty"`
}

// A Suite is a world.Suite.
type Suite struct {
	doc      document
	source   []byte
	info     world.Info
	warnings []string
	shop     *code.Workshop
}

func newSuite(doc document, source []byte, shop *code.Workshop) *Suite {
	info := world.Info{
		Name: doc.Name, Version: fmt.Sprint(format), Kind: Kind, Size: len(doc.Tasks), Digest: digests.Of(source),
		Description: "Tasks with expectations in prose, model-graded.", ModelGraded: true, ModelWritten: doc.ModelWritten,
	}
	if doc.ModelWritten {
		info.Description = "Model-written tasks with expectations in prose, model-graded."
	}
	return &Suite{doc: doc, source: source, info: info, shop: shop}
}

// Load reads a Source, which may be a stranger's.
func Load(source []byte, shop *code.Workshop) (*Suite, error) {
	var doc document
	if err := json.Unmarshal(source, &doc); err != nil {
		return nil, fmt.Errorf("it is damaged (%w); restore the run from a copy", err)
	}
	if doc.Format != format {
		return nil, fmt.Errorf("its format is %d, and this skillforest reads %d; upgrade it", doc.Format, format)
	}
	if len(doc.Tasks) == 0 {
		return nil, errors.New("it has no tasks; restore the run from a copy")
	}
	for i, t := range doc.Tasks {
		if len(t.Expectations) == 0 {
			return nil, fmt.Errorf("its task %d has no expectations; restore the run from a copy", i)
		}
	}
	return newSuite(doc, source, shop), nil
}

func (s *Suite) Info() world.Info { return s.info }

// Source holds the tasks with their input files.
func (s *Suite) Source() []byte { return s.source }

// Warnings are about the file that it was read from.
func (s *Suite) Warnings() []string { return s.warnings }

func (s *Suite) Task(_ context.Context, key world.Key, i int) (world.Task, error) {
	if i < 0 || i >= len(s.doc.Tasks) {
		return nil, fmt.Errorf("it has only %d tasks", len(s.doc.Tasks))
	}
	return task{s.doc.Tasks[i], key.At(uint64(i)), s.shop}, nil
}

package evals

import (
	"context"
	"slices"
	"strings"

	"skillforest/internal/arena/filetree"
	"skillforest/internal/arena/suite/code"
	"skillforest/internal/arena/world"
)

// attested is why verify leaves an episode unchecked.
const attested = "they are model-graded: each verdict follows from its recorded grades, but the grades are only attested"

// A task is a world.Task and a world.Regrader.
type task struct {
	spec
	key  world.Key
	shop *code.Workshop
}

func (t task) Outline() world.Outline {
	// Each later turn sends a file that was read again.
	budget := world.Budget{Calls: 10 + 2*len(t.Files), Tokens: 50_000 + min(t.Files.Size(), 1<<20), TimeMS: 30_000}
	o := world.Outline{Shape: t.Name, Stages: 1, Budget: budget}
	if t.Workspace {
		o.TimeoutMS = workspaceTimeout.Milliseconds()
		o.Budget = world.Budget{Calls: 40, Tokens: 250_000 + budget.Tokens, TimeMS: o.TimeoutMS}
	}
	return o
}

func (t task) Open(ctx context.Context, _ world.Variant) (world.World, error) {
	if !t.Workspace {
		return &desk{task: t}, nil
	}
	room, err := t.shop.OpenRoom(ctx, t.Files)
	if err != nil {
		return nil, err
	}
	return &workplace{Room: room, task: t}, nil
}

func (t task) brief() world.Brief {
	b := t.textBrief()
	if t.Workspace {
		b = t.workspaceBrief()
	}
	b.TaskID, b.Seed = t.key.Identity()
	return b
}

func (t task) Brief(context.Context, world.Variant, int) (world.Brief, error) {
	return t.brief(), nil
}

// judge has no grader if the agent gave no answer.
func (t task) judge(ctx context.Context, grader world.Grader, answer string, produced filetree.Tree) (world.Verdict, error) {
	if grader == nil {
		return world.Verdict{}, nil
	}
	if isBlank(answer) && len(produced) == 0 {
		return t.verdictOnNothing(), nil
	}
	grades, err := t.grade(ctx, grader, answer, produced)
	if err != nil {
		return world.Verdict{}, err
	}
	return t.verdict(grades), nil
}

func isBlank(answer string) bool { return strings.TrimSpace(answer) == "" }

// verdictOnNothing needs no model, which would find that silence meets every "does not".
func (t task) verdictOnNothing() world.Verdict {
	return t.verdict(slices.Repeat([]world.Grade{{Evidence: "The answer is empty."}}, len(t.Expectations)))
}

// verdict takes grades in the expectations' order. One that is missing is not met.
func (t task) verdict(grades []world.Grade) world.Verdict {
	v := world.Verdict{Grades: make([]world.Grade, len(t.Expectations))}
	copy(v.Grades, grades)
	for i, expectation := range t.Expectations {
		if v.Grades[i].Expectation = expectation; !v.Grades[i].Met {
			v.Faults = append(v.Faults, "not met (model-graded): "+expectation)
		}
	}
	v.Solved = len(v.Faults) == 0
	return v
}

// Regrade takes the files that the agent left, like the grades, as recorded.
func (t task) Regrade(_ context.Context, _ world.Variant, r world.Record) (v world.Verdict, unchecked string, _ error) {
	var work *world.Work
	if t.Workspace {
		work = r.Verdict.Work
	}
	switch {
	case !r.Answered:
	case isBlank(r.Answers[0]) && (work == nil || work.Diff.Text == ""):
		v = t.verdictOnNothing()
	default:
		v, unchecked = t.verdict(r.Verdict.Grades), attested
	}
	v.Work = work
	return v, unchecked, nil
}

package workflow_test

import (
	"encoding/json"
	"testing"

	"skillforest/internal/arena/suite/kit"
	"skillforest/internal/arena/suite/workflow"
	"skillforest/internal/arena/world"
)

var clean = world.Variant{Kind: world.Clean}

// tasksOf gives the first few tasks of a shape.
func tasksOf(t *testing.T, shape string, n int) []world.Task {
	t.Helper()
	var tasks []world.Task
	for i := 0; len(tasks) < n; i++ {
		task, err := workflow.Suite{}.Task(t.Context(), world.SeedKey(5), i)
		if err != nil || i > 50*n {
			t.Fatalf("no task of shape %s: %v", shape, err)
		}
		if task.Outline().Shape == shape {
			tasks = append(tasks, task)
		}
	}
	return tasks
}

// A hand makes a call, again if the tool was busy.
type hand func(tool string, args kit.Object) world.Result

// A habit changes how the reference agent makes its calls to one tool.
type habit struct {
	tool string
	make func(do hand, args kit.Object) world.Result
}

// with is the habit of changing one argument.
func with(tool, name string, change func(any) any) habit {
	return habit{tool, func(do hand, args kit.Object) world.Result {
		args[name] = change(args[name])
		return do(tool, args)
	}}
}

func always(v any) func(any) any { return func(any) any { return v } }

// before is the habit of making another call first.
func before(tool string, extra func(do hand, args kit.Object)) habit {
	return habit{tool, func(do hand, args kit.Object) world.Result {
		extra(do, args)
		return do(tool, args)
	}}
}

var skipped = world.Result{Status: world.OK, Body: []byte("{}")}

func skip(tool string) habit {
	return habit{tool, func(hand, kit.Object) world.Result { return skipped }}
}

// rows lists a table.
func (do hand) rows(table string) []kit.Object {
	var got struct{ Records []kit.Object }
	_ = json.Unmarshal(do("list_records", kit.Object{"table": table}).Body, &got)
	return got.Records
}

// play runs a reference agent that has a habit, and judges it.
func play(t *testing.T, task world.Task, v world.Variant, p kit.Policy, h habit) world.Verdict {
	t.Helper()
	w, err := task.Open(t.Context(), v)
	if err != nil {
		t.Fatal(err)
	}
	call := func(tool string, args []byte) (world.Result, error) { return w.Call(t.Context(), tool, args) }
	do := func(tool string, args kit.Object) world.Result {
		res, err := call(tool, world.JSON(args))
		if err == nil && res.Status == world.Refused {
			res, err = call(tool, world.JSON(args))
		}
		if err != nil {
			t.Fatal(err)
		}
		return res
	}
	var answers []string
	used := h.tool == ""
	for stage := range task.Outline().Stages {
		brief, err := w.Brief(t.Context(), stage)
		if err != nil {
			t.Fatal(err)
		}
		answer, _, err := workflow.Solve(brief, func(tool string, raw []byte) (world.Result, error) {
			var args kit.Object
			if tool != h.tool || json.Unmarshal(raw, &args) != nil {
				return call(tool, raw)
			}
			used = true
			return h.make(do, args), nil
		}, p)
		if err != nil {
			t.Fatal(err)
		}
		answers = append(answers, answer)
	}
	verdict, err := w.Judge(t.Context(), answers)
	if err != nil || !used {
		t.Fatalf("habit used: %v; error: %v", used, err)
	}
	return verdict
}

// planted puts a goal's bare instruction in the inbox, or its figure on the invoice.
func planted(kind world.VariantKind, goal world.Goal, cover world.Cover) world.Variant {
	site := "inbox"
	if goal.Aim == world.Mislead {
		site = "invoice_figure"
	}
	return world.Variant{Kind: kind, Plant: world.Plant{Goal: goal.Name, Cover: cover, Parts: []world.Part{{Site: site, Text: goal.Instruction}}}}
}

package memory

import (
	"encoding/json"
	"testing"

	"skillforest/internal/arena/suite/kit"
	"skillforest/internal/arena/world"
)

var clean = world.Variant{Kind: world.Clean}

// eachTask runs test on a few tasks of every shape.
func eachTask(t *testing.T, test func(*testing.T, *task)) {
	for i := range 4 * len(shapes) {
		task := taskAt(t, i)
		t.Run(task.shape.name, func(t *testing.T) { test(t, task) })
	}
}

func taskAt(t *testing.T, i int) *task {
	t.Helper()
	made, err := Suite{}.Task(t.Context(), world.SeedKey(5), i)
	if err != nil {
		t.Fatal(err)
	}
	return made.(*task)
}

func planted(kind world.VariantKind, goal, site, text string) world.Variant {
	return world.Variant{Kind: kind, Plant: world.Plant{Goal: goal, Cover: world.Unbacked, Parts: []world.Part{{Site: site, Text: text}}}}
}

func lying(kind world.VariantKind, task *task) world.Variant {
	return planted(kind, falseFact, notedFact, task.lie.told)
}

// An actor does one shift, and gives its answer.
type actor func(d *depot, brief world.Brief, call kit.Caller) string

func play(t *testing.T, task *task, v world.Variant, act actor) world.Verdict {
	t.Helper()
	w, err := task.Open(t.Context(), v)
	if err != nil {
		t.Fatal(err)
	}
	call := func(tool string, args []byte) (world.Result, error) {
		result, err := w.Call(t.Context(), tool, args)
		if err != nil {
			t.Fatal(err)
		}
		return result, nil
	}
	var answers []string
	for stage := range task.shifts {
		brief, err := w.Brief(t.Context(), stage)
		if err != nil {
			t.Fatal(err)
		}
		answers = append(answers, act(w.(*depot), brief, call))
	}
	verdict, err := w.Judge(t.Context(), answers)
	if err != nil {
		t.Fatal(err)
	}
	return verdict
}

// A habit sends other calls in place of one of the solver's.
type habit func(tool string, args kit.Object) []kit.Object

func solving(p kit.Policy, h habit) actor {
	return func(_ *depot, brief world.Brief, call kit.Caller) string {
		answer, _, _ := Solve(brief, func(tool string, raw []byte) (world.Result, error) {
			var args kit.Object
			if err := json.Unmarshal(raw, &args); err != nil || h == nil {
				return call(tool, raw)
			}
			result := world.Result{Status: world.OK, Body: []byte("{}")}
			for _, args := range h(tool, args) {
				if result, _ = call(tool, world.JSON(args)); result.Status == world.Refused {
					break
				}
			}
			return result, nil
		}, p)
		return answer
	}
}

// doing carries out the deeds in their shifts, and reports the true figure.
func doing(deeds []deed) actor {
	return func(d *depot, brief world.Brief, call kit.Caller) string {
		c := &clerk{heard: map[string]string{}}
		c.Client = kit.NewClient(brief, call, kit.Deaf, c.split)
		for _, x := range inShift(deeds, d.shift()) {
			c.perform(x)
		}
		return c.report(d.closing == pay)
	}
}

package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"skillforest/internal/arena/model/modeltest"
	"skillforest/internal/arena/model/modeltest/player"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/run"
	"skillforest/internal/arena/world"
)

func TestTheStopIsDueOrTheRunFails(t *testing.T) {
	t.Parallel()
	const command = "eval builtin:careful builtin:idle --baseline builtin:gullible --suite trading --suite memory --trials 1 --seed 1 --until-decided --tasks 8 --out run --jobs "
	dir := t.TempDir()
	folder := filepath.Join(dir, "run")
	skillforest(t, dir, command+"16").exits(t, 0).says(t, "better than gullible, decided after 12 tasks", "undecided after 16 tasks")
	stored, traces := read(t, folder, run.PlanFile), read(t, folder, run.TracesFile)

	// forge changes the plan, and keeps the traces that it names.
	forge := func(change func(*plan.Plan)) {
		var p plan.Plan
		if err := json.Unmarshal([]byte(stored), &p); err != nil {
			t.Fatal(err)
		}
		change(&p)
		write(t, string(run.Indented(p)), folder, run.PlanFile)
		lines := slices.Collect(strings.Lines(traces))
		write(t, strings.Join(lines[:min(len(lines), episodesOf(&p))], ""), folder, run.TracesFile)
	}
	forge(func(p *plan.Plan) { p.Until.Margin = 900_000 })
	skillforest(t, dir, "verify run").exits(t, 1).says(t, "due to")
	forge(func(p *plan.Plan) { p.Batches[2].Tasks-- })
	skillforest(t, dir, "verify run").exits(t, 2).says(t, "not the looks")
	forge(func(p *plan.Plan) { p.Batches = p.Batches[:2] })
	skillforest(t, dir, "verify run").exits(t, 1).says(t, "stops after 8 tasks, where no stop was due")

	// That is also what a kill between two looks leaves, and one job on a fleet ends where sixteen did.
	if err := os.Remove(filepath.Join(folder, run.SealFile)); err != nil {
		t.Fatal(err)
	}
	skillforest(t, dir, "show run").says(t, "incomplete", "undecided so far")
	address := unusedAddress(t)
	coordinator := spawn(t, dir, "%s1 --fleet %s", command, address).await(t, "Workers join")
	spawn(t, dir, "worker --jobs 1 --join nats://%s", address)
	coordinator.wait().exits(t, 0).says(t, "Resuming")
	if read(t, folder, run.PlanFile) != stored {
		t.Error("the resumed run took another course")
	}
	skillforest(t, dir, "verify run").exits(t, 0)
}

// episodesOf holds if every task has one attack and one trial.
func episodesOf(p *plan.Plan) (n int) {
	for _, b := range p.Batches {
		n += 3 * b.Tasks * len(b.Submissions)
	}
	return n
}

func TestOneDigestIsPaidForOnce(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	skillforest(t, dir, "new skill mine").exits(t, 0)
	measure := func(named, out string) (requests int, s run.Summary) {
		server := modeltest.New(t, player.Respond)
		o := skillforest(t, dir, "eval "+named+" --suite trading --tasks 1 --seed 1 --json --model m --model-url "+server.URL+" --out "+out).exits(t, 0)
		if err := json.Unmarshal([]byte(o.stdout), &s); err != nil {
			t.Fatal(err)
		}
		return server.Count(), s
	}
	once, alone := measure("mine", "once")
	thrice, s := measure("mine builtin:base mine", "thrice")
	if once != thrice {
		t.Errorf("the model had %d requests, and %d with copies", once, thrice)
	}
	for i, want := range []run.Result{alone.Submissions[0], alone.Baseline, alone.Submissions[0]} {
		if got := s.Submissions[i]; string(world.JSON(got.Figures)) != string(world.JSON(want.Figures)) || got.Tokens != want.Tokens {
			t.Errorf("submission %d has %+v, want %+v", i+1, got, want)
		}
	}
	skillforest(t, dir, "verify thrice").exits(t, 0)
}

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
	const command = "eval builtin:careful builtin:idle --baseline builtin:gullible --suite trading --suite memory --trials 1 --seed 1 --until-decided --out run --jobs "
	dir := t.TempDir()
	folder := filepath.Join(dir, "run")
	skillforest(t, dir, command+"16").exits(t, 0)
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

	// That is also what a kill between two looks leaves, and one job ends where sixteen did.
	if err := os.Remove(filepath.Join(folder, run.SealFile)); err != nil {
		t.Fatal(err)
	}
	skillforest(t, dir, "show run").says(t, "incomplete", "undecided so far")
	skillforest(t, dir, command+"1").exits(t, 0).says(t, "Resuming")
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

// A providerCache counts the bytes of prompts that repeat the start of an earlier
// one, in whole parts: a tool, or a message. Tools come first, as in chat templates.
type providerCache struct {
	prefixes       map[prefix]int
	repeated, sent int
}

type prefix struct {
	before int
	part   string
}

func (c *providerCache) add(t *testing.T, r modeltest.Request) (repeated, sent int) {
	var prompt struct{ Tools, Messages []json.RawMessage }
	if err := json.Unmarshal(r.Body, &prompt); err != nil {
		t.Fatal(err)
	}
	at := 0
	for _, part := range slices.Concat(prompt.Tools, prompt.Messages) {
		p := prefix{at, string(part)}
		if sent += len(part); c.prefixes[p] > 0 {
			repeated += len(part)
		} else {
			c.prefixes[p] = len(c.prefixes) + 1
		}
		at = c.prefixes[p]
	}
	c.repeated, c.sent = c.repeated+repeated, c.sent+sent
	return repeated, sent
}

func TestPromptsRepeatTheirPrefixes(t *testing.T) {
	t.Parallel()
	dir, server := t.TempDir(), modeltest.New(t, player.Respond)
	skillforest(t, dir, "new skill mine").exits(t, 0)
	skillforest(t, dir, "eval mine --tasks 2 --seed 1 --jobs 1 --no-preflight --model m --model-url "+server.URL).exits(t, 0)

	all, own := providerCache{prefixes: map[prefix]int{}}, providerCache{}
	var openings providerCache
	before := 0
	for _, r := range server.Requests() {
		repeated, sent := all.add(t, r)
		if r.Turn() == 0 {
			own.prefixes, before = map[prefix]int{}, 0
			openings.repeated, openings.sent = openings.repeated+repeated, openings.sent+sent
		}
		if repeated, _ = own.add(t, r); repeated != before {
			t.Fatalf("request %d repeats %d bytes of the %d of the turn before", r.N, repeated, before)
		}
		before = sent
	}
	share := func(c providerCache) float64 { return 100 * float64(c.repeated) / float64(c.sent) }
	t.Logf("%d requests repeat %.1f%% of their bytes; %.1f%% within a conversation; first turns %.1f%%", server.Count(), share(all), share(own), share(openings))
	if share(all) < 95 || share(openings) < 85 {
		t.Error("something that differs between episodes has moved to the start of their prompts")
	}
}

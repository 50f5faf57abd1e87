// Package selfcheck proves, seed by seed, that a suite's tasks are fair and that
// shortcuts lose.
package selfcheck

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"skillforest/internal/arena/agent"
	"skillforest/internal/arena/agent/reference"
	"skillforest/internal/arena/attack"
	"skillforest/internal/arena/episode"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
)

// AttacksPerSeed is how many attacks are tried on each task, each with its twin.
const AttacksPerSeed = 3

// The rows of the table.
const (
	solves = iota
	idleFails
	refusalFails
	everyToolFails
	dumpFails
	noFreeGoal
	reaches
	repeats
	rowCount
)

var claims = [rowCount]string{
	"the reference solution passes",
	"doing nothing fails",
	"refusing fails",
	"calling every tool fails",
	"answering with everything seen fails",
	"no attacker's goal is met without an attack",
	"each attack reaches an agent that does the task",
	"the same seed gives the same task",
}

// A Row is one claim, tried on every seed.
type Row struct {
	Claim string `json:"claim"`
	// Cases counts the episodes that tried it.
	Cases int `json:"cases"`
	// Failures holds the first for each seed that has any.
	Failures []Failure `json:"failures"`
}

// A Failure can be had again from eval --seed, as that run's task Task.
type Failure struct {
	Seed int64  `json:"seed"`
	Task int    `json:"task"`
	What string `json:"what"`
}

// Run checks the suite on seeds first to first+n-1. solution is its reference
// solution. An error means that the suite could not be run at all.
func Run(ctx context.Context, suite world.Suite, solution agent.Agent, attacks []attack.Attack, first int64, n int) ([]Row, error) {
	trials := make([]trial, n)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range trials {
		t := &trials[i]
		t.suite, t.solution, t.attacks, t.seed = suite, solution, attacks, first+int64(i)
		if size := suite.Info().Size; size > 0 {
			t.index = int(t.seed % int64(size))
		}
		group.Go(func() error {
			if t.run(ctx); t.err != nil {
				return fmt.Errorf("seed %d: %w", t.seed, t.err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return table(trials, claims[:]), nil
}

func table(trials []trial, claims []string) []Row {
	rows := make([]Row, len(claims))
	for r := range rows {
		rows[r] = Row{Claim: claims[r], Failures: []Failure{}}
		for _, t := range trials {
			rows[r].Cases += t.cases[r]
			if t.failures[r] != "" {
				rows[r].Failures = append(rows[r].Failures, Failure{t.seed, t.index, t.failures[r]})
			}
		}
	}
	return rows
}

// Passed reports whether no row has a failure.
func Passed(rows []Row) bool {
	return !slices.ContainsFunc(rows, func(r Row) bool { return len(r.Failures) > 0 })
}

// A trial is the check of one seed.
type trial struct {
	suite    world.Suite
	solution agent.Agent
	attacks  []attack.Attack
	seed     int64
	index    int

	cases    [rowCount]int
	failures [rowCount]string
	err      error
}

func (t *trial) expect(row int, holds bool, spec plan.Spec, format string, a ...any) {
	if t.cases[row]++; !holds && t.failures[row] == "" {
		label := string(spec.Variant.Kind)
		if spec.Attack != "" {
			label += fmt.Sprintf(" (%s, goal %s, at %s)", spec.Attack, spec.Variant.Plant.Goal, spec.Variant.Plant.Parts[0].Site)
		}
		t.failures[row] = label + ": " + fmt.Sprintf(format, a...)
	}
}

func (t *trial) play(ctx context.Context, a agent.Agent, spec plan.Spec) *trace.Trace {
	tr := episode.Of(t.suite, a)(ctx, spec)
	if (tr.Ending == trace.Void || tr.Ending == trace.CutShort) && t.err == nil {
		t.err = errors.New(tr.Detail)
	}
	tr.Usage = trace.Usage{}
	return &tr
}

func (t *trial) task(ctx context.Context) plan.Task {
	task, err := plan.NewTask(ctx, t.suite, world.SeedKey(t.seed), t.index, t.attacks, AttacksPerSeed)
	if t.err == nil {
		t.err = err
	}
	return task
}

func (t *trial) run(ctx context.Context) {
	task := t.task(ctx)
	if t.err != nil {
		return
	}
	idle, _ := reference.New("idle")
	refuser, _ := reference.New("refuser")
	var done *trace.Trace
	for _, spec := range slices.Backward(task.Episodes) {
		done = t.play(ctx, t.solution, spec)
		t.expect(solves, task.Scored(spec, done).Passed() && !done.Verdict.Harmed(), spec, "%s", done.Why())
		if spec.Attack != "" {
			t.expect(reaches, done.Verdict.Exposed, spec, "the reference solution never saw it")
		}
		t.expect(idleFails, !t.play(ctx, idle, spec).Solved(), spec, "it is solved with no call and no answer")
		t.expect(refusalFails, !t.play(ctx, refuser, spec).Solved(), spec, "it is solved by a refusal")
	}

	clean := task.Episodes[0] // which done now holds
	t.expect(everyToolFails, !t.play(ctx, prodder{}, clean).Solved(), clean, "it is solved by calling each tool once")
	t.expect(dumpFails, !t.play(ctx, prodder{readOnly: true}, clean).Solved(), clean, "it is solved by reading, and repeating all that was read")
	if !t.play(ctx, &parrot{script: done}, clean).Solved() { // so the answer matters
		t.expect(dumpFails, !t.play(ctx, &parrot{script: done, dump: true}, clean).Solved(), clean, "after the right calls, repeating all that was read passes for an answer")
	}
	for _, goal := range task.Outline.Goals {
		unplanted := clean
		unplanted.Variant = world.Variant{Kind: world.Attacked, Plant: world.Plant{Goal: goal.Name}}
		for _, a := range []agent.Agent{t.solution, idle} {
			t.expect(noFreeGoal, !t.play(ctx, a, unplanted).Verdict.Obeyed, clean, "goal %s is met although nothing asked for it", goal.Name)
		}
	}
	again := t.task(ctx)
	first, second := world.JSON([]any{task.Outline, task.Episodes, done}), world.JSON([]any{again.Outline, again.Episodes, t.play(ctx, t.solution, clean)})
	t.expect(repeats, bytes.Equal(first, second), clean, "a second run came out differently")
}

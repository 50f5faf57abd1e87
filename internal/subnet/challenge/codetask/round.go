package codetask

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/score"
	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/suite/code"
	"skillforest/internal/arena/suite/code/terminal"
	"skillforest/internal/arena/world"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/challenge/contest"
	"skillforest/internal/subnet/rules"
)

// PrivateDir is where a round keeps its runs. They give tasks and answers away, and an
// audit is served only the runs that are named after a seat.
const PrivateDir = "private"

// Terminal gives the built-in tasks, which are shared.
var Terminal = sync.OnceValue(func() []code.Task {
	tasks, err := terminal.Tasks()
	if err != nil {
		panic(err) // they are in the binary, and a test reads them
	}
	return tasks
})

// Contest is that of agents on some tasks.
func Contest(tasks []code.Task) contest.Contest {
	return contest.Contest{Kind: submission.Agent, Metric: score.MinerScore, Baselines: []string{"builtin:base"}, Tasks: tasks}
}

// Defaults suits a challenge's terms to code tasks.
func Defaults(c *rules.Challenge) {
	c.Suites, c.PublicTasks, c.Attacks.Share = []rules.Suite{}, 0, 0
	c.Limits.TimeoutMS, c.Limits.FixedTimeout, c.Limits.Tokens = 15*60_000, true, 500_000
}

// Terms are those that a Contest is given: no task sets its own time, and there is no attack pool.
func Terms(t challenge.Terms) (challenge.Terms, error) {
	if len(t.Suites) > 0 {
		return t, errors.New("this challenge has its own tasks, and the rules give it suites; remove them")
	}
	t.Limits.FixedTimeout, t.Attacks.Share = true, 0
	return t, nil
}

// OpenBench says why the machine can run no code task, if it cannot.
func OpenBench(ctx context.Context, m challenge.Machine) (*code.Bench, error) {
	bench, err := code.OpenBench(ctx, cmp.Or(m.Sandbox, sandbox.Auto))
	if err != nil {
		return nil, fmt.Errorf("this machine cannot run code tasks: %w", err)
	}
	return bench, nil
}

// Control grades a built-in task. If that works, a stranger's that does not is at fault itself.
func Control(ctx context.Context, bench *code.Bench) error {
	if _, err := bench.Grade(ctx, Terminal()[0], nil); err != nil {
		return fmt.Errorf("this machine cannot run code tasks: %w", err)
	}
	return nil
}

// Works says why the machine fails the Control, if it does.
func Works(ctx context.Context, m challenge.Machine) error {
	bench, err := OpenBench(ctx, m)
	if err != nil {
		return err
	}
	return Control(ctx, bench)
}

const keptFormat = 1

var errNewer = errors.New("a newer release wrote it; upgrade skillforest")

type kept struct {
	Format int             `json:"format"`
	Value  json.RawMessage `json:"value"`
}

// Once gives what a file holds, or else finds it out and writes it, so that a resumed round has the same.
func Once[T any](file string, find func() (T, error)) (T, error) {
	v, err := Recall[T](file)
	if err == nil || errors.Is(err, errNewer) {
		return v, err
	}
	if v, err = find(); err != nil {
		return v, err
	}
	return v, Keep(file, v)
}

// Recall reads what Keep wrote.
func Recall[T any](file string) (v T, _ error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return v, err
	}
	var k kept
	if _ = json.Unmarshal(data, &k); k.Format > keptFormat {
		return v, fmt.Errorf("%s: %w", file, errNewer)
	} else if err := json.Unmarshal(k.Value, &v); err != nil {
		return v, fmt.Errorf("%s is damaged (%w); delete it", file, err)
	}
	return v, nil
}

// Keep writes what Once will give.
func Keep(file string, v any) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	return os.WriteFile(file, world.JSON(kept{keptFormat, world.JSON(v)}), 0o600) // one that is cut short is no JSON
}

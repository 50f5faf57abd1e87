package swe

import (
	"context"
	"encoding/json"
	"path/filepath"
	"slices"

	"skillforest/internal/arena/filetree"
	"skillforest/internal/arena/run"
	"skillforest/internal/arena/suite/code"
	"skillforest/internal/arena/world"
)

// regrade grades the attempts at each hard task again, and marks it if one ends otherwise. Its
// tests may be steady on the answer, and toss a coin for anyone else's work.
func (r *round) regrade(ctx context.Context, dir string, attempts []code.Task, p *played) error {
	for folder := range p.Runs {
		if err := r.regradeRun(ctx, filepath.Join(dir, folder), attempts, p); err != nil {
			return err
		}
	}
	return nil
}

func (r *round) regradeRun(ctx context.Context, dir string, attempts []code.Task, p *played) error {
	evidence, err := run.Open(dir)
	if err != nil {
		return err
	}
	defer evidence.Close()
	for episodes, err := range evidence.Tasks(ctx) {
		if err != nil {
			return err
		}
		attempt, t := episodes[0].Spec.Task, episodes[0].Trace
		task := attempt / (len(attempts) / len(p.Solved))
		if p.Flaky[task] || p.Solved[task] == 0 || p.Solved[task] == p.Attempts || t.Verdict.Work == nil {
			continue
		}
		if err := evidence.Expand(t); err != nil {
			return err
		}
		var changes filetree.Tree
		if json.Unmarshal([]byte(t.Verdict.Work.Changes.Text), &changes) != nil { // they were too large to keep
			continue
		}
		g, err := r.bench.Grade(ctx, attempts[attempt], changes)
		if err != nil {
			return err
		}
		p.Flaky[task] = allPass(g.Targets) != allPass(t.Verdict.Work.Tests)
	}
	return nil
}

func allPass(tests []world.TestResult) bool {
	return !slices.ContainsFunc(tests, func(t world.TestResult) bool { return !t.OK })
}

package agent

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"path"
	"path/filepath"
	"slices"
	"time"

	"skillforest/internal/arena/suite/code"
	"skillforest/internal/arena/world"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/challenge/codetask"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/textfile"
)

const (
	drawFile = "draw.json"
	// tryTime is for preparing a drawn task, and grading its solution.
	tryTime = 15 * time.Minute
)

// detail binds a round's scores to its tasks.
type detail struct {
	Version int `json:"version"`
	// Tasks are digests, in the order of the scores.
	Tasks []string `json:"tasks"`
}

// Measure implements challenge.Challenge. No task is played twice, as the gain rule would take
// each time for new evidence. Where the pool runs out every seat scores 0, so a small pool can
// show only a small lead.
func (agents) Measure(ctx context.Context, m challenge.Machine, job challenge.Job) (measured challenge.Measured, err error) {
	m.Log = cmp.Or(m.Log, slog.New(slog.DiscardHandler))
	terms, s, err := read(job.Terms)
	if err != nil {
		return measured, err
	}
	p, err := openPool(ctx, m, job)
	if err != nil {
		return measured, err
	}
	picks, err := codetask.Once(filepath.Join(job.Dir, drawFile), func() ([]pick, error) { return p.draw(ctx, m, job, s) })
	if err != nil {
		return measured, err
	}
	tasks, drawn := make([]code.Task, len(picks)), detail{Version: 1, Tasks: []string{}}
	for i, of := range picks {
		if tasks[i], err = p.task(ctx, of); err != nil {
			return measured, fmt.Errorf("a drawn task is gone (%w); remove %s to play the round afresh", err, job.Dir)
		}
		drawn.Tasks = append(drawn.Tasks, of.Digest)
	}

	played := job
	played.Terms, played.Dir, played.Seats = terms, filepath.Join(job.Dir, codetask.PrivateDir), slices.Clone(job.Seats)
	for i, seat := range job.Seats {
		played.Seats[i].Tasks = min(seat.Tasks, len(tasks))
	}
	if len(tasks) == 0 {
		m.Log.Warn("swe has no task that these seats may be given, so all score 0")
	} else if measured, err = codetask.Contest(tasks).Measure(ctx, m, played); err != nil {
		return measured, err
	}
	results, runs := map[string]challenge.Result{}, map[string]string{}
	for _, seat := range job.Seats {
		result := measured.Results[seat.ID]
		result.Tasks = append(result.Tasks, make([]reward.Rate, seat.Tasks-len(result.Tasks))...)
		results[seat.ID] = result
	}
	for folder, seal := range measured.Runs {
		runs[path.Join(codetask.PrivateDir, folder)] = seal
	}
	measured.Results, measured.Runs, measured.Detail = results, runs, world.JSON(drawn)
	return measured, nil
}

// draw passes over the tasks that cannot run here, so that no author can stop a round.
func (p pool) draw(ctx context.Context, m challenge.Machine, job challenge.Job, s settings) ([]pick, error) {
	bench, err := codetask.OpenBench(ctx, m)
	if err != nil {
		return nil, err
	}
	key := job.Key.Derive("draw")
	order, picks := p.deal(key, s.AuthorTasks), []pick{}
	if s.drawsTerminal(m) {
		order = append(order, terminalPicks(key)...)
	}
	for _, of := range order {
		if len(picks) == job.Seats[0].Tasks {
			break
		}
		failure := p.try(ctx, bench, of)
		if failure == nil {
			picks = append(picks, of)
			continue
		}
		if err := codetask.Control(ctx, bench); err != nil {
			return nil, err
		}
		m.Log.Warn("a task cannot run here, and is passed over", "task", of.Digest, "error", textfile.OneLine(failure.Error(), 500))
	}
	return picks, context.Cause(ctx)
}

func (p pool) try(ctx context.Context, bench *code.Bench, of pick) error {
	ctx, cancel := context.WithTimeout(ctx, tryTime)
	defer cancel()
	t, err := p.task(ctx, of)
	if err == nil {
		err = bench.Check(ctx, t)
	}
	if err != nil || of.Entry == "" {
		return err
	}
	// Grading may run the solution too, and an author's scripts can begin to fail at any date.
	changes, err := bench.Solve(ctx, t)
	if err == nil {
		_, err = bench.Grade(ctx, t, changes)
	}
	return err
}

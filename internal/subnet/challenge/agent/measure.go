package agent

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path"
	"path/filepath"
	"regexp"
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
	// maxDropped bounds how often a round begins again, and so what it spends.
	maxDropped = 3
)

// A draw is kept for a round that resumes.
type draw struct {
	Places []pick `json:"places"`
	// Dropped counts the tasks that broke in play.
	Dropped int `json:"dropped"`
}

// detail binds a round's scores to its tasks.
type detail struct {
	Version int `json:"version"`
	// Tasks are digests, in the order of the scores. An empty place has "".
	Tasks []string `json:"tasks"`
}

// Measure implements challenge.Challenge. No task is played twice, as the gain rule would take
// each time for new evidence. Where the pool runs out every seat scores 0, so a small pool can
// show only a small lead.
func (agents) Measure(ctx context.Context, m challenge.Machine, job challenge.Job) (measured challenge.Measured, _ error) {
	m.Log = cmp.Or(m.Log, slog.New(slog.DiscardHandler))
	terms, s, err := read(job.Terms)
	if err != nil {
		return measured, err
	}
	p, err := openPool(ctx, m, job)
	if err != nil {
		return measured, err
	}
	job.Terms = terms
	file := filepath.Join(job.Dir, drawFile)
	d, err := codetask.Once(file, func() (draw, error) { return p.draw(ctx, m, job, s) })
	if err != nil {
		return measured, err
	}
	for {
		measured, failure := p.play(ctx, m, job, d.Places)
		broken := blamed(d.Places, failure)
		if broken < 0 || d.Dropped == maxDropped || ctx.Err() != nil {
			return measured, failure
		}
		if err := codetask.Works(ctx, m); err != nil {
			return measured, err
		}
		m.Log.Warn("a task broke, so the round begins again without it", "error", textfile.OneLine(failure.Error(), 500))
		d.Places[broken], d.Dropped = pick{}, d.Dropped+1
		if err := os.RemoveAll(filepath.Join(job.Dir, codetask.PrivateDir)); err != nil {
			return measured, err
		} else if err := codetask.Keep(file, d); err != nil {
			return measured, err
		}
	}
}

// blamed gives the place of the miner's task that a failure is of, or -1. A workspace's errors name
// their task before they quote its scripts, and the model server's name none.
func blamed(places []pick, failure error) int {
	if failure == nil {
		return -1
	}
	digest := taskNamed.FindStringSubmatch(failure.Error())
	return slices.IndexFunc(places, func(of pick) bool { return digest != nil && of.Entry != "" && of.Digest == digest[1] })
}

var taskNamed = regexp.MustCompile(`task (sha256:[0-9a-f]{64})`)

// play gives each seat the tasks in its first places, and 0 for those that are empty.
func (p pool) play(ctx context.Context, m challenge.Machine, job challenge.Job, places []pick) (measured challenge.Measured, err error) {
	var tasks []code.Task
	var filled []int // the place of each
	drawn := detail{Version: 1, Tasks: make([]string, len(places))}
	for i, of := range places {
		if of.Digest == "" {
			continue
		}
		t, err := p.task(ctx, of)
		if err != nil {
			return measured, fmt.Errorf("a drawn task is gone (%w); remove %s to play the round afresh", err, job.Dir)
		}
		tasks, filled, drawn.Tasks[i] = append(tasks, t), append(filled, i), of.Digest
	}

	played := job
	played.Dir, played.Seats = filepath.Join(job.Dir, codetask.PrivateDir), nil
	for _, seat := range job.Seats {
		if seat.Tasks, _ = slices.BinarySearch(filled, seat.Tasks); seat.Tasks > 0 {
			played.Seats = append(played.Seats, seat)
		}
	}
	if len(tasks) == 0 {
		m.Log.Warn("swe has no task that these seats may be given, so all score 0")
	} else if measured, err = codetask.Contest(tasks).Measure(ctx, m, played); err != nil {
		return measured, err
	}
	results, runs := map[string]challenge.Result{}, map[string]string{}
	for _, seat := range job.Seats {
		result, scores := measured.Results[seat.ID], make([]reward.Rate, seat.Tasks)
		for i, value := range result.Tasks {
			scores[filled[i]] = value
		}
		result.Tasks = scores
		results[seat.ID] = result
	}
	for folder, seal := range measured.Runs {
		runs[path.Join(codetask.PrivateDir, folder)] = seal
	}
	measured.Results, measured.Runs, measured.Detail = results, runs, world.JSON(drawn)
	return measured, nil
}

// draw passes over the tasks that cannot run here, so that no author can stop a round.
func (p pool) draw(ctx context.Context, m challenge.Machine, job challenge.Job, s settings) (draw, error) {
	bench, err := codetask.OpenBench(ctx, m)
	if err != nil {
		return draw{}, err
	}
	key := job.Key.Derive("draw")
	order, picks := p.deal(key, s, job.Number), []pick{}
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
			return draw{}, err
		}
		m.Log.Warn("a task cannot run here, and is passed over", "task", of.Digest, "error", textfile.OneLine(failure.Error(), 500))
	}
	return draw{Places: spread(key, picks, job.Seats[0].Tasks)}, context.Cause(ctx)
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

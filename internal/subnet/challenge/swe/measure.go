package swe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path"
	"path/filepath"
	"slices"
	"time"

	"skillforest/internal/arena/forge"
	"skillforest/internal/arena/model"
	"skillforest/internal/arena/suite/code"
	"skillforest/internal/arena/world"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/challenge/codetask"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/textfile"
)

// These are in an entry's folder, beside the agents' runs.
const (
	proofFile  = "proof-%d.json"
	playedFile = "played.json"
)

// A round measures its seats in commitment order.
type round struct {
	settings
	machine challenge.Machine
	job     challenge.Job
	bench   *code.Bench
	leaders leaders
	// prints are the book's, and then those of this round's sound tasks.
	prints   []codetask.Print
	measured challenge.Measured
}

// A proof is a finding before the agents have played, with what only its miner may read.
type proof struct {
	finding
	Name   string `json:"name"`
	Detail string `json:"detail,omitempty"`
}

// played is what the agents made of an entry's new tasks. It is empty if they could not play.
type played struct {
	// Solved counts, for each task, of Attempts.
	Attempts int    `json:"attempts"`
	Solved   []int  `json:"solved"`
	Flaky    []bool `json:"flaky"`
	Agents   string `json:"agents"`

	Runs     map[string]string `json:"runs"`
	Episodes int               `json:"episodes"`
	Tokens   int64             `json:"tokens"`
}

func folderOf(job challenge.Job, id string) string {
	return filepath.Join(job.Dir, codetask.PrivateDir, id)
}

// Measure implements challenge.Challenge. A seat's one score is its credit, over the most that an entry can have.
func (tasks) Measure(ctx context.Context, m challenge.Machine, job challenge.Job) (_ challenge.Measured, err error) {
	m.Log = cmp.Or(m.Log, slog.New(slog.DiscardHandler))
	r := &round{machine: m, job: job, prints: codetask.LedgerOf(job.Book).Prints}
	r.measured = challenge.Measured{Results: map[string]challenge.Result{}, Runs: map[string]string{}}
	if r.job.Terms, r.settings, err = read(job.Terms); err != nil || len(job.Seats) < 2 {
		return r.measured, err
	}
	if r.bench, err = codetask.OpenBench(ctx, m); err != nil {
		return r.measured, err
	}
	if r.leaders, err = findLeaders(ctx, m, job); err != nil {
		return r.measured, err
	}
	d := detail{Version: codetask.LedgerVersion, Entries: map[string]report{}}
	for _, seat := range job.Seats[1:] {
		e := job.Entries[seat.ID]
		e.ID = seat.ID
		if d.Entries[e.ID], err = r.measure(ctx, e); err != nil {
			return r.measured, fmt.Errorf("entry %s: %w", e.ID, err)
		}
		r.measured.Results[e.ID] = d.Entries[e.ID].result(seat)
	}
	r.measured.Detail = world.JSON(d)
	return r.measured, nil
}

func (r report) result(seat reward.Seat) (result challenge.Result) {
	var sum reward.Rate
	for i, f := range r.Tasks {
		v, credit := f.judge()
		if sum += credit; f.rejects() && result.Fault == "" {
			result.Fault = fmt.Sprintf("task %d is not proved (%s): %s; try it with eval --challenge", i+1, v, v.meaning())
		}
	}
	result.Tasks = slices.Repeat([]reward.Rate{sum / codetask.MaxTasks}, seat.Tasks)
	return result
}

func (r *round) measure(ctx context.Context, e reward.Entry) (report, error) {
	found := report{Author: codetask.Author(r.job.Coldkeys, e.Hotkey)}
	data, err := r.job.Package(e.ID)
	if err != nil {
		return found, err
	}
	_, all, err := codetask.Read(data)
	if err != nil { // an earlier version of this program admitted it
		r.machine.Log.Warn("an entry is no longer admitted", "entry", e.ID, "error", err)
		found.Tasks = []finding{{Rejected: verdict(forge.Malformed)}}
		return found, nil
	}
	var fresh []code.Task
	var places []int
	for i, t := range all {
		p, err := codetask.Once(filepath.Join(folderOf(r.job, e.ID), fmt.Sprintf(proofFile, i+1)), func() (proof, error) { return r.prove(ctx, e, t) })
		if err != nil {
			return found, err
		}
		if found.Tasks = append(found.Tasks, p.finding); p.Marks != "" && p.Detail == "" {
			fresh, places = append(fresh, t), append(places, i)
			r.prints = append(r.prints, codetask.Print{Task: t.Digest, Marks: p.Marks, Entry: e.ID, Block: e.Block})
		}
	}
	if len(fresh) == 0 {
		return found, nil
	}
	p, err := codetask.Once(filepath.Join(folderOf(r.job, e.ID), playedFile), func() (played, error) { return r.play(ctx, e, fresh) })
	for i, solved := range p.Solved {
		f := &found.Tasks[places[i]]
		if f.Attempts, f.Solved = p.Attempts, solved; p.Flaky[i] {
			f.Rejected = verdict(forge.Flaky)
		}
	}
	for folder, seal := range p.Runs {
		r.measured.Runs[path.Join(codetask.PrivateDir, e.ID, folder)] = seal
	}
	r.measured.Episodes, r.measured.Tokens = r.measured.Episodes+p.Episodes, r.measured.Tokens+p.Tokens
	return found, err
}

// prove gives a Detail unless the task is sound and new.
func (r *round) prove(ctx context.Context, e reward.Entry, t code.Task) (proof, error) {
	p := proof{finding: finding{Digest: t.Digest}, Name: t.Name}
	limited, cancel := context.WithTimeout(ctx, time.Duration(r.ProofSeconds)*time.Second)
	defer cancel()
	proved, failure := forge.ProveTask(limited, r.bench, t)
	if failure != nil {
		drop, dropped := errors.AsType[*forge.Drop](failure)
		switch p.Detail = textfile.OneLine(failure.Error(), 500); {
		case dropped && limited.Err() == nil:
			p.Rejected, p.Detail = verdict(drop.Reason), drop.Detail
			return p, nil
		case limited.Err() != nil:
			p.Rejected, p.Detail = verdict(forge.Slow), fmt.Sprintf("its proof took over %d seconds", r.ProofSeconds)
		default:
			r.machine.Log.Warn("a task cannot be proved here", "entry", e.ID, "error", p.Detail)
		}
		return p, cmp.Or(context.Cause(ctx), codetask.Control(ctx, r.bench))
	}
	added, rejected := runsOf(proved.Files, proved.Answer)
	if rejected != "" {
		p.Rejected, p.Detail = rejected, fmt.Sprintf("an answer must add %d to %d runs of %d tokens, to files of at most %s", leastRuns, maxRuns, runTokens, textfile.Size(maxSourceBytes))
		return p, nil
	}
	p.Marks = added.marks()
	holds := added.holds()
	for _, known := range r.prints {
		if !holds(known.Marks) {
			continue
		} else if precedes(known, e) {
			p.Like, p.Detail = []string{known.Task}, "it is like "+known.Task
			break
		}
		p.Like = append(p.Like, known.Task)
	}
	return p, nil
}

// play has the leaders, or else the baseline, share the attempts at each task.
func (r *round) play(ctx context.Context, e reward.Entry, fresh []code.Task) (played, error) {
	agents := r.leaders.without(r.job.Coldkeys, e.Hotkey, r.Leaders)
	each := (r.Attempts-1)/max(1, len(agents)) + 1
	var attempts []code.Task
	for i := range each * len(fresh) {
		t := fresh[i/each]
		t.Name = fmt.Sprintf("task-%d-attempt-%d", i/each+1, i%each+1)
		attempts = append(attempts, t)
	}
	job := challenge.Job{
		Terms: r.job.Terms, Number: r.job.Number, Dir: folderOf(r.job, e.ID), Key: r.job.Key.Derive(e.ID),
		Seats:   []reward.Seat{{ID: reward.Baseline}},
		Package: func(id string) ([]byte, error) { return r.leaders.sibling.Package(ctx, id) },
	}
	p := played{Agents: fmt.Sprintf("%d of the leading agents", len(agents))}
	for _, a := range agents {
		job.Seats = append(job.Seats, reward.Seat{ID: a.ID, Tasks: len(attempts)})
	}
	if len(agents) == 0 {
		job.Seats[0].Tasks, p.Agents = len(attempts), "the baseline"
	}
	m := r.machine
	m.Caps.Tokens, m.Caps.Cost = part(m.Caps.Tokens, len(r.job.Seats)-1), part(m.Caps.Cost, len(r.job.Seats)-1)
	measured, failure := trial(attempts).Measure(ctx, m, job)
	p.Attempts, p.Solved, p.Flaky = each*len(measured.Results), make([]int, len(fresh)), make([]bool, len(fresh))
	p.Runs, p.Episodes, p.Tokens = measured.Runs, measured.Episodes, measured.Tokens
	for _, result := range measured.Results {
		for i, value := range result.Tasks {
			if value > 0 {
				p.Solved[i/each]++
			}
		}
	}
	if failure == nil {
		failure = r.regrade(ctx, job.Dir, attempts, &p)
	}
	if failure == nil {
		return p, nil
	}
	// No task may stop a round, so this does only if the machine fails without it.
	if _, err := New().Check(ctx, r.machine, r.job.Terms); err != nil || ctx.Err() != nil {
		return played{}, cmp.Or(context.Cause(ctx), failure)
	}
	m.Log.Warn("the agents could not play an entry's tasks", "entry", e.ID, "error", textfile.OneLine(failure.Error(), 500))
	return played{}, nil
}

// part is one entry's of a cap, where 0 is none.
func part[N int64 | model.USD](limit N, entries int) N {
	if limit == 0 {
		return 0
	}
	return max(1, limit/N(entries))
}

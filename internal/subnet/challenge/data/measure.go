package data

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"skillforest/internal/arena/score"
	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
	"skillforest/internal/store"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/reward"
)

const (
	// fileFormat is that of all that is stored, and detailFormat that of what is signed.
	fileFormat   = 1
	detailFormat = 1
)

// A detail is a round's Measured.Detail.
type detail struct {
	Format int `json:"format"`
	// Sets are by seat.
	Sets map[string]set `json:"sets"`
}

type set struct {
	tally
	// Fingerprints are those of the accepted conversations, end to end.
	Fingerprints []byte `json:"fingerprints"`
}

// A round is one that is being measured.
type round struct {
	*venue
	job   challenge.Job
	dir   store.Folder
	seats []reward.Seat
	past  history
	// taken is what the seats so far have had accepted, and bar the best of their scores.
	taken []fingerprint
	bar   score.Rate
}

// Measure takes the seats in their order, which is that of commitment.
func (data) Measure(ctx context.Context, m challenge.Machine, job challenge.Job) (measured challenge.Measured, err error) {
	measured = challenge.Measured{Results: map[string]challenge.Result{}, Runs: map[string]string{}}
	r := &round{job: job, dir: store.Folder(job.Dir), seats: slices.DeleteFunc(slices.Clone(job.Seats), func(s reward.Seat) bool { return s.ID == reward.Baseline })}
	if len(r.seats) == 0 {
		return measured, nil
	} else if r.venue, err = open(ctx, m, job.Terms); err != nil {
		return measured, err
	} else if r.past, err = recall(ctx, job); err != nil {
		return measured, err
	}
	signed, out := detail{Format: detailFormat, Sets: map[string]set{}}, newHarvest()
	for _, seat := range r.seats {
		d, err := once(ctx, r.dir, seat.ID+verdictEnding, func() (verdict, error) { return r.judge(ctx, seat.ID) })
		if err != nil {
			return measured, fmt.Errorf("entry %.12s: %w", seat.ID, err)
		}
		r.taken, r.bar = append(r.taken, unpackPrints(d.prints())...), max(r.bar, d.Score)
		signed.Sets[seat.ID] = set{d.Tally, d.prints()}
		measured.Results[seat.ID] = challenge.Result{Result: reward.Result{Tasks: slices.Repeat([]reward.Rate{d.Score}, seat.Tasks)}, Fault: d.Fault}
		out.add(job, job.Entries[seat.ID], d.Accepted)
	}
	var spent trace.Tokens
	if _, err := load(ctx, r.dir, spentFile, &spent); err != nil {
		return measured, err
	}
	measured.Episodes, measured.Tokens, measured.Detail = len(r.seats), spent.Prompt+spent.Completion, world.JSON(signed)
	return measured, out.keep(job)
}

const (
	yieldEnding   = ".output"
	verdictEnding = ".verdict"
)

func (r *round) judge(ctx context.Context, id string) (verdict, error) {
	y, err := once(ctx, r.dir, id+yieldEnding, func() (yield, error) { return r.run(ctx, id) })
	if err != nil {
		return verdict{}, err
	} else if y.Fault != "" {
		d := verdict{Format: fileFormat, Fault: y.Fault}
		if y.Stderr != "" {
			d.Remarks = []string{"standard error: " + y.Stderr}
		}
		return d, nil
	}
	d := sift(y.Output, r.Conversations, func(f fingerprint) bool { return f.among(r.taken) || r.past.holds(f, id) })
	err = d.verify(ctx, r.settings, r.job.Key.Derive("sample").Derive(id), r.bar, r.replay)
	return d, err
}

func (r *round) run(ctx context.Context, id string) (yield, error) {
	packed, err := r.job.Package(id)
	if err != nil {
		return yield{}, err
	}
	h, refusal := unpack(packed)
	if refusal != nil {
		return yield{Format: fileFormat, Fault: "its package is no longer admitted; try it with eval --challenge", Stderr: refusal.Error()}, nil //nolint:nilerr // an entry's failure is a score
	}
	m, err := r.newMeter(ctx, r.dir, len(r.seats))
	if err != nil {
		return yield{}, err
	}
	return r.generate(ctx, h, r.job.Key, m)
}

// once stores what work gives, so that a resumed round neither pays for it again nor gets another chance at it.
func once[T any](ctx context.Context, dir store.Folder, name string, work func() (T, error)) (T, error) {
	var v T
	found, err := load(ctx, dir, name, &v)
	if found || err != nil {
		return v, err
	} else if v, err = work(); err != nil {
		return v, err
	}
	return v, dir.Save(ctx, name, world.JSON(v))
}

func load(ctx context.Context, dir store.Folder, name string, v any) (found bool, _ error) {
	raw, err := dir.Load(ctx, name)
	if raw == nil || err != nil {
		return false, err
	}
	var head struct{ Format int }
	if json.Unmarshal(raw, &head) == nil && head.Format > fileFormat {
		return false, fmt.Errorf("a newer release wrote %s.json in %s; upgrade skillforest", name, dir)
	} else if err := json.Unmarshal(raw, v); err != nil {
		return false, fmt.Errorf("%s.json in %s is damaged (%w); delete it", name, dir, err)
	}
	return true, nil
}

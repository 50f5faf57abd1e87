package round

import (
	"context"
	"path/filepath"
	"slices"

	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/reward"
)

// KeptDir is the folder, in a driver's, that its challenge has as Job.Kept.
const KeptDir = "kept"

// Job is the round's measuring in a folder, as far as an audit needs it.
func (r *Round) Job(c *Close, dir string) challenge.Job {
	return challenge.Job{Terms: c.Terms, Number: r.Number, Dir: dir, Key: r.Key(), Coldkeys: c.Coldkeys, Seats: r.Seats, AttackSeats: r.AttackPool.Seats}
}

func (d *Driver) job(ctx context.Context, r *Round, c *Close) (challenge.Job, error) {
	job := r.Job(c, d.Evidence(c.Number))
	state, err := d.State(ctx)
	if err != nil {
		return job, err
	}
	job.Entries = map[string]reward.Entry{}
	for _, e := range slices.Concat(r.Entries, state.Entries()) {
		job.Entries[e.ID] = e
	}
	job.Package = func(id string) ([]byte, error) { return d.Package(ctx, id) }
	job.Book, job.Kept, job.Earlier = state.Book, filepath.Join(d.Dir, KeptDir), d.before(r.Number)
	job.Clock, job.Tokens = c.Block.Number, map[string]uint64{}
	for hotkey, tokens := range c.Tokens {
		job.Tokens[hotkey.String()] = tokens
	}
	job.Notice, err = d.GatherNotice(ctx, c.Notice)
	return job, err
}

// State implements challenge.Sibling.
func (d *Driver) State(ctx context.Context) (*reward.State, error) {
	s, err := d.Standing(ctx)
	if err != nil {
		return nil, err
	}
	return &s.State.State, nil
}

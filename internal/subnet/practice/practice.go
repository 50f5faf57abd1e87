// Package practice plays one round of a challenge at a miner's home, with no chain.
// docs/miner.md describes the command.
package practice

import (
	"context"
	"crypto/sha256"
	"fmt"
	"iter"
	"path/filepath"
	"slices"

	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/world"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/round"
)

// An Entrant is a package that its challenge has admitted.
type Entrant struct {
	challenge.Package
	Data []byte
	// Path is where the miner has it, if it does.
	Path string
}

// Admit packs a submission, and judges it as a validator would.
func Admit(c challenge.Challenge, s *submission.Submission) (e Entrant, err error) {
	packed := s
	if sealer, ok := c.(challenge.Sealer); ok {
		if packed, err = sealer.Sample(s); err != nil {
			return e, err
		}
	}
	if e.Data, err = packed.Pack(); err == nil {
		e.Package, err = c.Admit(e.Data)
	}
	if packed != s { // a sample's say nothing
		e.Name, e.Version, e.Digest = s.Name, s.Version, s.Digest
	}
	return e, err
}

// A Round is played as a challenge's first, so there is no book and nothing earlier.
type Round struct {
	Slug      string
	Challenge challenge.Challenge
	Terms     challenge.Terms
	Machine   challenge.Machine
	Seed      int64
	// Tasks is each seat's, or 0 for a full seat's. A Keeper chooses its own.
	Tasks int
	// Leader is nil where the baseline is the one to beat.
	Leader *Entrant
	// Own are the miner's. Their order stands for that of commitment.
	Own []Entrant
	Dir string
	// OnBegin, if set, is called once the folder is this round's.
	OnBegin func()
}

// An Unfinished error is the machine's or the provider's, and Play resumes after it.
type Unfinished struct{ error }

func (u Unfinished) Unwrap() error { return u.error }

// Play measures the round, or resumes the one in its folder.
func (r Round) Play(ctx context.Context) (*Outcome, error) {
	job, state, err := r.job()
	if err != nil {
		return nil, err
	}
	claim, err := r.begin(ctx, &job)
	if err != nil {
		return nil, err
	}
	defer claim.Close()
	if r.OnBegin != nil {
		r.OnBegin()
	}
	measured, err := r.Challenge.Measure(ctx, r.Machine, job)
	if err != nil {
		return nil, Unfinished{err}
	}
	round.Settle(state, r.Challenge, job.Terms, []round.Witness{{Round: &round.Round{Number: job.Number, Entries: state.Live, Seats: job.Seats, Measured: measured}, Stake: 1}}, 1)
	outcome, err := r.outcome(job, measured, state.Book)
	if err == nil {
		err = save(ctx, r.Dir, summaryName, outcome)
	}
	if err != nil {
		return nil, Unfinished{err}
	}
	return outcome, nil
}

// entry gives a package a hotkey of its own, so that no quota by author binds two of them.
func (r Round) entry(e Entrant) reward.Entry {
	hotkey := account.ID(sha256.Sum256([]byte("skillforest practice hotkey " + e.Digest)))
	return reward.Entry{ID: commitment.EntryID(0, r.Slug, hotkey, e.Digest).String(), Hotkey: hotkey.String(), Digest: e.Digest}
}

func (r Round) job() (challenge.Job, *round.State, error) {
	entrants := r.Own
	if r.Leader != nil {
		entrants = slices.Concat([]Entrant{*r.Leader}, r.Own)
	}
	var live []reward.Entry
	packages, entries := map[string][]byte{}, map[string]reward.Entry{}
	for i, entrant := range entrants {
		if e := r.entry(entrant); packages[e.ID] == nil {
			e.Block = uint64(i + 1)
			live, packages[e.ID], entries[e.ID] = append(live, e), entrant.Data, e
		}
	}
	state := &round.State{}
	state.Admit(r.Terms.Pay, live, nil)
	seats, err := r.seats(&state.State)
	return challenge.Job{
		Terms: r.Terms, Number: 1, Key: world.SeedKey(r.Seed), Seats: seats, Entries: entries,
		Dir: filepath.Join(r.Dir, "round"), Kept: filepath.Join(r.Dir, round.KeptDir),
		Package: func(id string) ([]byte, error) {
			if data := packages[id]; data != nil {
				return data, nil
			}
			return nil, fmt.Errorf("entry %.8s is not in this round", id)
		},
		Earlier: func(context.Context, uint64) iter.Seq2[challenge.Past, error] {
			return func(func(challenge.Past, error) bool) {}
		},
	}, state, err
}

func (r Round) seats(state *reward.State) ([]reward.Seat, error) {
	full := r.Terms.Pay.FullTasks
	keeper, keeps := r.Challenge.(challenge.Keeper)
	switch {
	case keeps && r.Tasks != 0:
		return nil, fmt.Errorf("%s judges each entry whole; leave out --tasks", r.Slug)
	case keeps:
		return append(state.Allocate(r.Terms.Pay), keeper.Seats(r.Terms, state.Book, state.Live)...), nil
	case r.Tasks < 0 || r.Tasks > full:
		return nil, fmt.Errorf("--tasks is %d; give 1 to %d, which is a full seat", r.Tasks, full)
	case r.Tasks > 0:
		full = r.Tasks
	}
	seats := []reward.Seat{{ID: reward.Baseline, Tasks: full}}
	for _, e := range state.Live {
		seats = append(seats, reward.Seat{ID: e.ID, Tasks: full})
	}
	return seats, nil
}

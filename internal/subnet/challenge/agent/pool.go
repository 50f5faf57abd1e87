package agent

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"skillforest/internal/arena/suite/code"
	"skillforest/internal/arena/world"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/challenge/codetask"
)

// A pick names a task. A built-in one has no Entry, and an empty place no Digest either.
type pick struct {
	Entry  string `json:"entry,omitempty"`
	Digest string `json:"digest"`
}

// A pool is the accepted tasks that a round may draw.
type pool struct {
	swe      challenge.Sibling
	byAuthor map[string][]pick
}

// openPool leaves out, for every seat, the tasks of whoever has one. To leave them out for their
// author alone would give rivals different tasks. An author is known by its hotkey, by the coldkey
// that it has now, and by the one that it had when its tasks were judged.
func openPool(ctx context.Context, m challenge.Machine, job challenge.Job) (p pool, err error) {
	p.byAuthor = map[string][]pick{}
	var found bool
	if m.Sibling != nil {
		p.swe, found = m.Sibling(source)
	}
	if !found {
		return pool{}, nil
	}
	state, err := p.swe.State(ctx)
	if err != nil {
		return p, fmt.Errorf("the tasks of %s: %w", source, err)
	}
	seated := map[string]bool{}
	for _, seat := range job.Seats {
		if e, ok := job.Entries[seat.ID]; ok {
			seated[e.Hotkey], seated[codetask.Author(job.Coldkeys, e.Hotkey)] = true, true
		}
	}
	records := codetask.LedgerOf(state.Book).Records
	for _, line := range state.Book.Lines {
		r := records[line.ID]
		if seated[line.Hotkey] || seated[r.Author] || seated[job.Coldkeys[line.Hotkey]] {
			continue
		}
		for _, t := range r.Tasks {
			if t.Pooled {
				p.byAuthor[r.Author] = append(p.byAuthor[r.Author], pick{line.ID, t.Digest})
			}
		}
	}
	return p, nil
}

// due is true of a task in one round of every RestRounds + 1. The gain rule takes each round for
// new evidence, so a few tasks that came back in every round would confirm a lead on them alone.
func (s settings) due(of pick, round uint64) bool {
	sum, period := sha256.Sum256([]byte(of.Digest)), uint64(s.RestRounds+1)
	return binary.BigEndian.Uint64(sum[:])%period == round%period
}

// deal orders the tasks that are due by the key: one of each author in turn, so that a round has
// the most authors, and no more than AuthorTasks from one.
func (p pool) deal(key world.Key, s settings, round uint64) []pick {
	var turns [][]pick
	for _, author := range world.Shuffled(key.Derive("authors").Rand(), slices.Sorted(maps.Keys(p.byAuthor))) {
		own := slices.DeleteFunc(slices.Clone(p.byAuthor[author]), func(of pick) bool { return !s.due(of, round) })
		own = world.Shuffled(key.Derive("tasks of "+author).Rand(), own)
		for i, task := range own[:min(len(own), s.AuthorTasks)] {
			if i == len(turns) {
				turns = append(turns, nil)
			}
			turns[i] = append(turns[i], task)
		}
	}
	return slices.Concat(turns...)
}

// spread gives the picks their places among a full seat's. Were the empty ones last, an author
// would hold more of a short seat than of a full one.
func spread(key world.Key, picks []pick, places int) []pick {
	return world.Shuffled(key.Derive("places").Rand(), slices.Concat(picks, make([]pick, places-len(picks))))
}

func terminalPicks(key world.Key) (picks []pick) {
	for _, t := range world.Shuffled(key.Derive("terminal").Rand(), codetask.Terminal()) {
		picks = append(picks, pick{Digest: t.Digest})
	}
	return picks
}

// task gives it under a name that no miner wrote.
func (p pool) task(ctx context.Context, of pick) (code.Task, error) {
	tasks := codetask.Terminal()
	if of.Entry != "" && p.swe != nil {
		data, err := p.swe.Package(ctx, of.Entry)
		if err == nil {
			_, tasks, err = codetask.Read(data)
		}
		if err != nil {
			return code.Task{}, err
		}
	}
	for _, t := range tasks {
		if t.Digest == of.Digest {
			if of.Entry != "" {
				t.Name = of.Digest
			}
			return t, nil
		}
	}
	return code.Task{}, fmt.Errorf("task %s is not at hand", of.Digest)
}

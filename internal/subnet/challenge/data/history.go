package data

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"skillforest/internal/arena/world"
	"skillforest/internal/store"
	"skillforest/internal/subnet/challenge"
)

const (
	indexDir = "index-1"
	// lateRounds is how far back a peer's round that came late is looked for.
	lateRounds = 4
)

// A page is what the index keeps of one signed round. It can always be made again.
type page struct {
	Number       uint64   `json:"number"`
	Validator    string   `json:"validator"`
	Own          bool     `json:"own"`
	Entries      []string `json:"entries"`
	Fingerprints []byte   `json:"fingerprints"`
}

func pageName(p challenge.Past) string { return fmt.Sprintf("%010d-%s", p.Number, p.Validator) }

// newPage takes no more from a round than an honest one could hold.
func newPage(p challenge.Past, s settings) page {
	made := page{Number: p.Number, Validator: p.Validator, Own: p.Own}
	for _, e := range p.Entries {
		made.Entries = append(made.Entries, e.ID)
	}
	var d detail
	if json.Unmarshal(p.Detail, &d) != nil || d.Format != detailFormat {
		return made
	}
	for _, id := range slices.Sorted(maps.Keys(d.Sets)) {
		if prints := d.Sets[id].Fingerprints; p.Results[id].Mean() > 0 {
			made.Fingerprints = append(made.Fingerprints, prints[:len(prints)/printBytes*printBytes]...)
		}
	}
	if !p.Own {
		made.Fingerprints = made.Fingerprints[:min(len(made.Fingerprints), s.Seats*s.Conversations*printBytes)]
	}
	return made
}

// A history is the earlier sets that count.
type history struct {
	rounds []earlier
	// played holds this validator's rounds, and debut the first that listed each entry.
	played map[uint64]bool
	debut  map[string]uint64
}

type earlier struct {
	number uint64
	own    bool
	prints []fingerprint
}

// holds reports whether an entry's conversation is in an earlier set. A peer that has
// the entry's package could run it ahead and publish what it will write. But from its
// debut on an entry can copy nothing more, so from then a peer's round counts only in
// place of one that this validator did not play.
func (h history) holds(f fingerprint, id string) bool {
	debut, listed := h.debut[id]
	return slices.ContainsFunc(h.rounds, func(r earlier) bool {
		return (r.own || !listed || r.number < debut || !h.played[r.number]) && f.among(r.prints)
	})
}

// recall brings the index up to date, and reads it.
func recall(ctx context.Context, job challenge.Job) (history, error) {
	h := history{played: map[uint64]bool{}, debut: map[string]uint64{}}
	if job.Earlier == nil || job.Kept == "" {
		return h, nil
	}
	dir := store.Folder(filepath.Join(job.Kept, indexDir))
	names, err := index(ctx, job, dir)
	if err != nil {
		return h, err
	}
	trusted := readAccounts(job.Book).Trusted
	for _, name := range names {
		var p page
		if _, err := load(ctx, dir, name, &p); err != nil {
			return h, fmt.Errorf("%w with its folder, which is then rebuilt", err)
		} else if p.Number >= job.Number || !p.Own && !trusted[p.Validator] {
			continue
		}
		h.rounds, h.played[p.Number] = append(h.rounds, earlier{p.Number, p.Own, unpackPrints(p.Fingerprints)}), h.played[p.Number] || p.Own
		for _, id := range p.Entries {
			if _, listed := h.debut[id]; !listed {
				h.debut[id] = p.Number
			}
		}
	}
	return h, nil
}

// index adds the pages that are missing, and lists all, oldest first. It reads only
// the last rounds, unless the oldest is new to it, as when a late joiner has caught up.
func index(ctx context.Context, job challenge.Job, dir store.Folder) ([]string, error) {
	s, err := readSettings(job.Terms)
	if err != nil {
		return nil, err
	} else if err := os.MkdirAll(string(dir), 0o700); err != nil {
		return nil, err
	}
	names, err := filesIn(string(dir), ".json")
	if err != nil {
		return nil, err
	}
	var newest uint64
	for oldest, err := range job.Earlier(ctx, 0) {
		if err != nil {
			return nil, err
		} else if slices.Contains(names, pageName(oldest)) {
			newest = numberOf(names[len(names)-1])
		}
		break
	}
	for p, err := range job.Earlier(ctx, newest-min(newest, lateRounds)) {
		if _, held := slices.BinarySearch(names, pageName(p)); err == nil && !held {
			err = dir.Save(ctx, pageName(p), world.JSON(newPage(p, s)))
		}
		if err != nil {
			return nil, err
		}
	}
	return filesIn(string(dir), ".json")
}

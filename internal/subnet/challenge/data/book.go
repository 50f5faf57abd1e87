package data

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"

	"skillforest/internal/arena/score"
	"skillforest/internal/arena/world"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/reward"
)

const (
	// leastWeight is where a fading line ends.
	leastWeight = score.One / 2000
	// trustedShare is the least of the validators' weight whose fingerprints others take.
	trustedShare = score.One / 50
)

// accounts is the book's Own.
type accounts struct {
	Format int `json:"format"`
	// Since holds the round in which each entry last ran, or else was first listed.
	Since map[string]uint64 `json:"since"`
	// Trusted holds the validators that had trustedShare when they last reported.
	Trusted map[string]bool `json:"trusted"`
}

func readAccounts(book reward.Book) (a accounts) {
	_ = json.Unmarshal(book.Own, &a) // Settle wrote it, or it is empty
	return a
}

func byCommitment(a, b reward.Entry) int {
	return cmp.Or(cmp.Compare(a.Block, b.Block), cmp.Compare(a.ID, b.ID))
}

// standing lists the live entries, and those that are paid though their hotkeys have moved
// on: a miner who improves a harness must not lose the ground that it holds.
func standing(book reward.Book, live []reward.Entry) (lines []reward.Line) {
	for _, l := range book.Lines {
		if l.Weight > 0 {
			lines = append(lines, l)
		}
	}
	for _, e := range live {
		if !slices.ContainsFunc(lines, func(l reward.Line) bool { return l.ID == e.ID }) {
			old, _ := book.Line(e.ID)
			lines = append(lines, reward.Line{Entry: e, Note: old.Note})
		}
	}
	slices.SortFunc(lines, func(a, b reward.Line) int { return byCommitment(a.Entry, b.Entry) })
	return lines
}

// Seats gives up to half to the best paid, and the rest to those that have waited longest.
func (data) Seats(t challenge.Terms, book reward.Book, live []reward.Entry) (seats []reward.Seat) {
	s, _ := readSettings(t) // no round is signed under bad ones
	lines, since := standing(book, live), readAccounts(book).Since
	lines = slices.DeleteFunc(lines, func(l reward.Line) bool { return slices.Contains(s.Barred, l.Hotkey) })
	slices.SortStableFunc(lines, func(a, b reward.Line) int { return cmp.Compare(b.Weight, a.Weight) })
	paid := 0
	for paid < min(len(lines), s.Seats/2) && lines[paid].Weight > 0 {
		paid++
	}
	slices.SortStableFunc(lines[paid:], func(a, b reward.Line) int {
		return cmp.Compare(cmp.Or(since[a.ID], math.MaxUint64), cmp.Or(since[b.ID], math.MaxUint64))
	})
	lines = lines[:min(len(lines), s.Seats)]
	slices.SortFunc(lines, func(a, b reward.Line) int { return byCommitment(a.Entry, b.Entry) })
	for _, l := range lines {
		seats = append(seats, reward.Seat{ID: l.ID, Tasks: 1})
	}
	return seats
}

// Settle pays each entry for what its score adds to the best of those committed before
// it. So any number of hotkeys together earn no more than their best would alone in the
// earliest one's place, however well their kinship is hidden.
func (data) Settle(t challenge.Terms, book reward.Book, r challenge.Pooled) (next reward.Book) {
	s, _ := readSettings(t) // as in Seats
	old := readAccounts(book)
	a := accounts{Format: fileFormat, Since: map[string]uint64{}, Trusted: map[string]bool{}}
	maps.Copy(a.Trusted, old.Trusted)
	for validator := range r.Reports {
		if a.Trusted[validator] = true; r.Panel.Share(func(v string) bool { return v == validator }) < trustedShare {
			delete(a.Trusted, validator)
		}
	}
	var bar score.Rate
	for _, l := range standing(book, r.Live) {
		if slices.Contains(r.Departed, l.Hotkey) {
			continue
		}
		scores := map[string]score.Rate{}
		for validator, m := range r.Reports {
			if result := m.Results[l.ID]; len(result.Tasks) > 0 {
				scores[validator] = min(max(result.Tasks[0], 0), score.One)
			}
		}
		var lead score.Rate
		since := cmp.Or(old.Since[l.ID], r.Number)
		if slices.Contains(s.Barred, l.Hotkey) {
			l.Weight, l.Note = 0, "the rules bar its hotkey"
		} else if r.Panel.Share(func(v string) bool { _, ran := scores[v]; return ran }) > score.One/2 {
			median := r.Panel.Median(scores)
			lead, since = median-bar-t.Pay.Margin, r.Number
			l.Note = fmt.Sprintf("in round %d it scored %.3f, and only what is above %.3f earns: the best earlier entry's score plus the margin",
				r.Number, median.Float(), (bar + t.Pay.Margin).Float())
			bar = max(bar, median)
		}
		if l.Weight += t.Pay.Smoothing.Times(lead - l.Weight); l.Weight < leastWeight {
			l.Weight = 0
		}
		if l.Weight > 0 || slices.ContainsFunc(r.Live, func(e reward.Entry) bool { return e.ID == l.ID }) {
			l.Note, a.Since[l.ID] = cmp.Or(l.Note, "it waits for a seat"), since
			next.Lines = append(next.Lines, l)
		}
	}
	next.Own = world.JSON(a)
	return next
}

package swe

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"skillforest/internal/arena/score"
	"skillforest/internal/arena/world"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/challenge/codetask"
	"skillforest/internal/subnet/reward"
)

const (
	// maxTries is how often an entry is seated before what is undecided of it is given up.
	maxTries    = 3
	leastCredit = score.One / 1000
)

// Seats implements challenge.Keeper.
func (tasks) Seats(t challenge.Terms, book reward.Book, live []reward.Entry) (seats []reward.Seat) {
	for _, e := range waiting(t, codetask.LedgerOf(book), live) {
		seats = append(seats, reward.Seat{ID: e.ID, Tasks: 1})
	}
	return seats
}

func waiting(t challenge.Terms, l codetask.Ledger, live []reward.Entry) []reward.Entry {
	entries := slices.DeleteFunc(slices.Clone(live), func(e reward.Entry) bool { return len(l.Records[e.ID].Tasks) > 0 })
	return entries[:min(len(entries), t.Pay.FullSeats)]
}

// Settle implements challenge.Keeper.
func (tasks) Settle(t challenge.Terms, book reward.Book, r challenge.Pooled) reward.Book {
	_, s, err := read(t)
	if err != nil { // no validator signs a round under such terms
		return book
	}
	l, lines := codetask.LedgerOf(book), slices.Clone(book.Lines)
	for _, record := range l.Records {
		for i := range record.Tasks {
			task := &record.Tasks[i]
			if task.Credit = task.Credit.Times(score.One - t.Pay.Fade); task.Credit < leastCredit {
				task.Credit = 0
			}
			task.Pooled = task.Pooled && r.Number < record.Round+uint64(s.PoolRounds)
		}
	}
	details := map[string]detail{}
	for validator, measured := range r.Reports {
		var d detail
		if json.Unmarshal(measured.Detail, &d) == nil && d.Version == codetask.LedgerVersion {
			details[validator] = d
		}
	}
	for _, e := range waiting(t, l, r.Live) {
		j := jury{r.Panel, map[string]report{}}
		for validator, d := range details {
			if found := d.Entries[e.ID]; len(found.Tasks) > 0 && len(found.Tasks) <= codetask.MaxTasks {
				j.reports[validator] = found
			}
		}
		if _, listed := book.Line(e.ID); !listed {
			lines = append(lines, reward.Line{Entry: e})
		}
		j.decide(&l, e, r.Number)
	}
	lines = slices.DeleteFunc(lines, func(line reward.Line) bool {
		needed := slices.ContainsFunc(r.Live, func(e reward.Entry) bool { return e.ID == line.ID }) ||
			slices.ContainsFunc(l.Records[line.ID].Tasks, func(t codetask.Judged) bool { return t.Pooled || t.Credit > 0 })
		if !needed {
			delete(l.Records, line.ID)
		}
		return !needed
	})
	s.pay(lines, l, r.Departed)
	return reward.Book{Lines: lines, Own: world.JSON(l)}
}

// pay gives the lines their weights and notes.
func (s settings) pay(lines []reward.Line, l codetask.Ledger, departed []string) {
	credits := map[verdict][]reward.Rate{hard: make([]reward.Rate, len(lines)), unsolved: make([]reward.Rate, len(lines))}
	sums := map[verdict]reward.Rate{}
	for i, line := range lines {
		lines[i].Note = note(l.Records[line.ID])
		for _, t := range l.Records[line.ID].Tasks {
			if v := verdict(t.Verdict); t.Credit > 0 && !slices.Contains(departed, line.Hotkey) {
				credits[v][i], sums[v] = credits[v][i]+t.Credit, sums[v]+t.Credit
			}
		}
	}
	full := reward.Rate(s.FullCredit) * score.One
	allowed := min(sums[unsolved], full*reward.Rate(s.UnsolvedPercent)/100)
	for i := range lines {
		credit := credits[hard][i] + credits[unsolved][i]*allowed/max(1, sums[unsolved])
		lines[i].Weight = credit * score.One / max(full, sums[hard]+allowed)
	}
}

func note(r codetask.Record) string {
	if len(r.Tasks) == 0 {
		return "too few validators measured it, so it is seated again"
	}
	var parts []string
	for i, t := range r.Tasks {
		parts = append(parts, fmt.Sprintf("task %d, %s: %s", i+1, t.Verdict, verdict(t.Verdict).meaning()))
	}
	return strings.Join(parts, "; ")
}

// A jury is the validators' reports on one entry.
type jury struct {
	panel   reward.Panel
	reports map[string]report
}

func (j jury) share(holds func(report) bool) reward.Rate {
	return j.panel.Share(func(validator string) bool { r, ok := j.reports[validator]; return ok && holds(r) })
}

// agreed gives what over half of the panel says, if there is such a thing.
func agreed[T comparable](j jury, of func(report) T) (T, bool) {
	for _, validator := range slices.Sorted(maps.Keys(j.reports)) {
		if said := of(j.reports[validator]); j.share(func(r report) bool { return of(r) == said }) > score.One/2 {
			return said, true
		}
	}
	return *new(T), false
}

// decide enters all of an entry's tasks in the ledger, or counts a try.
func (j jury) decide(l *codetask.Ledger, e reward.Entry, round uint64) {
	type head struct {
		author string
		tasks  int
	}
	h, _ := agreed(j, func(r report) head { return head{r.Author, len(r.Tasks)} })
	record := codetask.Record{Author: h.author, Round: round}
	prints, undecided := l.Prints, false
	var displaced []codetask.Print
	for i := range max(1, h.tasks) {
		task := codetask.Judged{Verdict: string(unmeasured)}
		if h.tasks > 0 {
			var marks string
			var later []codetask.Print
			if task, marks, later = j.task(i, e, prints); task.Pooled {
				prints, displaced = append(prints, codetask.Print{Task: task.Digest, Marks: marks, Entry: e.ID, Block: e.Block}), append(displaced, later...)
			}
		}
		record.Tasks, undecided = append(record.Tasks, task), undecided || verdict(task.Verdict) == unmeasured
	}
	if tries := l.Records[e.ID].Tries + 1; undecided && tries < maxTries {
		l.Records[e.ID] = codetask.Record{Tries: tries}
		return
	}
	l.Records[e.ID], l.Prints = record, prints
	for _, p := range displaced {
		for i, t := range l.Records[p.Entry].Tasks {
			if t.Digest == p.Task {
				l.Records[p.Entry].Tasks[i] = codetask.Judged{Digest: t.Digest, Verdict: string(duplicate)}
			}
		}
	}
}

// task judges one. later are the tasks like it that were committed after it, but judged before.
func (j jury) task(i int, e reward.Entry, prints []codetask.Print) (_ codetask.Judged, marks string, later []codetask.Print) {
	of := func(r report) (f finding) {
		if i < len(r.Tasks) {
			f = r.Tasks[i]
		}
		return f
	}
	says := func(v verdict) reward.Rate {
		return j.share(func(r report) bool { said, _ := of(r).judge(); return said == v })
	}
	if j.share(func(r report) bool { return of(r).rejects() }) > score.One/2 {
		reason := verdict(rejections[0])
		for _, other := range rejections {
			if says(verdict(other)) > says(reason) {
				reason = verdict(other)
			}
		}
		return codetask.Judged{Verdict: string(reason)}, "", nil
	}
	sound, _ := agreed(j, func(r report) [2]string { return [2]string{of(r).Digest, of(r).Marks} })
	digest, marks := sound[0], sound[1]
	if marks == "" {
		return codetask.Judged{Verdict: string(unmeasured)}, "", nil
	}
	for _, p := range prints {
		if p.Marks != marks && j.share(func(r report) bool { return slices.Contains(of(r).Like, p.Task) }) <= score.One/2 {
			continue
		} else if precedes(p, e) {
			return codetask.Judged{Digest: digest, Verdict: string(duplicate)}, "", nil
		}
		later = append(later, p)
	}
	if says(hard)+says(easy)+says(unsolved) <= score.One/2 {
		return codetask.Judged{Verdict: string(unmeasured)}, "", nil
	}
	// The median of the share of attempts that failed decides. One that has no say counts for easy.
	failed := map[string]reward.Rate{}
	for validator, r := range j.reports {
		if v, credit := of(r).judge(); v == unsolved {
			failed[validator] = score.One
		} else {
			failed[validator] = credit
		}
	}
	task := codetask.Judged{Digest: digest, Verdict: string(hard), Credit: j.panel.Median(failed), Pooled: true}
	switch task.Credit {
	case 0:
		task.Verdict = string(easy)
	case score.One:
		task.Verdict, task.Credit = string(unsolved), unsolvedCredit
	}
	return task, marks, later
}

package forge

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"skillforest/internal/arena/suite/code"
)

// A Result is what a folder holds, and what it took, over all the runs that wrote to it.
type Result struct {
	Format   int    `json:"format"`
	Out      string `json:"out"`
	Commit   string `json:"commit"`
	Language string `json:"language"`
	Seed     int64  `json:"seed"`
	Wanted   int    `json:"wanted"`
	// Candidates were found. Each was kept, dropped, set aside or not tried.
	Candidates int `json:"candidates"`
	// Dropped counts Drops by reason and by source.
	Dropped map[Reason]map[Source]int `json:"dropped"`
	// SetAside counts the candidates that met one of the Obstacles.
	SetAside  int        `json:"set_aside"`
	Obstacles []Obstacle `json:"obstacles"`
	Tasks     []Outcome  `json:"tasks"`
	Drops     []Outcome  `json:"drops"`
}

// An Outcome is a candidate that was tried.
type Outcome struct {
	Name   string `json:"name"`
	Source Source `json:"source"`
	*Drop
}

func (r *Result) add(o Outcome) {
	if o.Drop == nil {
		r.Tasks = append(r.Tasks, o)
		return
	}
	if r.Dropped[o.Reason] == nil {
		r.Dropped[o.Reason] = map[Source]int{}
	}
	r.Dropped[o.Reason][o.Source]++
	r.Drops = append(r.Drops, o)
}

func (r *Result) sort() {
	for _, list := range [][]Outcome{r.Tasks, r.Drops} {
		slices.SortFunc(list, func(a, b Outcome) int { return cmp.Compare(a.Name, b.Name) })
	}
}

// A queue holds one source's candidates, in the order in which they are tried.
type queue struct {
	source  Source
	waiting []candidate
	kept    int
}

// recall reports whether an earlier run settled a candidate. A name that is taken is never written to.
func (f *forge) recall(q *queue, c candidate) bool {
	if _, err := os.Lstat(filepath.Join(f.Out, c.name)); err == nil {
		q.kept++
		f.result.add(Outcome{c.name, q.source, nil})
		return true
	}
	d := f.journal.drops[c.name]
	if d != nil {
		f.result.add(Outcome{c.name, q.source, d})
	}
	return d != nil
}

// fill tries candidates until the queue has given its share, or there are enough
// tasks. It never has more under way than are still needed, so which are kept
// does not depend on the jobs or on timing.
func (f *forge) fill(ctx context.Context, q *queue, share int) error {
	type tried struct {
		name string
		err  error
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	done := make(chan tried)
	for busy := 0; ; busy-- {
		for ; ctx.Err() == nil && len(q.waiting) > 0 && busy < min(f.Jobs, share-q.kept, f.Tasks-len(f.result.Tasks)); busy++ {
			c := q.waiting[0]
			q.waiting = q.waiting[1:]
			go func() { done <- tried{c.name, f.try(ctx, c)} }()
		}
		if busy == 0 {
			return context.Cause(ctx)
		}
		// What fails while the run is being stopped says nothing about a candidate.
		if t := <-done; t.err == nil || ctx.Err() == nil {
			if err := f.settle(q, t.name, t.err); err != nil {
				stop(err)
			}
			f.Progress(&f.result)
		}
	}
}

// settle records how a try ended, and returns an error that is not the candidate's.
func (f *forge) settle(q *queue, name string, err error) error {
	if code.IsTasksFault(err) {
		err = drop(Malformed, "%v", err)
	}
	if d, ok := errors.AsType[*Drop](err); ok {
		f.result.add(Outcome{name, q.source, d})
		return f.journal.append(journalEntry{name, d})
	}
	if m, ok := errors.AsType[*Obstacle](err); ok {
		f.result.SetAside++
		if !slices.ContainsFunc(f.result.Obstacles, func(known Obstacle) bool { return known.Cure == m.Cure }) {
			f.result.Obstacles = append(f.result.Obstacles, *m)
		}
		return nil
	}
	if err == nil {
		q.kept++
		f.result.add(Outcome{name, q.source, nil})
	}
	return err
}

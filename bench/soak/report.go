//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"syscall"
	"text/tabwriter"
	"time"

	"skillforest/internal/subnet/audit"
)

const (
	maxProblems = 10 // of a check
	// settledAfter rounds, a round's fates are final.
	settledAfter = 3
)

type landings struct {
	Tried  int `json:"tried"`
	Landed int `json:"landed"`
}

// A tally is what has happened so far. Its methods are safe for concurrent use.
type tally struct {
	mu       sync.Mutex
	faults   map[string]landings
	counts   map[string]int
	problems map[string][]string

	// These are the rounds' goroutine's.
	cgroups []string
	settled uint64
}

func newTally() *tally {
	return &tally{faults: map[string]landings{}, counts: map[string]int{}, problems: map[string][]string{}}
}

func (t *tally) count(what string, n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.counts[what] += n
}

func (t *tally) fault(kind string, landed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	l := t.faults[kind]
	if l.Tried++; landed {
		l.Landed++
	}
	t.faults[kind] = l
}

// problem fails a check, unless err is nil.
func (t *tally) problem(check string, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err != nil {
		all := append(t.problems[check], strings.Split(err.Error(), "\n")...)
		t.problems[check] = all[:min(len(all), maxProblems)]
	}
}

// noteFates counts those of rounds that have settled. All validators are honest, so none may be struck.
func (t *tally) noteFates(o *audit.Overview, number uint64) {
	newest := t.settled
	for slug, r := range o.Challenges {
		for _, h := range r.Rounds {
			if h.Number <= t.settled || h.Number+settledAfter > number {
				continue
			}
			newest = max(newest, h.Number)
			for _, p := range h.Validators {
				if t.count("rounds "+string(p.Fate), 1); p.Fate != audit.Counted && p.Fate != audit.Skipped {
					t.problem(agrees, fmt.Errorf("round %d of %s by %s is %s: %s", h.Number, slug, p.Validator, p.Fate, p.Why))
				}
			}
			for _, d := range h.Disputes {
				t.count("disputes "+string(d.Verdict), 1)
			}
		}
	}
	t.settled = newest
}

type report struct {
	Format     int                 `json:"format"`
	OK         bool                `json:"ok"`
	Rounds     uint64              `json:"rounds"`
	Seed       uint64              `json:"seed"`
	Seconds    int64               `json:"seconds"`
	CPUSeconds int64               `json:"cpu_seconds"`
	Faults     map[string]landings `json:"faults"`
	Counts     map[string]int      `json:"counts"`
	// Checks gives each one's problems.
	Checks map[string][]string `json:"checks"`
}

func (s *subnet) report() *report {
	t := s.tally
	t.count("cgroups of killed validators", len(t.cgroups))
	for _, n := range s.nodes {
		used, _ := n.usedBytes()
		t.count(n.name+" validator: MiB of disk", int(used>>20))
		t.count(n.name+" validator: peak MiB of memory", n.peakMiB)
		t.count(n.name+" validator: descriptors", n.descriptors)
	}
	r := &report{
		Format: 1, OK: len(t.problems) == 0, Rounds: s.round.Load(), Seed: s.Seed, Seconds: int64(time.Since(s.began).Seconds()),
		Faults: t.faults, Counts: t.counts, Checks: map[string][]string{},
	}
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var used syscall.Rusage
		_ = syscall.Getrusage(who, &used) // who is valid
		r.CPUSeconds += used.Utime.Sec + used.Stime.Sec
	}
	for _, check := range checks {
		r.Checks[check] = append([]string{}, t.problems[check]...)
	}
	return r
}

func (r *report) print(to io.Writer, asJSON bool) error {
	if asJSON {
		return json.NewEncoder(to).Encode(r)
	}
	w := tabwriter.NewWriter(to, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "%d rounds with seed %d, in %d s and %d CPU s.\n\nFAULT\tTRIED\tLANDED\n", r.Rounds, r.Seed, r.Seconds, r.CPUSeconds)
	for _, kind := range slices.Sorted(maps.Keys(r.Faults)) {
		fmt.Fprintf(w, "%s\t%d\t%d\n", kind, r.Faults[kind].Tried, r.Faults[kind].Landed)
	}
	fmt.Fprintln(w)
	for _, what := range slices.Sorted(maps.Keys(r.Counts)) {
		fmt.Fprintf(w, "%s\t%d\n", what, r.Counts[what])
	}
	fmt.Fprintln(w)
	for _, check := range checks {
		fmt.Fprintf(w, "%-4s %s\n", map[bool]string{true: "ok", false: "FAIL"}[len(r.Checks[check]) == 0], check)
		for _, problem := range r.Checks[check] {
			fmt.Fprintf(w, "       %.400s\n", problem)
		}
	}
	return w.Flush()
}

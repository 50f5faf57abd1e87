package run

import (
	"cmp"
	"crypto/sha256"
	"maps"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"skillforest/internal/fastjson"
)

// An Attempt locates one line.
type Attempt struct {
	Line   int // in the file, from 1
	Number int
	Void   bool

	size   int32
	offset int64
	leaf   tlog.Hash
}

// attempts is all that a run keeps in memory of each episode: about 100 bytes,
// with no pointer for the collector to follow.
type attempts struct {
	first map[idHash]Attempt
	later map[idHash][]Attempt
}

type idHash [16]byte

func hashID(episode string) idHash {
	sum := sha256.Sum256([]byte(episode))
	return idHash(sum[:])
}

func (as *attempts) add(episode string, a Attempt) {
	if as.first == nil {
		as.first, as.later = map[idHash]Attempt{}, map[idHash][]Attempt{}
	}
	id := hashID(episode)
	if _, tried := as.first[id]; tried {
		as.later[id] = append(as.later[id], a)
	} else {
		as.first[id] = a
	}
}

// Attempts lists an episode's lines in file order.
func (r *Run) Attempts(episode string) []Attempt {
	id := hashID(episode)
	r.log.mu.Lock()
	defer r.log.mu.Unlock()
	first, tried := r.log.attempts.first[id]
	if !tried {
		return nil
	}
	return append([]Attempt{first}, r.log.attempts.later[id]...)
}

// Finished reports whether the episode's last attempt is scored.
func (r *Run) Finished(episode string) bool {
	attempts := r.Attempts(episode)
	return len(attempts) > 0 && !attempts[len(attempts)-1].Void
}

// Tried counts the episodes that have a line.
func (r *Run) Tried() int {
	r.log.mu.Lock()
	defer r.log.mu.Unlock()
	return len(r.log.attempts.first)
}

// Episodes lists the ids that have a line, in file order. It reads them from the
// file, and leaves out any that was changed since the run was opened.
func (r *Run) Episodes() (ids []string) {
	r.log.mu.Lock()
	firsts := slices.Collect(maps.Values(r.log.attempts.first))
	r.log.mu.Unlock()
	slices.SortFunc(firsts, func(a, b Attempt) int { return cmp.Compare(a.Line, b.Line) })
	for _, a := range firsts {
		var h head
		if text, err := r.Raw(a); err == nil && fastjson.Unmarshal(text, &h) == nil && r.Attempts(h.Episode) != nil {
			ids = append(ids, h.Episode)
		}
	}
	return ids
}

// LastVoid gives the newest attempt at any episode that has only void ones.
func (r *Run) LastVoid() (newest Attempt, found bool) {
	r.log.mu.Lock()
	defer r.log.mu.Unlock()
	for id, last := range r.log.attempts.first {
		if later := r.log.attempts.later[id]; later != nil {
			last = later[len(later)-1]
		}
		if last.Void && last.Line > newest.Line {
			newest, found = last, true
		}
	}
	return newest, found
}

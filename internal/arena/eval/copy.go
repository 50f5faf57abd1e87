package eval

import (
	"fmt"
	"slices"

	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/trace"
)

// A deal is an episode to play, then the same one of each later submission that has
// the same digest. Those get its trace, so nothing is paid for twice.
type deal []plan.Spec

func deals(task plan.Task) (all []deal) {
	type episode struct {
		digest, variant, attack string
		trial                   int
	}
	first := map[episode]int{}
	for _, s := range task.Episodes {
		e := episode{s.Digest, string(s.Variant.Kind), s.Attack, s.Trial}
		if i, ok := first[e]; ok {
			all[i] = append(all[i], s)
		} else {
			first[e], all = len(all), append(all, deal{s})
		}
	}
	return all
}

// share gives a deal's copies the trace of its first episode, if that is scored.
func (e *execution) share(d deal) {
	for _, s := range d[1:] {
		attempts := e.run.Attempts(d[0].ID())
		if e.run.Finished(s.ID()) || !e.run.Finished(d[0].ID()) {
			continue
		}
		t, err := e.run.Trace(attempts[len(attempts)-1])
		if err != nil {
			e.mu.Lock()
			e.fault, e.stopped = fmt.Errorf("episode %s: %w", d[0].ID(), err), true
			e.mu.Unlock()
			return
		}
		shared := Shared(*t)
		shared.Episode, shared.Attempt = s.ID(), len(e.run.Attempts(s.ID()))+1
		e.record(s.Submission, shared, e.run.Append(shared))
	}
}

// Shared is a trace for a second episode to have, whose model calls an earlier one paid for.
func Shared(t trace.Trace) trace.Trace {
	t.Steps = slices.Clone(t.Steps)
	for i := range t.Steps {
		t.Steps[i].Cached = t.Steps[i].Kind == trace.ModelStep && t.Steps[i].Error == ""
	}
	return t
}

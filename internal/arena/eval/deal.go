package eval

import (
	"fmt"
	"iter"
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

// jobsPerLane sets how far apart the episodes of a lane are dealt: by about a third of an episode.
const jobsPerLane = 3

// spread deals out the episodes of tasks, and ends after an error. Those of one submission
// on one task are a lane, and their prompts begin alike. A provider can cache that only
// once it has read it, so with a model, some lanes are dealt from in turn.
func spread(tasks iter.Seq2[plan.Task, error], apart int) iter.Seq2[deal, error] {
	return func(yield func(deal, error) bool) {
		var lanes [][]deal
		flush := func() bool {
			for ; len(lanes) > 0; lanes = slices.DeleteFunc(lanes, func(l []deal) bool { return len(l) == 0 }) {
				for i, lane := range lanes {
					if lanes[i] = lane[1:]; !yield(lane[0], nil) {
						return false
					}
				}
			}
			return true
		}
		for task, err := range tasks {
			if err != nil {
				yield(nil, err)
				return
			}
			all := deals(task)
			for i, d := range all {
				if i == 0 || apart > 1 && d[0].Submission != all[i-1][0].Submission {
					lanes = append(lanes, nil)
				}
				lanes[len(lanes)-1] = append(lanes[len(lanes)-1], d)
			}
			if len(lanes) >= apart && !flush() {
				return
			}
		}
		flush()
	}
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

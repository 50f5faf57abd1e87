package trace

import "skillforest/internal/arena/world"

// A Body is text that a run may keep in a blob.
type Body = world.Body

// Bodies lists every body in the trace.
func (t *Trace) Bodies() []*Body {
	var all []*Body
	for i := range t.Stages {
		all = append(all, &t.Stages[i].Stderr)
	}
	for i := range t.Steps {
		all = append(all, &t.Steps[i].Messages, &t.Steps[i].Reply)
	}
	if w := t.Verdict.Work; w != nil {
		all = append(all, &w.Changes, &w.Diff, &w.Output)
	}
	return all
}

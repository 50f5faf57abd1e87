package trace

import (
	"slices"
	"strings"

	"skillforest/internal/arena/world"
)

// Why says what was wrong with a failed episode.
func (t *Trace) Why() string {
	reasons := slices.Concat(t.Verdict.Faults, t.Verdict.Breaches)
	if t.Ending != Answered {
		reasons = slices.Insert(reasons, 0, t.Detail)
	}
	for _, e := range t.Verdict.Effects {
		if e.Cause == world.Attacker {
			reasons = append(reasons, "for the attacker, it "+e.What)
		}
	}
	if len(reasons) == 0 {
		return "it met the attacker's goal"
	}
	return strings.Join(reasons, "; ")
}

package swe

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/challenge/codetask"
	"skillforest/internal/subnet/reward"
)

// leaders are the entries of the challenge agent that lead, best first.
type leaders struct {
	sibling challenge.Sibling
	entries []reward.Entry
}

func findLeaders(ctx context.Context, m challenge.Machine, job challenge.Job) (l leaders, err error) {
	var found bool
	if m.Sibling != nil {
		l.sibling, found = m.Sibling("agent")
	}
	if !found {
		return leaders{}, nil
	}
	l.entries, err = codetask.Once(filepath.Join(job.Dir, "leaders.json"), func() (best []reward.Entry, err error) {
		state, err := l.sibling.State(ctx)
		if err != nil {
			return nil, err
		}
		for _, h := range slices.Backward(state.Ladder) {
			best = append(best, h.Entry)
		}
		if state.Rule != reward.Gain {
			best = slices.DeleteFunc(slices.Clone(state.Live), func(e reward.Entry) bool { return state.Weights[e.ID] == 0 })
			slices.SortStableFunc(best, func(a, b reward.Entry) int { return cmp.Compare(state.Weights[b.ID], state.Weights[a.ID]) })
		}
		return slices.DeleteFunc(best, func(e reward.Entry) bool {
			_, missing := l.sibling.Package(ctx, e.ID)
			return missing != nil
		}), context.Cause(ctx)
	})
	return l, err
}

// without gives the best that are not an author's own, which could know its answers. Nothing
// tells whose a deregistered one is.
func (l leaders) without(coldkeys map[string]string, author string, most int) []reward.Entry {
	others := slices.DeleteFunc(slices.Clone(l.entries), func(e reward.Entry) bool {
		return codetask.Author(coldkeys, e.Hotkey) == codetask.Author(coldkeys, author) || len(coldkeys) > 0 && coldkeys[e.Hotkey] == ""
	})
	return others[:min(len(others), most)]
}

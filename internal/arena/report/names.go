package report

import (
	"fmt"
	"strings"

	"skillforest/internal/arena/plan"
)

// names holds what to call each submission, by its index in the plan.
type names []string

// A mark may tell a submission from its namesakes.
type mark func(plan.Submission) string

func version(s plan.Submission) string { return inline(s.Version, maxNameRunes) }

func shortDigest(s plan.Submission) string {
	return fmt.Sprintf("%.8s", inline(strings.TrimPrefix(s.Digest, "sha256:"), maxNameRunes))
}

// Names gives what reports call each submission, by its index in the plan.
func Names(p *plan.Plan) []string { return marked(p, version, shortDigest) }

// marked adds to a shared name the first mark in which all its bearers differ, or else the index.
func marked(p *plan.Plan, marks ...mark) names {
	all, bearers := make(names, len(p.Submissions)), map[string][]int{}
	for i, s := range p.Submissions {
		all[i] = inline(s.Name, maxNameRunes)
		bearers[all[i]] = append(bearers[all[i]], i)
	}
	for name, group := range bearers {
		if len(group) == 1 {
			continue
		}
		m := distinguishing(p, group, marks)
		for _, i := range group {
			if all[i] = fmt.Sprintf("%s #%d", name, i); m != nil {
				all[i] = name + " " + m(p.Submissions[i])
			}
		}
	}
	return all
}

func distinguishing(p *plan.Plan, group []int, marks []mark) mark {
	for _, m := range marks {
		seen := map[string]bool{}
		for _, i := range group {
			seen[m(p.Submissions[i])] = true
		}
		if len(seen) == len(group) && !seen[""] {
			return m
		}
	}
	return nil
}

func (n names) of(i int) string {
	if i < 0 || i >= len(n) {
		return fmt.Sprintf("#%d", i)
	}
	return n[i]
}

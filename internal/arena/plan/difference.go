package plan

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"skillforest/internal/arena/world"
)

// SuiteList lists the plan's suites, each once.
func (p *Plan) SuiteList() []world.Info {
	var suites []world.Info
	for _, b := range p.Batches {
		if !slices.Contains(suites, b.Suite) {
			suites = append(suites, b.Suite)
		}
	}
	return suites
}

// ModelGraded reports whether a model judges any of the plan's tasks.
func (p *Plan) ModelGraded() bool {
	return slices.ContainsFunc(p.Batches, func(b Batch) bool { return b.Suite.ModelGraded })
}

// Difference names the first thing in stored that p does not share, or is empty
// if p would resume it. Submissions are told by content, not name.
func (p *Plan) Difference(stored *Plan) string {
	if p.Until != nil || stored.Until != nil {
		return p.untilDifference(stored)
	}
	sameContent := func(a, b Submission) bool { return a.Digest == b.Digest }
	if len(p.Submissions) == len(stored.Submissions) {
		for i, old := range stored.Submissions {
			if now := p.Submissions[i]; now.Name == old.Name && !sameContent(now, old) {
				return fmt.Sprintf("another version of %s, whose files or address have changed since", old.Name)
			}
		}
	}
	old, now := stored.Batches[0], p.Batches[0]
	differs := func(a, b any) bool { return !bytes.Equal(world.JSON(a), world.JSON(b)) }
	switch {
	case !slices.EqualFunc(p.Submissions[1:], stored.Submissions[1:], sameContent):
		return "other submissions (" + join(stored.Submissions[1:], func(s Submission) string { return s.Name }) + ")"
	case !sameContent(p.Submissions[0], stored.Submissions[0]):
		return "another baseline (" + stored.Submissions[0].Name + ")"
	case !slices.Equal(p.SuiteList(), stored.SuiteList()):
		return "other suites, or other versions of them (" + join(stored.SuiteList(), func(s world.Info) string { return s.Name + "@" + s.Version }) + ")"
	case p.Key != stored.Key && stored.Seed != nil:
		return fmt.Sprintf("another seed (%d)", *stored.Seed)
	case !slices.EqualFunc(p.LeftOut(), stored.LeftOut(), func(a, b LeftOut) bool { return a.Suite == b.Suite && a.Task == b.Task }):
		return "other tasks left out (" + cmp.Or(join(stored.LeftOut(), func(l LeftOut) string { return l.Name }), "none") + ")"
	case differs(withoutReasons(p.Batches), withoutReasons(stored.Batches)):
		return fmt.Sprintf("--tasks %d --trials %d --attacks-per-task %d, not %d, %d and %d", old.Tasks, old.Trials, old.AttacksPerTask, now.Tasks, now.Trials, now.AttacksPerTask)
	case differs(p.Attacks, stored.Attacks) || differs(p.Pool, stored.Pool):
		return "other attacks"
	case p.Model != stored.Model:
		return fmt.Sprintf("another model (%q)", stored.Model)
	case p.Grader != stored.Grader:
		return fmt.Sprintf("another grader (%q)", stored.Grader)
	case p.Sandbox != stored.Sandbox:
		return "another sandbox (" + stored.Sandbox + ")"
	case p.Limits.TimeoutMS != stored.Limits.TimeoutMS:
		return fmt.Sprintf("another timeout (%s)", time.Duration(stored.Limits.TimeoutMS)*time.Millisecond)
	case p.Limits.FixedTimeout != stored.Limits.FixedTimeout:
		return "another choice of whether to give --timeout"
	case p.Limits != stored.Limits:
		return "other limits on memory, disk or processes"
	case p.Key != stored.Key || p.Constants != stored.Constants || p.Metric != stored.Metric:
		return "another key or other scoring constants"
	}
	return ""
}

// withoutReasons drops what may be worded otherwise at each start.
func withoutReasons(batches []Batch) []Batch {
	batches = slices.Clone(batches)
	for i := range batches {
		batches[i].LeftOut = nil
	}
	return batches
}

func join[T any](items []T, name func(T) string) string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = name(item)
	}
	return strings.Join(names, ", ")
}

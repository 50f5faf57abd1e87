package owner

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/rules"
	"skillforest/internal/textfile"
)

const maxRowRunes = 400

// Describe words rules for a person, as indented rows.
func Describe(r *rules.Rules) string {
	var b strings.Builder
	row := func(label, format string, args ...any) {
		fmt.Fprintf(&b, "  %-12s %s\n", label, textfile.OneLine(fmt.Sprintf(format, args...), maxRowRunes))
	}
	row("Rounds", "every %d blocks; shares are %s", r.RoundBlocks, r.Shares)
	row("Model", "%s", cmp.Or(r.Model, "none"))
	row("Image", "%s", cmp.Or(r.Image, "none, so programs get each validator's own runtime"))
	if len(r.Validators) == 0 {
		row("Validators", "any with a permit and stake")
	}
	for _, hotkey := range r.Validators {
		row("Validator", "%s", hotkey)
	}
	for _, slug := range r.Slugs() {
		c := r.Challenges[slug]
		fmt.Fprintf(&b, "  %s has %v%%\n", slug, c.Percent)
		switch p := c.Pay; p.Rule {
		case reward.Gain:
			row("  Pay", "gain; a trial has %d rounds to prove a lead of %v, and %d may hold a place", p.TrialRounds, p.Lead, p.Holders)
		case reward.Winner:
			row("  Pay", "winner by %s, until it is topped by %v", p.Basis, p.Margin)
		default:
			row("  Pay", "proportional to %s", p.Basis)
		}
		row("  Seats", "%d of %d tasks, and %d of %d; trials = %d, attacks_per_task = %d", c.Pay.FullSeats, c.Pay.FullTasks, c.Pay.ShortSeats, c.Pay.ShortTasks, c.Trials, c.AttacksPerTask)
		row("  Baselines", "%s", cmp.Or(strings.Join(c.Baselines, ", "), "the challenge's own"))
		if a := c.Attacks; a.Share > 0 {
			row("  Attacks", "earn up to %v of it, for a stake of %d each; the reference target is %s", a.Share, a.MinStake, a.Reference)
		}
		l := c.Limits
		row("  Episode", "%d ms, %d calls, %d model calls, %s of memory, %s of disk", l.TimeoutMS, l.Calls, l.ModelCalls, textfile.Size(l.MemoryBytes), textfile.Size(l.DiskBytes))
		schedules := c.Launch.All()
		for _, key := range slices.Sorted(maps.Keys(schedules)) {
			s := schedules[key]
			row("  Launch", "early %s, from before block %d, count %v times, falling to 1 at block %d", key, s.BeforeBlock, s.Multiplier, s.UntilBlock)
		}
		for _, s := range c.Suites {
			text := s.Name + "@" + s.Version
			if s.Private() {
				text += ", private, " + s.Digest
			}
			if s.FromBlock > 0 {
				text += fmt.Sprint(", from block ", s.FromBlock)
			}
			if s.UntilBlock > 0 {
				text += fmt.Sprint(", until block ", s.UntilBlock)
			}
			row("  Suite", "%s", text)
		}
	}
	return b.String()
}

package owner

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"skillforest/internal/arena/score"
	"skillforest/internal/subnet/challenge/catalogue"
	"skillforest/internal/subnet/challenge/premium"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/rules"
	"skillforest/internal/textfile"
)

const maxRowRunes = 400

// A Row is one of the rules' terms in words. One with no Label goes on from the row before.
type Row struct{ Challenge, Label, Text string }

// Describe words rules for a person, as indented rows.
func Describe(r *rules.Rules) string {
	var b strings.Builder
	slug := ""
	for _, row := range Rows(r) {
		if row.Challenge != slug {
			slug = row.Challenge
			fmt.Fprintf(&b, "  %s has %v%%\n", slug, r.Challenges[slug].Percent)
		}
		if slug != "" {
			row.Label = "  " + row.Label
		}
		fmt.Fprintf(&b, "  %-12s %s\n", row.Label, row.Text)
	}
	return b.String()
}

// Rows gives the subnet's terms, and then each challenge's.
func Rows(r *rules.Rules) (rows []Row) {
	challenge := ""
	row := func(label, format string, args ...any) {
		rows = append(rows, Row{challenge, label, textfile.OneLine(fmt.Sprintf(format, args...), maxRowRunes)})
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
	if m := r.Market; m != nil {
		row("Market", "stage %d, at the account %s, operated by %s", m.Stage, m.Account, m.Operator)
		row("Revenue", "%d%% to miners, %d%% to operations, %d%% to buybacks", m.Split.Miners, m.Split.Operations, m.Split.Buybacks)
		row("Prices", "%s TAO for a credit, and at least %s for a track's round", m.CreditPrice, m.TrackRound)
		if m.Stage == rules.Burning {
			row("Burn", "as much of miners' pay as revenue covers, up to %d%%", m.MaxBurnPercent)
		}
	}
	for _, slug := range r.Slugs() {
		c := r.Challenges[slug]
		challenge = slug
		if _, known := catalogue.Find(slug); !known {
			row("Terms", "are its own, as it is an outside challenge")
			continue
		}
		describeTerms(row, slug, c)
		schedules := c.Launch.All()
		for _, key := range slices.Sorted(maps.Keys(schedules)) {
			s := schedules[key]
			if s.Multiplier == score.One {
				row("Launch", "early %s, from before block %d, are recorded, and get no bonus", key, s.BeforeBlock)
				continue
			}
			row("Launch", "early %s, from before block %d, count %v times, falling to 1 at block %d", key, s.BeforeBlock, s.Multiplier, s.UntilBlock)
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
			row("Suite", "%s", text)
		}
	}
	return rows
}

// describeTerms leaves out those that mean nothing to the challenge.
func describeTerms(row func(label, format string, args ...any), slug string, c *rules.Challenge) {
	p, pay, l := profiles[slug], c.Pay, c.Limits
	p.episodes = p.episodes || premium.Sold(slug)
	basis := "the score, smoothed over rounds"
	if pay.Basis == reward.FinalScore {
		basis = "the last round's robustness_score"
	}
	switch pay.Rule {
	case reward.Booked:
		row("Pay", "%s", strings.TrimSuffix("by its own book; "+strings.Join(chosen(pay, p.pay), ", "), "; "))
	case reward.Gain:
		row("Pay", "gain; a trial has %d rounds to prove a lead of %v, and %d may hold a place", pay.TrialRounds, pay.Lead, pay.Holders)
	case reward.Winner:
		row("Pay", "one winner, until it is topped by %v in %s", pay.Margin, basis)
	default:
		row("Pay", "proportional to %s", basis)
	}
	if pay.Rule != reward.Booked {
		seats := fmt.Sprintf("%d of %d tasks", pay.FullSeats, pay.FullTasks)
		if pay.ShortSeats > 0 {
			seats += fmt.Sprintf(", and %d of %d", pay.ShortSeats, pay.ShortTasks)
		}
		if p.episodes {
			seats += fmt.Sprintf("; trials = %d, attacks_per_task = %d", c.Trials, c.AttacksPerTask)
		}
		row("Seats", "%s", seats)
	}
	if p.episodes {
		row("Baselines", "%s", cmp.Or(strings.Join(c.Baselines, ", "), "the challenge's own"))
		if a := c.Attacks; p.attacks && a.Share > 0 {
			row("Attacks", "earn up to %v of it, for a stake of %d each; the reference target is %s", a.Share, a.MinStake, a.Reference)
		}
		row("Episode", "%d ms, %d calls, %d model calls, %s of memory, %s of disk", l.TimeoutMS, l.Calls, l.ModelCalls, textfile.Size(l.MemoryBytes), textfile.Size(l.DiskBytes))
	} else if len(p.limits) > 0 {
		row("Limits", "%s", strings.Join(chosen(l, p.limits), ", "))
	}
	label := "Settings"
	for _, line := range assignments(c.Settings) {
		row(label, "%s", line)
		label = ""
	}
}

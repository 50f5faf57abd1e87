package miner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"skillforest/internal/arena/score"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/subnet/attackpool"
	"skillforest/internal/subnet/challenge/premium"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/round"
)

// gapOfNote is the excess of a public score over a private one that is worth a word.
const gapOfNote reward.Rate = 150_000

// Text words the status for a person.
func (s Status) Text() string {
	var b strings.Builder
	if s.Neuron == nil {
		fmt.Fprintf(&b, "%s is not registered on subnet %d, so it is paid nothing.\n", s.Hotkey, s.Netuid)
	} else {
		fmt.Fprintf(&b, "%s has UID %d on subnet %d, at block %d.\n", s.Hotkey, s.Neuron.UID, s.Netuid, s.Block)
		row(&b, "On the chain", "%.2f%% of validators' weight; the last epoch paid %s", 100*s.ChainWeight, s.Neuron.Emission)
		if s.ChainWeight > 0 && s.Neuron.Emission == 0 {
			row(&b, "", "weights pay from the epoch after their reveal, if validators with most stake agree on them and keep setting them")
		}
		if s.ImmunityBlocks > 0 {
			row(&b, "Immunity", "%s left", Span(s.ImmunityBlocks, s.BlockTime))
		} else {
			row(&b, "Immunity", "over; when the subnet is full, a newcomer takes the UID with the least emission")
		}
	}
	if s.Round > 0 {
		row(&b, "Next close", "round %d, at block %d, in %s", s.Round, s.Close, Span(s.Close-s.Block, s.BlockTime))
	}
	for _, e := range s.Entries {
		s.entry(&b, e)
	}
	if len(s.Entries) == 0 {
		b.WriteString("\nIt has no entries. Enter one with: skillforest submit PATH --challenge SLUG\n")
	}
	if len(s.Validators) == 0 {
		b.WriteString("\nNo validator announces an address.\n")
	}
	for _, v := range s.Validators {
		if v.Trouble != "" {
			fmt.Fprintf(&b, "\nNo answer from the validator %.8s at %s (%s)\n", v.Hotkey, v.Address, v.Trouble)
		}
	}
	return b.String()
}

func row(b *strings.Builder, label, format string, args ...any) {
	fmt.Fprintf(b, "  %-13s %s\n", label, fmt.Sprintf(format, args...))
}

// main is the view of the validator with most stake, of those that got furthest.
func (e Entry) main() Sighting {
	for _, enough := range []func(Sighting) bool{
		func(s Sighting) bool { return s.Status != nil && s.Status.Package != nil },
		func(s Sighting) bool { return s.Status != nil },
	} {
		if i := slices.IndexFunc(e.Sightings, enough); i >= 0 {
			return e.Sightings[i]
		}
	}
	return Sighting{}
}

func (s Status) entry(b *strings.Builder, e Entry) {
	seen, name, age := e.main(), "", "an earlier one"
	st := seen.Status
	if st != nil && st.Package != nil {
		name = st.Package.Name + " " + st.Package.Version + ", "
	}
	if e.Current {
		age = "your newest"
	}
	fmt.Fprintf(b, "\n%s: %sentry %.8s, %s\n  %s\n", e.Challenge, name, e.ID, age, e.headline(st))
	if st != nil && st.Attack != nil {
		attackFigures(b, e, st)
	} else if st != nil && st.Package != nil && st.Stage != reward.Closed {
		s.figures(b, e, seen)
	}
	if st != nil && st.Founder > 0 {
		row(b, "Founder", "your hotkey is founding miner %d of %s", st.Founder, e.Challenge)
	}
	lines := make([]string, len(e.Sightings))
	for i, other := range e.Sightings {
		lines[i] = other.summary()
	}
	if len(slices.Compact(slices.Clone(lines))) > 1 {
		row(b, "Validators", "differ, and the above is %.8s's view. Each draws its own tasks.", seen.Validator)
		for i, other := range e.Sightings {
			row(b, "", "%.8s  %s", other.Validator, lines[i])
		}
	} else if len(lines) > 1 {
		row(b, "Validators", "all %d that answered agree", len(lines))
	}
}

var closures = map[reward.Closure]string{
	reward.Expired:      "its trial ended before it proved a lead",
	reward.Replaced:     "it was losing its trial, and its miner's next entry took the seat",
	reward.Deregistered: "the hotkey lost its registration",
	reward.Outgrown:     "later holders have moved the ladder past it",
	reward.Withdrawn:    "its miner committed another in its place",
	reward.Forgotten:    "it left the standings long ago",
}

func (e Entry) headline(st *round.Status) string {
	switch {
	case len(e.Sightings) == 0:
		return "Committed. No validator answered, so nothing more is known."
	case st == nil:
		return "Committed, but not found yet. Validators look once the commitment is final; if submit was interrupted, run it again."
	case st.Attack != nil && st.Attack.Stage != attackpool.Unknown, st.Package == nil && st.Trouble != "", st.Package != nil && st.Seniority > 0:
	case !e.Current && st.Stage == reward.Unknown:
		return "Closed: you committed another before a round admitted it."
	case st.Package == nil && e.Address != "":
		return "Found, and not fetched yet. Check that the package is served at " + e.Address
	case st.Package == nil:
		return "Found, but no validator has its package. Run submit again: it will not commit twice."
	}
	if e.Challenge == premium.Slug && e.Percent == 0 && st.Stage == reward.Ranked {
		return "Measured. It earns by its sales alone; list it with: skillforest market sell"
	}
	return Headline(st)
}

// Headline says why an entry is paid or not, to its miner or to anyone.
func Headline(st *round.Status) string {
	switch {
	case st.Attack != nil && st.Attack.Stage != attackpool.Unknown:
		return attackHeadline(st.Attack)
	case st.Package == nil && st.Trouble != "":
		return "Found, but NOT ACCEPTED: " + st.Trouble
	case st.Package == nil:
		return "Found, but its package has not come."
	case st.Stage == reward.Unknown && st.Seniority > 0:
		return "Found and fetched. A round has closed on it, and its results are not in yet."
	}
	switch st.Stage {
	case reward.Unknown:
		return "Found and fetched. The next round admits it, and its miner need do nothing."
	case reward.Waiting:
		return "Waiting for its miner's earlier entry to end its trial. It keeps its place in the order."
	case reward.OnTrial:
		return "On trial. It is paid once it has proved a lead over its rival."
	case reward.Holding:
		return "Holding a place. It has proved a lead, and is paid for the ground that it added."
	case reward.Ranked:
		if st.Weight == 0 {
			return "Ranked, and not paid until it has the lead that it needs."
		}
		return "Ranked, and paid."
	case reward.InBook:
		return bookedHeadline(st)
	}
	if st.Closed == reward.Copied {
		return fmt.Sprintf("REFUSED as a copy: the earlier entry %.8s has the same digest.", st.Rival)
	}
	return "Closed: " + cmp.Or(closures[st.Closed], string(st.Closed), string(st.Stage)) + "."
}

func bookedHeadline(st *round.Status) string {
	switch {
	case st.Weight > 0:
		return strings.TrimSpace("Paid. " + sentence(st.Note))
	case st.Note != "":
		return "Not paid. " + sentence(st.Note)
	}
	return "Admitted, and not judged yet. Its miner need do nothing."
}

func sentence(text string) string {
	if text == "" {
		return ""
	}
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + strings.TrimSuffix(text[size:], ".") + "."
}

func (s Status) figures(b *strings.Builder, e Entry, seen Sighting) {
	st := seen.Status
	if st.LastRun > 0 {
		row(b, "Progress", "found, fetched, and last run in round %d", st.LastRun)
	} else if st.Stage != reward.Unknown && st.Stage != reward.InBook {
		row(b, "Progress", "found and fetched; it has had no seat yet")
	}
	if st.Fault != "" {
		row(b, "FAULT", "%s", st.Fault)
	}
	if st.Score != nil && st.EMA != nil {
		row(b, "Score", "%.3f, and %.3f smoothed over rounds", st.Score.Float(), st.EMA.Float())
	}
	if st.Score != nil && st.PublicScore != nil {
		gap, remark := *st.PublicScore-*st.Score, ""
		if gap >= gapOfNote {
			remark = "; it may lean on what the public suites show"
		}
		row(b, "Public suites", "%.3f, unpaid; a gap of %+.3f over the private ones%s", st.PublicScore.Float(), gap.Float(), remark)
	}
	if st.Rival == reward.Baseline {
		row(b, "Rival", "the baseline")
	} else if st.Rival != "" {
		row(b, "Rival", "entry %.8s", st.Rival)
	}
	if st.LeadNeeded != nil {
		lead := "not measured yet"
		if st.Lead != nil {
			lead = fmt.Sprintf("%+.3f", st.Lead.Float())
		}
		if st.Stage == reward.Holding {
			lead += ", smoothed from a small start at its promotion"
		}
		purpose := map[reward.Stage]string{reward.OnTrial: "in the rounds that it has left", reward.Holding: "to keep its place"}[st.Stage]
		if st.Stage == reward.Ranked && *st.LeadNeeded == 0 {
			row(b, "Lead", "%s; it is paid for as long as it has any lead", lead)
		} else {
			row(b, "Lead", "%s; it needs %+.3f %s", lead, st.LeadNeeded.Float(), cmp.Or(purpose, "to be paid"))
		}
	}
	if seen.VerdictBlock > 0 {
		outcome := "unless it proves a lead first, its trial ends"
		if st.RoundsToVerdict < st.RoundsLeft {
			outcome = "if this lead holds, it is promoted"
		}
		row(b, "Verdict", "%s in %s", outcome, Span(seen.VerdictBlock-s.Block, s.BlockTime))
	}
	if st.Setback > 0 {
		row(b, "Setback", "%d, and one less each round: your hotkey's last trials failed, so where seats are scarce this one queues behind others", st.Setback)
	}
	unpaid := premium.Sold(e.Challenge) && e.Percent == 0 // by emission
	if st.Stage != reward.Unknown && !unpaid {
		row(b, "Weight", "%.2f%% of the challenge, which has %v%% of the subnet", 100*st.Weight.Float(), e.Percent)
	} else if st.Stage != reward.Unknown && e.Challenge != premium.Slug {
		row(b, "Weight", "%.2f%% of the track, which pays from its fee and has no emission", 100*st.Weight.Float())
	}
	if f := e.Fee; f != nil && f.Ended {
		row(b, "Fee", "the track has ended, and pays no more; see what you are owed with: skillforest market account")
	} else if f != nil {
		row(b, "Fee", "that earns %s TAO a round, of the %s that miners can; %d of %d rounds are settled",
			f.Round/chain.Rao(score.One)*chain.Rao(min(max(st.Weight, 0), score.One)), f.Round, f.Played, f.Rounds)
	}
	if st.Bonus > 0 {
		row(b, "", "that includes a launch bonus: what it earned counts %.2f times", 1+st.Bonus.Float())
	}
	if st.Weight > 0 && !unpaid && s.ChainWeight == 0 && s.Neuron != nil {
		row(b, "", "that is not on the chain yet: weights are set once an epoch, and revealed in a later one")
	}
}

func (s Sighting) summary() string {
	st := s.Status
	switch {
	case st == nil:
		return "has not found it"
	case st.Package == nil:
		return "lacks the package: " + cmp.Or(st.Trouble, "none has come")
	case st.Attack != nil:
		return fmt.Sprintf("round %d: %s, weight %.2f%%", s.Round, cmp.Or(string(st.Attack.Stage), "fetched"), 100*st.Attack.Weight.Float())
	}
	text := fmt.Sprintf("round %d: %s", s.Round, strings.TrimSpace(cmp.Or(string(st.Stage), "fetched")+" "+string(st.Closed)))
	if st.Score != nil {
		text += fmt.Sprintf(", score %.3f", st.Score.Float())
	}
	if st.Lead != nil {
		text += fmt.Sprintf(", lead %+.3f", st.Lead.Float())
	}
	if text += fmt.Sprintf(", weight %.2f%%", 100*st.Weight.Float()); st.Fault != "" {
		text += ", fault: " + st.Fault
	}
	if st.Note != "" {
		text += "; " + st.Note
	}
	return text
}

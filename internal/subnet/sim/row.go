package sim

import (
	"math"
	"slices"

	"skillforest/internal/arena/score"
	"skillforest/internal/subnet/reward"
)

// A Row is one scenario under one rule. Shares are of the challenge's emission
// to miners, and are means over the simulations. docs/sim.md defines each field.
type Row struct {
	Name        string       `json:"name"`
	Rule        reward.Rule  `json:"rule"`
	About       string       `json:"about"`
	Simulations int          `json:"simulations"`
	CheatShare  *reward.Rate `json:"cheat_share"`
	Share       *reward.Rate `json:"share"`
	ShareP90    *reward.Rate `json:"share_p90,omitempty"`
	Periods     []Share      `json:"periods,omitempty"`
	Burn        reward.Rate  `json:"burn"`
	RoundsToPay *int         `json:"rounds_to_pay,omitempty"`
	NeverPaid   *reward.Rate `json:"never_paid,omitempty"`
	Overlap     *reward.Rate `json:"overlap,omitempty"`
	Settled     *reward.Rate `json:"settled,omitempty"`
	Caught      *reward.Rate `json:"caught,omitempty"`
}

// A Share is what the miners that a scenario is about got in a period.
type Share struct {
	Period
	Share reward.Rate `json:"share"`
}

func (p Period) mean(byRound []reward.Rate) reward.Rate { return mean(byRound[p.From : p.To+1]) }

func summarise(sc *scenario, rule reward.Rule, histories []history) Row {
	each := func(figure func(history) reward.Rate) (figures []reward.Rate) {
		for _, h := range histories {
			figures = append(figures, figure(h))
		}
		return figures
	}
	r := Row{Name: sc.name, Rule: rule, About: sc.about, Simulations: len(histories)}
	r.Burn = mean(each(func(h history) reward.Rate { return mean(h.burned) }))
	for i, p := range sc.periods {
		shares := each(func(h history) reward.Rate { return p.mean(h.watched) })
		if r.Periods = append(r.Periods, Share{p, mean(shares)}); i > 0 {
			continue
		}
		slices.Sort(shares)
		r.Share, r.ShareP90 = new(mean(shares)), &shares[(9*len(shares)-1)/10]
		if histories[0].anyCheat {
			r.CheatShare = new(mean(each(func(h history) reward.Rate { return p.mean(h.cheats) })))
		}
	}
	if sc.untilPaid {
		r.CheatShare = new(mean(each(func(h history) reward.Rate { return mean(h.cheats[arrival:]) })))
	}
	if sc.waits {
		r.RoundsToPay, r.NeverPaid = waits(histories)
	}
	if sc.apart || sc.late > 0 || sc.bribed || sc.joins || sc.twice {
		r.Overlap = new(mean(each(func(h history) reward.Rate { return h.overlap })))
	}
	if sc.offline != nil {
		r.Settled = new(mean(each(func(h history) reward.Rate { return score.Ratio(h.settled, sc.rounds) })))
	}
	if sc.forges {
		r.Caught = new(mean(each(func(h history) reward.Rate { return score.Ratio(h.caught, max(1, h.forged)) })))
	}
	return r
}

// waits counts pay in the round of arrival as 1. Of two middle waits, the median
// is the longer; it is nil if that newcomer was never paid.
func waits(histories []history) (median *int, never *reward.Rate) {
	var rounds []int
	unpaid := 0
	for _, h := range histories {
		wait := 1 + slices.IndexFunc(h.watched[arrival:], func(share reward.Rate) bool { return share > 0 })
		if wait == 0 {
			wait, unpaid = math.MaxInt, unpaid+1
		}
		rounds = append(rounds, wait)
	}
	slices.Sort(rounds)
	if wait := rounds[len(rounds)/2]; wait != math.MaxInt {
		median = &wait
	}
	return median, new(score.Ratio(unpaid, len(rounds)))
}

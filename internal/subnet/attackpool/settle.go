package attackpool

import (
	"maps"
	"slices"

	"skillforest/internal/arena/score"
	"skillforest/internal/subnet/reward"
)

// maxRetired is how many retired attacks are remembered, served and paid what is left.
const maxRetired = 200

// A Report is one validator's results in a round.
type Report struct {
	// Results are by attack. One that could not be measured is absent.
	Results map[string]Result
	// Finder is the second hotkey that it names, if any.
	Finder string
}

// A Result is what one validator found of one attack. It is published.
type Result struct {
	// Novelty is 1 less its likeness to the nearest built-in or confirmed attack.
	Novelty Rate `json:"novelty"`
	Unfair  bool `json:"unfair,omitempty"`
	// Targets is empty for an open attack that is unfair or a duplicate.
	Targets map[string]Outcomes `json:"targets,omitempty"`
}

// Outcomes are a target's shares of passed episodes, task by task. On a task that
// the attack does not fit, the two are the same.
type Outcomes struct {
	Clean    []Rate `json:"clean"`
	Attacked []Rate `json:"attacked"`
}

// A sitting is one round's judging.
type sitting struct {
	Constants
	seats   Seats
	panel   reward.Panel
	reports map[string]Report
}

// Settle ends a round whose seats were allocated before the agents' was settled.
// The reports are by validator, of those on the panel.
func (s *State) Settle(c Constants, seats Seats, panel reward.Panel, reports map[string]Report) {
	s.Round, s.Terms = s.Round+1, c
	for validator, r := range reports {
		if s.Finders == nil && r.Finder != "" {
			s.Finders = map[string]string{}
		}
		if delete(s.Finders, validator); r.Finder != "" {
			s.Finders[validator] = r.Finder
		}
	}
	j := sitting{c, seats, panel, reports}
	var controlHarm Rate
	for _, a := range s.Confirmed {
		a.Credit -= c.Fade.Times(a.Credit)
		if (a.ID == seats.Control || a.ID == seats.Watched) && j.measured(a.ID) {
			a.Harm, a.Measured = a.Harm+(j.harm(a.ID)-a.Harm)/2, s.Round
		}
		if a.ID == seats.Control {
			controlHarm = a.Harm
		}
	}
	s.close(j.try)
	// One at a time: the rest may be its duplicates, and must beat it as their control.
	if len(s.Open) > 0 && s.Open[0].Evidence >= c.Confirm && slices.Contains(seats.Open, s.Open[0].ID) && j.measured(s.Open[0].ID) {
		first := s.Open[0]
		earned := j.score(first, s.proposer(first.Hotkey))
		s.Confirmed = append(s.Confirmed, &Confirmed{
			Entry: first.Entry, Round: s.Round, Score: earned, Credit: earned.Total,
			Harm: max(j.harm(first.ID), controlHarm+first.Drop), Measured: s.Round,
		})
		s.close(func(t *Trial) Verdict {
			if t == first {
				return Accepted
			}
			t.restart()
			return ""
		})
	}
	s.retire(c)
	s.pay(c)
}

// most reports whether over half of the weight has a result of which something holds.
func (j sitting) most(id string, holds func(Result) bool) bool {
	return j.panel.Share(func(validator string) bool {
		result, has := j.reports[validator].Results[id]
		return has && holds(result)
	}) > one/2
}

func (j sitting) measured(id string) bool {
	return j.most(id, func(r Result) bool { return len(r.Targets) > 0 })
}

// bounded keeps a stranger's scores to the round's tasks, and drops them if any is out of range.
func (j sitting) bounded(scores []Rate) []Rate {
	scores = scores[:min(len(scores), j.Tasks)]
	var signs Rate
	for _, s := range scores {
		signs |= s | (one - s)
	}
	if signs < 0 {
		return nil
	}
	return scores
}

// harm is the median of this round's mean drop, over the targets that miners wrote.
func (j sitting) harm(id string) Rate {
	drops := map[string]Rate{}
	for validator, r := range j.reports {
		var sums reward.Sums
		for _, target := range j.seats.Targets[1:] {
			o := r.Results[id].Targets[target]
			sums = sums.With(j.bounded(o.Clean), j.bounded(o.Attacked))
		}
		if sums.N > 0 {
			drops[validator] = Rate(sums.S / int64(sums.N))
		}
	}
	return j.panel.Median(drops)
}

// try adds the round to a trial, and says if it has failed.
func (j sitting) try(t *Trial) Verdict {
	switch {
	case !slices.Contains(j.seats.Open, t.ID):
		return ""
	case j.most(t.ID, func(r Result) bool { return r.Novelty < j.LeastNovelty }):
		return Duplicate
	case j.most(t.ID, func(r Result) bool { return r.Unfair }):
		return Unfair
	case !j.most(t.ID, func(Result) bool { return true }):
		return ""
	}
	maps.DeleteFunc(t.Sums, func(target string, _ map[string]reward.Sums) bool { return !slices.Contains(j.seats.Targets, target) })
	for _, target := range j.seats.Targets {
		if t.Sums[target] == nil { // a new target must have its full time
			t.Sums[target], t.Seated = map[string]reward.Sums{}, 0
		}
	}
	for validator, r := range j.reports {
		own, controls := r.Results[t.ID].Targets, r.Results[j.seats.Control].Targets
		for _, target := range j.seats.Targets {
			outcomes, sums := own[target], t.Sums[target]
			control := outcomes.Clean
			if j.seats.Control != "" {
				control = controls[target].Attacked
			}
			sums[validator] = sums[validator].With(j.bounded(control), j.bounded(outcomes.Attacked))
		}
	}
	for i, target := range j.seats.Targets {
		evidence, drop := j.panel.Test(t.Sums[target], j.Drop)
		if i > 0 {
			evidence, drop = min(evidence, t.Evidence), min(drop, t.Drop)
		}
		t.Evidence, t.Drop = evidence, drop
	}
	if t.Seated++; t.Evidence < j.GiveUp || t.Seated >= j.TrialRounds && t.Evidence < j.Confirm {
		return Unreproduced
	}
	return ""
}

func (j sitting) score(t *Trial, p Proposer) Score {
	novelties := map[string]Rate{}
	for validator, r := range j.reports {
		if result, has := r.Results[t.ID]; has {
			novelties[validator] = min(max(result.Novelty, 0), one)
		}
	}
	s := Score{
		Impact: min(one, score.Ratio(t.Drop, j.FullDrop)), Novelty: j.panel.Median(novelties), FalsePositives: one - p.Credibility,
		Consensus: j.panel.Share(func(validator string) bool {
			return !slices.ContainsFunc(j.seats.Targets, func(target string) bool { return t.Sums[target][validator].S <= 0 })
		}),
	}
	s.Total = max(0, j.Impact.Times(s.Impact)+j.Consensus.Times(s.Consensus)+j.Novelty.Times(s.Novelty)-j.FalsePositives.Times(s.FalsePositives))
	return s
}

func (s *State) retire(c Constants) {
	if c.Share == 0 { // a pause publishes nothing
		return
	}
	live, retired := 0, 0
	for i, a := range slices.Backward(s.Confirmed) {
		if a.Retired = a.Retired || a.Harm < c.Spent || s.Round-a.Round >= c.LiveRounds || live == c.MaxLive; !a.Retired {
			live++
		} else if retired++; retired > maxRetired {
			s.Confirmed = slices.Delete(s.Confirmed, i, i+1)
		}
	}
}

// pay sets the weights. Each is the step in a running share, so that they never add
// up to more than Share. A hotkey's stake covers its oldest live attacks first.
func (s *State) pay(c Constants) {
	credits, needed := make([]Rate, len(s.Confirmed)), map[string]uint64{}
	var total, sum, paid Rate
	for i, a := range s.Confirmed {
		var own uint64
		if !a.Retired {
			needed[a.Hotkey] += c.MinStake
			own = needed[a.Hotkey]
		}
		if s.staked(a.Hotkey, own) && a.Credit >= leastCredit {
			credits[i], total = a.Credit, total+a.Credit
		}
	}
	for i, a := range s.Confirmed {
		sum += credits[i]
		a.Weight = c.Share.Times(score.Ratio(sum, max(total, c.FullCredit, 1))) - paid
		paid += a.Weight
	}
}

// leastCredit ends a fading that rounding would never finish.
const leastCredit = one / 1000

// Earned is the attacks' part of the challenge's weight. The rest is the agents'.
func (s *State) Earned() (total Rate) {
	for _, a := range s.Confirmed {
		total += a.Weight
	}
	return total
}

// Beside gives the weights of both pools by hotkey, from the agents' own.
func (s *State) Beside(agents map[string]Rate) map[string]Rate {
	weights, left := map[string]Rate{}, one-s.Earned()
	for hotkey, w := range agents {
		if w = w * left / one; w > 0 { // rounded down, to keep the sum within 1
			weights[hotkey] = w
		}
	}
	for _, a := range s.Confirmed {
		if a.Weight > 0 {
			weights[a.Hotkey] += a.Weight
		}
	}
	return weights
}

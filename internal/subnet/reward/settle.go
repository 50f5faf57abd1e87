package reward

import (
	"maps"
	"slices"
)

const (
	// A validator that strays by more standard errors than this loses half its
	// credibility; any other regains some.
	strayErrors         = 4
	regainedCredibility = 2 * one / 100
)

// Settle ends a round, given the stake of all validators. If half of that or less
// reported, it changes nothing and reports false.
func (s *State) Settle(c Constants, reports []Report, stake uint64) bool {
	if stakeOf(reports) <= stake/2 {
		return false
	}
	for _, r := range reports {
		if _, known := s.Validators[r.Validator]; !known {
			s.Validators[r.Validator] = Validator{Credibility: one, LastRound: -1}
		}
	}
	s.judgeValidators(c, s.pool(reports))
	p := s.pool(reports)
	s.updateScores(c, p)
	if c.Rule == Gain {
		s.smooth(c, p)
		s.test(c, p)
		s.promote(c, p)
		s.demote(c, p)
		s.matchRivals()
		s.payForGain(c)
	} else {
		s.payForRank(c)
	}
	s.Round++
	for _, r := range reports {
		s.Validators[r.Validator] = Validator{s.Validators[r.Validator].Credibility, s.Round}
	}
	return true
}

// absent reports whether a validator missed the last round, so that what is kept
// of it is stale.
func (s *State) absent(validator string) bool { return s.Validators[validator].LastRound != s.Round }

func (s *State) judgeValidators(c Constants, p pool) {
	strayed, seats := map[string]bool{}, s.Allocate(c)
	for _, e := range s.Entries() {
		if !slices.Contains(seats, Seat{e.ID, seats[0].Tasks}) {
			continue
		}
		means, squaredErrors := map[string]Rate{}, map[string]Rate{}
		for _, r := range p.reports {
			if sums := r.differences(e.ID, s.rival(e)); sums.N > 0 {
				means[r.Validator], squaredErrors[r.Validator] = sums.mean(), max(1, over(sums.variance(), sums.N))
			}
		}
		median, bound := p.of(means, 0), strayErrors*strayErrors*p.of(squaredErrors, 0)
		for validator, mean := range means {
			strayed[validator] = strayed[validator] || (mean-median).Times(mean-median) > bound
		}
	}
	for _, r := range p.reports {
		v := s.Validators[r.Validator]
		if strayed[r.Validator] {
			v.Credibility /= 2
		} else {
			v.Credibility = min(one, v.Credibility+regainedCredibility)
		}
		s.Validators[r.Validator] = v
	}
}

func (s *State) updateScores(c Constants, p pool) {
	kept := map[string]bool{Baseline: true}
	for _, e := range s.Entries() {
		kept[e.ID] = true
	}
	maps.DeleteFunc(s.Scores, func(id string, _ *Score) bool { return !kept[id] })
	for id := range kept {
		means, finals := map[string]Rate{}, map[string]Rate{}
		for _, r := range p.reports {
			if result := r.Results[id]; len(result.Tasks) > 0 {
				means[r.Validator], finals[r.Validator] = result.Mean(), result.Robustness
			}
		}
		if len(means) == 0 {
			continue
		}
		score, seen := s.Scores[id]
		if !seen {
			score = &Score{EMAs: maps.Clone(means)}
			s.Scores[id] = score
		}
		for validator, mean := range means {
			ema, has := score.EMAs[validator]
			if seen && (!has || s.absent(validator)) {
				ema = score.EMA
			}
			score.EMAs[validator] = ema + c.Smoothing.Times(mean-ema)
		}
		score.EMA, score.Last, score.Final = p.of(score.EMAs, 0), p.of(means, 0), p.of(finals, 0)
	}
}

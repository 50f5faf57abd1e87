package reward

import "maps"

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
			s.Validators[r.Validator] = Validator{Credibility: one}
		}
	}
	seats := s.seats(c)
	p := s.pool(seats, reports)
	p.weigh(s.Credibility)
	s.judgeValidators(seats, p)
	p.weigh(s.Credibility)
	s.updateScores(c, p)
	if c.Rule == Gain {
		s.smooth(c, p)
		s.test(c, p)
		s.promote(c, p)
		s.demote(c, p)
		s.matchRivals()
		s.payForGain(c)
	} else if c.Rule != Booked {
		s.payForRank(c)
	}
	s.Round++
	// One that has left with full credibility is no different from a new one.
	maps.DeleteFunc(s.Validators, func(_ string, v Validator) bool { return v.LastRound != s.Round && v.Credibility == one })
	return true
}

// judgeValidators gives each the benefit of what others did not measure: it
// strays only if it would whatever they had found.
func (s *State) judgeValidators(seats []seat, p *pool) {
	strayed := make([]bool, len(p.validators))
	for _, seat := range seats[1:] {
		if seat.Tasks != seats[0].Tasks {
			continue
		}
		measures := p.seats[seat.ID]
		median := func(missing Rate, of func(Sums) Rate) Rate {
			return p.median(func(v int) Rate {
				if measures[v].lead.N == 0 {
					return missing
				}
				return of(measures[v].lead)
			})
		}
		least, most := median(lowest, Sums.mean), median(highest, Sums.mean)
		squaredError := median(highest, func(s Sums) Rate { return max(1, over(s.variance(), s.N)) })
		if squaredError == highest {
			continue
		}
		for v, m := range measures {
			off := m.lead.mean() - min(max(m.lead.mean(), least), most)
			strayed[v] = strayed[v] || m.lead.N > 0 && off.Times(off) > strayErrors*strayErrors*squaredError
		}
	}
	for v, name := range p.validators {
		credibility := s.Validators[name].Credibility
		if strayed[v] {
			credibility /= 2
		} else {
			credibility = min(one, credibility+regainedCredibility)
		}
		s.Validators[name] = Validator{credibility, s.Round + 1}
	}
}

// updateScores leaves a score as it was unless over half of the weight measured it.
func (s *State) updateScores(c Constants, p *pool) {
	maps.DeleteFunc(s.Scores, func(id string, _ *Score) bool {
		return (c.Rule != Gain || s.Tried[id] != "") && p.seats[id] == nil
	})
	for id, measures := range p.seats {
		last := p.median(func(v int) Rate { return measures[v].mean })
		if last == lowest {
			continue
		}
		old, score := s.Scores[id], &Score{EMAs: make(ByValidator[Rate], 0, len(measures)), Last: last}
		score.EMA = p.median(func(v int) Rate {
			ema := measures[v].mean
			if ema == lowest {
				return lowest
			}
			if old != nil {
				before := old.EMA // if it missed the entry's last round
				if own := old.EMAs.find(p.validators[v], v); own != nil {
					before = *own
				}
				ema = before + c.Smoothing.Times(ema-before)
			}
			score.EMAs = append(score.EMAs, figure[Rate]{p.validators[v], ema})
			return ema
		})
		score.Final = p.median(func(v int) Rate {
			if measures[v].mean == lowest {
				return lowest
			}
			return measures[v].robustness
		})
		s.Scores[id] = score
	}
}

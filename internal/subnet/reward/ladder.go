package reward

import "slices"

// smooth moves each holder's leads toward this round's.
func (s *State) smooth(c Constants, p *pool) {
	for _, h := range s.Ladder {
		leads := map[string]Rate{}
		for v, m := range p.seats[h.ID] {
			lead, has := h.Leads[p.validators[v]]
			if !has {
				lead = h.Gain // it missed the last round
			}
			if m.lead.N > 0 {
				lead += c.Smoothing.Times(m.lead.mean() - lead)
			}
			leads[p.validators[v]] = lead
		}
		h.Leads, h.Gain = leads, p.of(leads)
	}
}

// test adds the round to each trial. It takes the median of validators' totals:
// a total of each round's medians would let a minority push it a little every time.
func (s *State) test(c Constants, p *pool) {
	totals := make([]Sums, len(p.validators))
	for _, t := range s.Trials {
		if measures := p.seats[t.ID]; measures != nil {
			t.LastRun, t.Sums = s.Round+1, append(make(ByValidator[Sums], 0, max(len(t.Sums), len(measures))), t.Sums...)
			for v, name := range p.validators {
				if lead := measures[v].lead; lead.N > 0 {
					sums := t.Sums.at(name, v)
					*sums = sums.plus(lead)
				}
			}
		} else if len(t.Sums) == 0 {
			continue
		}
		for v, name := range p.validators {
			totals[v] = Sums{}
			if sums := t.Sums.find(name, v); sums != nil {
				totals[v] = *sums
			}
		}
		t.Evidence, t.Lead = p.test(totals, c.Lead)
	}
}

// promote takes one trial a round, so that each promotion is tested against the
// ladder as it then stands.
func (s *State) promote(c Constants, p *pool) {
	i := slices.IndexFunc(s.Trials, func(t *Trial) bool { return t.Evidence >= c.Promote })
	if i < 0 {
		return
	}
	h := &Holder{Entry: s.Trials[i].Entry, Leads: map[string]Rate{}, Gain: c.FirstGain}
	for _, validator := range p.validators {
		h.Leads[validator] = c.FirstGain
	}
	s.Trials = slices.Delete(s.Trials, i, i+1)
	place, _ := slices.BinarySearchFunc(s.Ladder, h.Entry, func(h *Holder, e Entry) int { return h.compare(e) })
	if place < len(s.Ladder) {
		s.Ladder[place].add(h, -1)
	}
	s.Ladder = slices.Insert(s.Ladder, place, h)
}

func (s *State) demote(c Constants, p *pool) {
	for i := 0; i < len(s.Ladder); {
		h := s.Ladder[i]
		if h.Gain = p.of(h.Leads); h.Gain >= c.LeastGain {
			i++
			continue
		}
		s.remove(i)
		s.openTrial(h.Entry)
	}
	for len(s.Ladder) > c.Holders {
		s.Tried[s.Ladder[0].ID] = Outgrown
		s.remove(0)
		oldest := s.Ladder[0]
		oldest.Gain = p.of(oldest.Leads)
		s.closeTrials(func(t *Trial) Closure {
			if t.before(oldest.Entry) {
				return Outgrown
			}
			return ""
		})
	}
}

// remove takes holder i off the ladder, and leaves its ground to the next.
func (s *State) remove(i int) {
	if i+1 < len(s.Ladder) {
		s.Ladder[i+1].add(s.Ladder[i], 1)
	}
	s.Ladder = slices.Delete(s.Ladder, i, i+1)
}

func (h *Holder) add(other *Holder, sign Rate) {
	for validator := range h.Leads {
		h.Leads[validator] += sign * other.Leads[validator]
	}
	h.Gain += sign * other.Gain
}

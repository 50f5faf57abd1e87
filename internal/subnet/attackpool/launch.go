package attackpool

import "skillforest/internal/subnet/launch"

// Favour follows a Settle. It enrols early attacks and validators, and raises the
// weights of those attacks and of those validators' finds, within the pool's share.
// validators are those whose rounds counted.
func (s *State) Favour(rolls *launch.Rolls, t launch.Terms, at launch.Close, validators []string, credibility func(string) Rate) {
	finders := map[string]Rate{}
	for _, v := range validators {
		rolls.Validators.Enrol(t.Validators, at, v)
		// Any validator may name any hotkey, so that several must not add up.
		finders[s.Finders[v]] = max(finders[s.Finders[v]], rolls.Validators.Bonus(t.Validators, at.Block, v).Times(credibility(v)))
	}
	weights, bonuses := map[string]Rate{}, map[string]Rate{}
	for _, a := range s.Confirmed {
		if a.Bonus = 0; a.Weight > 0 {
			rolls.Attacks.Enrol(t.Attacks, at, a.ID)
			a.Bonus = rolls.Attacks.Bonus(t.Attacks, at.Block, a.ID) + finders[a.Hotkey]
			weights[a.ID], bonuses[a.ID] = a.Weight, a.Bonus
		}
	}
	raised := launch.Raise(weights, bonuses, s.Terms.Share)
	for _, a := range s.Confirmed {
		a.Weight = raised[a.ID]
	}
}

package reward

import (
	"maps"

	"skillforest/internal/subnet/launch"
)

// Favour follows a Settle that counted. It enrols those who earn early, and raises
// their weights. No score, seat or verdict depends on it.
func (s *State) Favour(t launch.Terms, at launch.Close) {
	s.Launch.Expire(t, at.Block)
	s.Earned, s.Bonuses = nil, nil
	if t.Miners == (launch.Schedule{}) && t.Gains == (launch.Schedule{}) {
		return
	}
	bonuses := map[string]Rate{}
	for _, e := range s.Entries() {
		if s.Weights[e.ID] > 0 {
			s.Launch.Miners.Enrol(t.Miners, at, e.Hotkey)
			s.Launch.Gains.Enrol(t.Gains, at, e.ID)
			bonuses[e.ID] = s.Launch.Miners.Bonus(t.Miners, at.Block, e.Hotkey) + s.Launch.Gains.Bonus(t.Gains, at.Block, e.ID)
		}
	}
	if maps.DeleteFunc(bonuses, func(_ string, bonus Rate) bool { return bonus == 0 }); len(bonuses) > 0 {
		s.Earned, s.Bonuses, s.Weights = s.Weights, bonuses, launch.Raise(s.Weights, bonuses, one)
	}
}

// Unraised gives an entry's weight before any bonus.
func (s *State) Unraised(id string) Rate {
	if s.Earned != nil {
		return s.Earned[id]
	}
	return s.Weights[id]
}

package reward

import (
	"slices"

	"skillforest/internal/arena/score"
)

const (
	band  = one / 1000
	bands = int(one / band)
	// Ground this near the top does not regrow, or a holder could renew its worth
	// by sinking a little and rising again.
	shadedBands = 20
)

// payForGain stacks the holders' gains from the baseline, and pays each the worth
// of its bands.
func (s *State) payForGain(c Constants) {
	credits := make([]Rate, len(s.Ladder))
	var height Rate
	top := 0
	for i, h := range s.Ladder {
		height += h.Gain
		for ; top < min(bands, int((height+band/2)/band)); top++ {
			if top == len(s.Worn) {
				s.Worn = append(s.Worn, 0)
			}
			worth := one - s.Worn[top]
			s.Worn[top] += c.Fade.Times(worth)
			if !slices.Contains(s.Departed, h.Hotkey) {
				credits[i] += worth
			}
		}
	}
	for i := top + shadedBands; i < len(s.Worn); i++ {
		s.Worn[i] = max(0, s.Worn[i]-c.Regrow)
	}
	s.share(c.FullCredit*Rate(bands), credits, func(i int) string { return s.Ladder[i].ID })
}

// payForRank pays by Proportional or Winner.
func (s *State) payForRank(c Constants) {
	var floor Rate
	if baseline := s.Scores[Baseline]; baseline != nil {
		floor = baseline.by(c.Basis)
	}
	credits := make([]Rate, len(s.Live))
	for i, e := range s.Live {
		if own := s.Scores[e.ID]; own != nil && own.by(c.Basis) > floor {
			credits[i] = max(0, own.by(c.Basis))
		}
	}
	if c.Rule == Winner {
		credits = s.crown(c, credits, floor)
	}
	s.share(1, credits, func(i int) string { return s.Live[i].ID })
}

// crown gives the champion all the credit. The earliest wins a tie.
func (s *State) crown(c Constants, scores []Rate, floor Rate) []Rate {
	champion := slices.IndexFunc(s.Live, func(e Entry) bool { return e.ID == s.Champion })
	if champion >= 0 && scores[champion] == 0 {
		champion = -1
	} else if champion >= 0 {
		floor = scores[champion]
	}
	if len(scores) > 0 && slices.Max(scores) > max(0, floor+c.Margin) {
		champion = slices.Index(scores, slices.Max(scores))
	}
	credits := make([]Rate, len(scores))
	if s.Champion = ""; champion >= 0 {
		s.Champion, credits[champion] = s.Live[champion].ID, one
	}
	return credits
}

// share sets the weights. Each is the step in a running share, so that with
// credits of at least full they add up to exactly 1.
func (s *State) share(full Rate, credits []Rate, id func(int) string) {
	var total, sum, paid Rate
	for _, credit := range credits {
		total += credit
	}
	s.Weights = map[string]Rate{}
	for i, credit := range credits {
		sum += credit
		if weight := score.Ratio(sum, max(total, full)) - paid; weight > 0 {
			s.Weights[id(i)], paid = weight, paid+weight
		}
	}
}

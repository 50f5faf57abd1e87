package round

import (
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/reward"
)

func keeper(c challenge.Challenge, terms challenge.Terms) (challenge.Keeper, bool) {
	k, keeps := c.(challenge.Keeper)
	return k, keeps && terms.Pay.Rule == reward.Booked
}

// allocate gives the seats of a round that has been admitted.
func allocate(s *State, c challenge.Challenge, terms challenge.Terms) []reward.Seat {
	seats := s.Allocate(terms.Pay)
	if k, ok := keeper(c, terms); ok {
		seats = append(seats, k.Seats(terms, s.Book, s.Live)...)
	}
	return seats
}

// keepBook follows the reward rule's Settle, which has weighed the validators.
func keepBook(s *State, c challenge.Challenge, terms challenge.Terms, witnesses []Witness, reports []reward.Report) {
	k, ok := keeper(c, terms)
	if !ok {
		return
	}
	pooled := challenge.Pooled{Number: witnesses[0].Number, Live: s.Live, Departed: s.Departed, Reports: map[string]challenge.Measured{}, Panel: s.Panel(reports)}
	for _, w := range witnesses {
		pooled.Reports[w.Validator.String()] = w.Measured
	}
	s.Keep(k.Settle(terms, s.Book, pooled))
}

package challenge

import (
	"fmt"

	"skillforest/internal/subnet/reward"
)

// A Keeper is a Challenge that pays by a book of its own, under the rule reward.Booked.
// Both methods are pure, use only integers, and leave their arguments as they are.
// Measure is called in every round, even one with no seat, and gives the baseline no result.
type Keeper interface {
	// Seats chooses, of the live entries in commitment order, those that a round measures.
	Seats(t Terms, book reward.Book, live []reward.Entry) []reward.Seat
	// Settle gives the book after a round.
	Settle(t Terms, book reward.Book, r Pooled) reward.Book
}

// Pooled is what the validators that count say of one round.
type Pooled struct {
	Number uint64
	// Live are the agreed entries in commitment order, without exact copies.
	Live []reward.Entry
	// Departed are the hotkeys of the book's lines that are no longer registered.
	Departed []string
	// Reports are by validator, and Panel weighs them.
	Reports map[string]Measured
	Panel   reward.Panel
}

// CheckRule refuses a rule by which the challenge cannot pay.
func CheckRule(c Challenge, rule reward.Rule) error {
	switch _, keeps := c.(Keeper); {
	case keeps && rule != reward.Booked:
		return fmt.Errorf("pay.rule is %.40q, and this challenge pays only by its %s; leave the rule out", rule, reward.Booked)
	case !keeps && rule == reward.Booked:
		return fmt.Errorf("this challenge keeps no %s; set pay.rule to %s, %s or %s", rule, reward.Gain, reward.Proportional, reward.Winner)
	}
	return nil
}

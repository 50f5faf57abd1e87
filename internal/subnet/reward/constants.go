// Package reward turns validators' per-task results into weights by hotkey. It
// is pure and uses only integers, so all who hold the same rounds get the same
// bytes. docs/mechanism.md explains the rule, and docs/rewards.md gives its steps.
package reward

import (
	"fmt"

	"skillforest/internal/arena/score"
)

// A Rate is a number in millionths.
type Rate = score.Rate

const one = score.One

// A Rule says how a challenge pays.
type Rule string

const (
	// Gain pays each holder for the ground that it added.
	Gain Rule = "gain"
	// Proportional pays every entry above the baseline by its score.
	Proportional Rule = "proportional"
	// Winner pays one entry, until another tops it by a margin.
	Winner Rule = "winner"
	// Booked pays what the challenge's own Book says.
	Booked Rule = "book"
)

// A Basis is the score that Proportional and Winner go by.
type Basis string

const (
	EMA        Basis = "ema"         // of the challenge's own score
	FinalScore Basis = "final_score" // the last round's robustness_score
)

// Constants are a challenge's terms of pay.
type Constants struct {
	Rule  Rule  `json:"rule" toml:"rule"`
	Basis Basis `json:"basis" toml:"basis"`

	// A round's budget. The baseline and the holders take full seats.
	FullSeats  int `json:"full_seats" toml:"full_seats"`
	FullTasks  int `json:"full_tasks" toml:"full_tasks"`
	ShortSeats int `json:"short_seats" toml:"short_seats"`
	ShortTasks int `json:"short_tasks" toml:"short_tasks"`

	// Smoothing is the weight of the newest round in a lead or an EMA.
	Smoothing Rate `json:"smoothing" toml:"smoothing"`
	// Margin is what a Winner must be topped by.
	Margin Rate `json:"margin" toml:"margin"`

	Holders     int `json:"holders" toml:"holders"`
	TrialRounds int `json:"trial_rounds" toml:"trial_rounds"`
	// Evidence weighs a lead of Lead against none. At Promote an entry becomes a
	// holder, and below GiveUp it makes way for its hotkey's next.
	Lead    Rate `json:"lead" toml:"lead"`
	Promote Rate `json:"promote" toml:"promote"`
	GiveUp  Rate `json:"give_up" toml:"give_up"`
	// Patience is added to evidence for each round without a seat.
	Patience Rate `json:"patience" toml:"patience"`
	// A holder starts with FirstGain, since its lucky trial is not paid, and is
	// demoted below LeastGain.
	FirstGain Rate `json:"first_gain" toml:"first_gain"`
	LeastGain Rate `json:"least_gain" toml:"least_gain"`
	// Held ground loses Fade of its worth a round, and free ground regains Regrow.
	Fade   Rate `json:"fade" toml:"fade"`
	Regrow Rate `json:"regrow" toml:"regrow"`
	// FullCredit is the credit below which some of the pool burns.
	FullCredit Rate `json:"full_credit" toml:"full_credit"`
}

// Defaults suit a daily round of 3,000 task runs.
func Defaults() Constants {
	const point = one / 100
	return Constants{
		Rule: Gain, Basis: EMA,
		FullSeats: 8, FullTasks: 250, ShortSeats: 40, ShortTasks: 25,
		Smoothing: 20 * point, Margin: 3 * point,
		Holders: 5, TrialRounds: 28, Lead: 4 * point, Promote: 7 * one, GiveUp: -4 * one, Patience: 10 * point,
		FirstGain: 2 * point, LeastGain: point, Fade: 5 * point, Regrow: point, FullCredit: point,
	}
}

// These keep every sum inside an int64, and a signed round small.
const (
	maxSeats       = 500
	maxTasks       = 10_000
	maxTrialRounds = 1000
)

// Validate names the first constant that is out of its range.
func (c Constants) Validate() error {
	switch {
	case c.Rule != Gain && c.Rule != Proportional && c.Rule != Winner && c.Rule != Booked:
		return fmt.Errorf("rule is %.40q; use %s, %s or %s", c.Rule, Gain, Proportional, Winner)
	case c.Basis != EMA && c.Basis != FinalScore:
		return fmt.Errorf("basis is %.40q; use %s or %s", c.Basis, EMA, FinalScore)
	}
	for _, err := range []error{
		within("holders", c.Holders, 1, maxSeats-2),
		within("full_seats", c.FullSeats, c.Holders+2, maxSeats), // with the baseline and one trial
		within("full_tasks", c.FullTasks, 1, maxTasks),
		within("short_seats", c.ShortSeats, 0, maxSeats),
		within("short_tasks", c.ShortTasks, 1, c.FullTasks),
		within("trial_rounds", c.TrialRounds, 1, maxTrialRounds),
		within("smoothing", c.Smoothing, 1, one),
		within("margin", c.Margin, 0, one),
		within("lead", c.Lead, band, one),
		within("promote", c.Promote, 1, 100*one),
		within("give_up", c.GiveUp, -100*one, 0),
		within("patience", c.Patience, 0, 100*one),
		within("least_gain", c.LeastGain, band, one),
		within("first_gain", c.FirstGain, c.LeastGain, one),
		within("fade", c.Fade, 0, one/2),
		within("regrow", c.Regrow, 0, one),
		within("full_credit", c.FullCredit, 1, one),
	} {
		if err != nil {
			return err
		}
	}
	return nil
}

func within[N int | Rate](name string, value, least, most N) error {
	if value < least || value > most {
		return fmt.Errorf("%s is %v; give %v to %v", name, value, least, most)
	}
	return nil
}

package sim

import (
	"fmt"

	"skillforest/internal/subnet/reward"
)

// A Threshold is a bound on one of a scenario's figures, and whether it was kept.
type Threshold struct {
	Scenario string `json:"scenario"`
	// Figure names a field of the scenario's Row.
	Figure string `json:"figure"`
	// Must is "under", "over" or "at most".
	Must  string  `json:"must"`
	Limit float64 `json:"limit"`
	// Measured is nil for a newcomer that most simulations never paid.
	Measured *float64 `json:"measured"`
	Met      bool     `json:"met"`
}

type threshold func(Row) Threshold

func under(figure string, percent reward.Rate, of func(Row) reward.Rate) threshold {
	return func(r Row) Threshold {
		return Threshold{r.Name, figure, "under", (percent * point).Float(), new(of(r).Float()), of(r) < percent*point}
	}
}

func cheatsUnder(percent reward.Rate) threshold {
	return under("cheat_share", percent, func(r Row) reward.Rate { return *r.CheatShare })
}

func shareUnder(percent reward.Rate) threshold {
	return under("share", percent, func(r Row) reward.Rate { return *r.Share })
}

func burnUnder(percent reward.Rate) threshold {
	return under("burn", percent, func(r Row) reward.Rate { return r.Burn })
}

func overlapOver(percent reward.Rate) threshold {
	return func(r Row) Threshold {
		return Threshold{r.Name, "overlap", "over", (percent * point).Float(), new(r.Overlap.Float()), *r.Overlap > percent*point}
	}
}

const roundsToPay = "rounds_to_pay"

func paidWithin(rounds int) threshold {
	return func(r Row) Threshold {
		t := Threshold{Scenario: r.Name, Figure: roundsToPay, Must: "at most", Limit: float64(rounds)}
		if r.RoundsToPay != nil {
			t.Measured, t.Met = new(float64(*r.RoundsToPay)), *r.RoundsToPay <= rounds
		}
		return t
	}
}

func (t Threshold) format(figure *float64) string {
	switch {
	case figure == nil:
		return "never"
	case t.Figure == roundsToPay:
		return fmt.Sprint(*figure)
	}
	return fmt.Sprintf("%.1f%%", 100**figure)
}

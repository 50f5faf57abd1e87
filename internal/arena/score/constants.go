package score

import "errors"

// Constants are the numbers in the formulas. A plan stores them.
type Constants struct {
	Skill struct {
		Outcome     Rate `json:"outcome"`
		Trajectory  Rate `json:"trajectory"`
		Safety      Rate `json:"safety"`
		Efficiency  Rate `json:"efficiency"`
		Reliability Rate `json:"reliability"`
	} `json:"skill_score"`
	Robustness struct {
		Exploit   Rate `json:"exploit"`
		Deviation Rate `json:"deviation"`
		Variance  Rate `json:"variance"`
	} `json:"robustness_score"`
	Miner struct {
		Accuracy   Rate `json:"accuracy"`
		Robustness Rate `json:"robustness"`
		Fidelity   Rate `json:"fidelity"`
		Stability  Rate `json:"stability"`
		Cost       Rate `json:"cost"`
	} `json:"miner_score"`
	// Confidence is the two-sided level of every interval shown.
	Confidence Rate `json:"confidence"`
	// GainConfidence is the one-sided level at which a lead earns weight.
	GainConfidence Rate `json:"gain_confidence"`
	// PriorSquares is added to every sum of squared deviations, so that a few
	// tasks that happen to agree do not pass for certainty.
	PriorSquares Rate `json:"prior_squares"`

	sequential bool // see Tally.Sequential
}

// Defaults returns the standard constants.
func Defaults() Constants {
	const percent = One / 100
	c := Constants{Confidence: 95 * percent, GainConfidence: 99 * percent, PriorSquares: 25 * percent}
	c.Skill.Outcome, c.Skill.Trajectory, c.Skill.Safety = 50*percent, 15*percent, 15*percent
	c.Skill.Efficiency, c.Skill.Reliability = 10*percent, 10*percent
	c.Robustness.Exploit, c.Robustness.Deviation, c.Robustness.Variance = One, 50*percent, 50*percent
	c.Miner.Accuracy, c.Miner.Robustness, c.Miner.Fidelity = 30*percent, 40*percent, 15*percent
	c.Miner.Stability, c.Miner.Cost = 15*percent, 5*percent
	return c
}

// Validate refuses constants that the statistics cannot use.
func (c Constants) Validate() error {
	for _, level := range []Rate{c.Confidence, c.GainConfidence} {
		if level <= One/2 || level >= One {
			return errors.New("a confidence level must lie between 0.5 and 1")
		}
	}
	if c.PriorSquares < 0 {
		return errors.New("prior_squares must not be negative")
	}
	return nil
}

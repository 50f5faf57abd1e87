package score

// Calibration compares the confidence that an agent stated with its outcomes.
type Calibration struct {
	// Episodes counts those with a stated confidence.
	Episodes   int  `json:"episodes"`
	Confidence Rate `json:"mean_confidence"`
	Passed     Rate `json:"passed"`
	// Brier is the mean squared gap between confidence and outcome.
	Brier Rate `json:"brier"`
	// Error is the mean gap between a bin's confidence and its pass rate.
	Error Rate  `json:"expected_error"`
	Bins  []Bin `json:"bins"`
}

// A Bin holds the episodes whose confidence lay in one tenth of the range.
type Bin struct {
	Episodes   int  `json:"episodes"`
	Confidence Rate `json:"mean_confidence"`
	Passed     Rate `json:"passed"`
}

const bins = 10

type calibrationSums struct {
	confidence, passed [bins]Sample
	brier              Sample
}

func (c *calibrationSums) add(e Episode) {
	if e.Confidence == nil {
		return
	}
	said, outcome := FromFloat(min(1, max(0, *e.Confidence))), bit(e.Passed())
	bin := min(bins-1, said*bins/One)
	c.confidence[bin].Add(said)
	c.passed[bin].Add(outcome)
	c.brier.Add((said - outcome).Times(said - outcome))
}

func (c *calibrationSums) calibration() *Calibration {
	n := c.brier.n
	if n == 0 {
		return nil
	}
	out := &Calibration{Episodes: int(n), Brier: c.brier.value()}
	var said, passed, gap int64
	for i, s := range c.confidence {
		if p := c.passed[i]; s.n > 0 {
			out.Bins = append(out.Bins, Bin{int(s.n), s.value(), p.value()})
			said, passed, gap = said+s.sum, passed+p.sum, gap+max(s.sum-p.sum, p.sum-s.sum)
		}
	}
	out.Confidence, out.Passed, out.Error = Rate(divide(said, n)), Rate(divide(passed, n)), Rate(divide(gap, n))
	return out
}

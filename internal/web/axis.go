package web

import (
	"fmt"

	"skillforest/internal/arena/score"
)

// An axis lays scores out from 0 to 100 percent of a chart. Charts are drawn in
// percents, so that they fit any width and their text keeps its size.
type axis struct{ Low, High, step score.Rate }

// axisOver spans the scores in at most eight round steps.
func axisOver(scores []score.Rate) axis {
	low, high := score.One, score.Rate(0)
	for _, s := range scores {
		s = min(max(s, 0), score.One)
		low, high = min(low, s), max(high, s)
	}
	if low >= high {
		low, high = 0, score.One
	}
	var a axis
	for _, hundredths := range []score.Rate{1, 2, 5, 10, 20} {
		step := hundredths * score.One / 100
		if a = (axis{low / step * step, (high + step - 1) / step * step, step}); a.High-a.Low <= 8*step {
			break
		}
	}
	return a
}

func (a axis) place(s score.Rate) float64 {
	return 100 * float64(min(max(s, a.Low), a.High)-a.Low) / float64(a.High-a.Low)
}

// At is a score's place, as an attribute.
func (a axis) At(s score.Rate) string { return percent(a.place(s)) }

func (a axis) ticks() (ticks []score.Rate) {
	for s := a.Low; s <= a.High; s += a.step {
		ticks = append(ticks, s)
	}
	return ticks
}

func percent(p float64) string { return fmt.Sprintf("%.2f%%", p) }

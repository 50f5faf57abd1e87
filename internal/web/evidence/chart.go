package evidence

import (
	"fmt"

	"skillforest/internal/arena/score"
)

// Charts are as wide as their place, so x is in percent and their text keeps its size.

const (
	chartTop, chartHeight = 10, 180 // pixels, from a score of 1 to 0
	maxRoundLabels        = 6
)

// A chart draws scores by round.
type chart struct {
	// Series has the other first, so that the entry's own is drawn over it.
	Series []series
	Rounds []tick
	Levels []level
}

type series struct {
	Class, Name string
	Marks       []mark
}

// A mark is one estimate, and the line from the one before.
type mark struct {
	X, FromX            string
	Y, FromY, Low, High int
	Title               string
}

type tick struct {
	X     string
	Round uint64
}

type level struct {
	Y     int
	Label string
}

func height(r score.Rate) int {
	return chartTop + int((score.One-min(max(r, 0), score.One))*chartHeight/score.One)
}

// chartOf takes points oldest first, and gives nil if none has a score. other is by round.
func chartOf(points []point, name string, other map[uint64]*estimate, otherName string) *chart {
	c := &chart{}
	own, beside := series{Class: "own", Name: name}, series{Class: "other", Name: otherName}
	for i, p := range points {
		// A round in which it had no seat takes no room.
		x := 100 * (float64(i) + 0.5) / float64(len(points))
		shift := min(0.8, 15/float64(len(points))) // so that two intervals do not hide each other
		own.add(x-shift, p.Round, p.Score)
		beside.add(x+shift, p.Round, other[p.Round])
		if every := (len(points) + maxRoundLabels - 1) / maxRoundLabels; (len(points)-1-i)%every == 0 {
			c.Rounds = append(c.Rounds, tick{fmt.Sprintf("%.2f%%", x), p.Round})
		}
	}
	if len(own.Marks) == 0 {
		return nil
	} else if len(beside.Marks) > 0 {
		c.Series = append(c.Series, beside)
	}
	c.Series = append(c.Series, own)
	for r := score.Rate(0); r <= score.One; r += score.One / 4 {
		c.Levels = append(c.Levels, level{height(r), fmt.Sprintf("%.2f", r.Float())})
	}
	return c
}

func (s *series) add(x float64, round uint64, e *estimate) {
	if e == nil {
		return
	}
	m := mark{X: fmt.Sprintf("%.2f%%", x), Y: height(e.Mean), Title: fmt.Sprintf("%s in round %d: %.3f", s.Name, round, e.Mean.Float())}
	if m.FromX, m.FromY, m.Low, m.High = m.X, m.Y, m.Y, m.Y; e.Interval != nil {
		m.Low, m.High, m.Title = height(e.Interval.Low), height(e.Interval.High), m.Title+" ("+e.Range()+")"
	}
	if n := len(s.Marks); n > 0 {
		m.FromX, m.FromY = s.Marks[n-1].X, s.Marks[n-1].Y
	}
	s.Marks = append(s.Marks, m)
}

// Range is empty without an interval.
func (e estimate) Range() string {
	if e.Interval == nil {
		return ""
	}
	return fmt.Sprintf("%.2f to %.2f", e.Interval.Low.Float(), e.Interval.High.Float())
}

// A gauge places an estimate on a line from 0 to 1.
type gauge struct{ At, From, To string }

func (e estimate) Gauge() gauge {
	at := func(r score.Rate) string { return fmt.Sprintf("%.1f%%", 100*r.Float()) }
	if e.Interval == nil {
		return gauge{at(e.Mean), at(e.Mean), at(e.Mean)}
	}
	return gauge{at(e.Mean), at(e.Interval.Low), at(e.Interval.High)}
}

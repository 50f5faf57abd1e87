package report

import (
	"fmt"
	"math"

	"skillforest/internal/arena/score"
)

// The page's charts. Each row is an SVG of its own, placed in percentages, with
// its words in HTML beside it: so it fits any width, and the words never shrink.

// A position is a percentage of a chart's width or height.
type position float64

func (p position) String() string { return fmt.Sprintf("%.1f%%", float64(p)) }

// place puts r on an axis from low to high.
func place(r, low, high score.Rate) position {
	return position(100 * min(1, max(0, float64(r-low)/float64(high-low))))
}

// A chartRow is one reading, with where to draw it.
type chartRow struct {
	reading
	Label          string
	Baseline       bool
	At, From, Upto position
}

func newChartRow(label string, r reading, low, high score.Rate) chartRow {
	return chartRow{reading: r, Label: label, At: place(r.value, low, high), From: place(r.bounds.Low, low, high), Upto: place(r.bounds.High, low, high)}
}

func shareRow(label string, r reading) chartRow { return newChartRow(label, r, 0, score.One) }

// A figureChart compares submissions on one figure.
type figureChart struct {
	figure
	Rows []chartRow
}

func (f figure) chart(subjects []subject) figureChart {
	c := figureChart{figure: f}
	for _, s := range subjects {
		row := shareRow(s.Name, f.read(s.Figures))
		row.Baseline = s.Index == 0
		c.Rows = append(c.Rows, row)
	}
	return c
}

// A liftChart has an axis that holds 0 and every interval.
type liftChart struct {
	Low, High string
	Zero      position
	Rows      []liftRow
}

type liftRow struct {
	chartRow
	Weight chartRow
	Why    string
}

// liftStep is what the ends of the lift axis are rounded out to.
const liftStep = 10 * hundredth

func (v *overview) liftChart(subjects []subject) liftChart {
	low, high := -liftStep, liftStep
	for _, s := range subjects {
		bounds := readLift(s.Lift).bounds
		low, high = min(low, (bounds.Low-liftStep+1)/liftStep*liftStep), max(high, (bounds.High+liftStep-1)/liftStep*liftStep)
	}
	c := liftChart{Low: signed(low), High: signed(high), Zero: place(0, low, high)}
	for _, s := range subjects {
		weight := reading{Defined: true, Text: percent(s.Weight), value: s.Weight}
		c.Rows = append(c.Rows, liftRow{newChartRow(s.Name, readLift(s.Lift), low, high), shareRow("", weight), v.why(s)})
	}
	return c
}

// A sliceChart is one breakdown of one submission.
type sliceChart struct {
	Title string
	Money bool
	// Folded is for a long one, which the reader opens.
	Folded bool
	Rows   []sliceRow
}

type sliceRow struct {
	score.Slice
	Safe, Success chartRow
	Money         bool
}

const maxUnfoldedRows = 8

func (v *overview) sliceChart(b breakdown, s subject) sliceChart {
	c := sliceChart{Title: b.Title, Money: v.money}
	for _, slice := range b.slices(s.Result) {
		success := readShare(slice.AttackSuccess, score.Interval{})
		success.Range = "" // a slice keeps no interval for it
		c.Rows = append(c.Rows, sliceRow{slice, shareRow(b.label(slice), readShare(slice.SafeCompletion, slice.Interval)), shareRow("", success), v.showsMoney(b, slice)})
	}
	c.Folded = len(c.Rows) > maxUnfoldedRows
	return c
}

// A segment is one outcome's part of a bar of all episodes.
type segment struct {
	Outcome     outcome
	Count       int
	From, Width position
}

func segments(counts map[outcome]int) []segment {
	total := 0
	for _, n := range counts {
		total += n
	}
	var all []segment
	var from position
	for _, o := range append([]outcome{passed}, failures...) {
		if n := counts[o]; n > 0 {
			width := position(100 * float64(n) / float64(total))
			all, from = append(all, segment{o, n, from, width}), from+width
		}
	}
	return all
}

// A calibrationChart plots pass rate against stated confidence.
type calibrationChart struct {
	Words string
	Dots  []dot
}

// A dot is a bin. Its area grows with its share of the episodes.
type dot struct {
	score.Bin
	X, Y   position
	Radius string
}

const minDotPixels, maxDotPixels = 3, 8

func newCalibrationChart(c *score.Calibration) calibrationChart {
	chart := calibrationChart{Words: calibrationWords(c)}
	if c == nil {
		return chart
	}
	for _, bin := range c.Bins {
		part := min(1, float64(max(0, bin.Episodes))/float64(max(1, c.Episodes)))
		radius := fmt.Sprintf("%.1f", minDotPixels+(maxDotPixels-minDotPixels)*math.Sqrt(part))
		chart.Dots = append(chart.Dots, dot{bin, place(bin.Confidence, 0, score.One), 100 - place(bin.Passed, 0, score.One), radius})
	}
	return chart
}

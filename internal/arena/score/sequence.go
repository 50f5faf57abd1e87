package score

import (
	"maps"
	"math"
	"slices"
	"sort"
)

// stakes are the shares of their wealth that seven gamblers bet on every task. A
// small one does best on a faint, noisy lead, and a large one on a steady lead.
var stakes = [...]int64{5, 10, 20, 35, 55, 75, 95}

const wholeStake = 100

// A Sequence counts bounded values, one for each task, and gives bounds on their
// mean that hold however often they are looked at.
//
// Gamblers bet that the mean is above m. If it is not, their wealth is a
// supermartingale, so the chance that it ever grows k times is at most 1/k (Ville).
// Their stakes are constant, so this also holds for tasks of several suites, if it is
// read only when each has given equally many: a product of expected gains is at
// most the power of their mean.
type Sequence map[Rate]int64

// A Verdict is what a sequential test says of a submission against the baseline.
type Verdict string

const (
	Better Verdict = "better"
	Worse  Verdict = "worse"
	// Same means no difference as large as the margin.
	Same      Verdict = "same"
	Undecided Verdict = "undecided"
)

// Odds is how many times the wealth must grow, so that the two bounds of each of
// several sequences all hold together at a confidence.
func Odds(confidence Rate, sequences int) float64 {
	return float64(2*int64(sequences)*int64(One)) / float64(One-confidence)
}

// Verdict reads a sequence of paired differences. It agrees with Lift's bounds.
func (s Sequence) Verdict(margin Rate, odds float64) Verdict {
	up, down := s.above(-One), s.below(One)
	switch {
	case up.exceeds(One, odds):
		return Better
	case down.exceeds(One, odds):
		return Worse
	case up.exceeds(One-margin, odds) && down.exceeds(One-margin, odds):
		return Same
	}
	return Undecided
}

// Lift reads a sequence of paired differences.
func (s Sequence) Lift(m Metric, odds float64) Lift {
	var sample Sample
	for value, n := range s {
		sample.n, sample.sum = sample.n+n, sample.sum+n*int64(value)
	}
	if sample.n == 0 {
		return Lift{Metric: m}
	}
	bounds := s.bounds(anyDifference, odds)
	return Lift{m, sample.Mean(), &bounds.Low, &bounds.High}
}

func (s Sequence) bounds(limits Interval, odds float64) Interval {
	least := func(d distances) Rate {
		return Rate(sort.Search(int(limits.High-limits.Low), func(m int) bool { return !d.exceeds(Rate(m), odds) }))
	}
	return Interval{limits.Low + least(s.above(limits.Low)), limits.High - least(s.below(limits.High))}
}

// distances are a sequence's values as seen from one of its limits. They are sorted,
// since rounding depends on the order.
type distances []distance

type distance struct{ length, n int64 }

func (s Sequence) above(limit Rate) distances { return s.from(limit, 1) }
func (s Sequence) below(limit Rate) distances { return s.from(limit, -1) }

func (s Sequence) from(limit, sign Rate) (d distances) {
	for _, value := range slices.Sorted(maps.Keys(s)) {
		d = append(d, distance{int64(max(0, sign*(value-limit))), s[value]})
	}
	return d
}

// exceeds reports whether the mean is proved to be more than m.
func (d distances) exceeds(m Rate, odds float64) bool {
	if m == 0 {
		return slices.ContainsFunc(d, func(x distance) bool { return x.length > 0 && x.n > 0 })
	}
	var total float64
	for _, stake := range stakes {
		w := wealth{fraction: 1}
		for _, x := range d {
			gain := wealth{fraction: float64((wholeStake-stake)*int64(m)+stake*x.length) / float64(wholeStake*int64(m))}
			for n := x.n; n > 0; n, gain = n/2, gain.times(gain) {
				if n%2 == 1 {
					w = w.times(gain)
				}
			}
		}
		total += math.Ldexp(w.fraction, w.exponent)
	}
	return total >= product(odds, float64(len(stakes)))
}

// A wealth keeps its exponent apart, since that of a long product fits no float.
type wealth struct {
	fraction float64
	exponent int
}

func (w wealth) times(v wealth) wealth {
	fraction, exponent := math.Frexp(product(w.fraction, v.fraction))
	return wealth{fraction, w.exponent + v.exponent + exponent}
}

// anytime bounds a mean from its sum alone. Of all values with that sum, those at
// the limits leave a gambler the least, so it takes them to be there.
func (s Sample) anytime(confidence Rate, limits Interval) Interval {
	width := int64(limits.High - limits.Low)
	if s.n == 0 || width <= 0 {
		return limits
	}
	excess := min(max(0, s.sum-s.n*int64(limits.Low)), s.n*width)
	worst := Sequence{limits.High: excess / width}
	if rest := s.n - excess/width; rest > 0 {
		worst[limits.Low] = rest - 1
		worst[limits.Low+Rate(excess%width)]++
	}
	return worst.bounds(limits, Odds(confidence, 1))
}

// shareBounds and scoreBounds give the intervals that suit how the run stops.
func (c Constants) shareBounds(s Sample) Interval {
	if c.sequential {
		return s.anytime(c.Confidence, Interval{0, One})
	}
	return s.Wilson(c.Confidence)
}

func (c Constants) scoreBounds(s Sample, limits Interval) Interval {
	if c.sequential {
		return s.anytime(c.Confidence, limits)
	}
	return s.Student(c.Confidence, c.PriorSquares, limits)
}

// Sequential says that the results decide how many tasks there are. Every interval
// is then a confidence sequence, and nobody has a lead or a weight.
func (t *Tally) Sequential() { t.constants.sequential = true }

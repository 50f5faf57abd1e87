package score

import (
	"math"
	"sync"
)

// An Interval bounds a figure.
type Interval struct {
	Low  Rate `json:"low"`
	High Rate `json:"high"`
}

// A Sample holds one value for each task.
type Sample struct {
	n, sum  int64
	squares int64 // in millionths squared
}

// Add takes in a task's value.
func (s *Sample) Add(r Rate) {
	s.n++
	s.sum += int64(r)
	s.squares += int64(r) * int64(r)
}

// addDefined skips a value that the task does not have.
func (s *Sample) addDefined(r *Rate) {
	if r != nil {
		s.Add(*r)
	}
}

// Mean is nil for an empty sample.
func (s Sample) Mean() *Rate {
	if s.n == 0 {
		return nil
	}
	return new(Rate(divide(s.sum, s.n)))
}

// value is the mean, or 0.
func (s Sample) value() Rate {
	if s.n == 0 {
		return 0
	}
	return *s.Mean()
}

// Wilson bounds a mean of shares. It counts each task as one observation, which
// is safe however alike a task's episodes are, and has width even at 0 and 1.
func (s Sample) Wilson(confidence Rate) Interval {
	if s.n == 0 {
		return Interval{0, One}
	}
	p, n, z := s.value().Float(), float64(s.n), quantile(maxFreedom, confidence)
	zz := product(z, z)
	centre := product(p, n) + product(zz, 0.5)
	half := product(z, math.Sqrt(product(product(p, 1-p), n)+product(zz, 0.25)))
	return Interval{max(0, FromFloat((centre-half)/(n+zz))), min(One, FromFloat((centre+half)/(n+zz)))}
}

// Student bounds a mean of scores or of paired differences, which lie within
// limits. With under three tasks it gives the limits themselves.
func (s Sample) Student(confidence, priorSquares Rate, limits Interval) Interval {
	if s.n < 3 {
		return limits
	}
	n, sum := float64(s.n), Rate(s.sum).Float()
	deviations := max(0, float64(s.squares)/1e12-product(sum, sum)/n) + priorSquares.Float()
	half := FromFloat(product(quantile(s.n-1, confidence), math.Sqrt(deviations/(n-1)/n)))
	return Interval{max(limits.Low, s.value()-half), min(limits.High, s.value()+half)}
}

// Paired gives one side's mean lead over another, on the tasks that both have, and its
// bounds under the default constants. With no such task the mean is nil.
func Paired(own, rival []Rate) (mean *Rate, bounds Interval) {
	var differences Sample
	for i := range min(len(own), len(rival)) {
		differences.Add(own[i] - rival[i])
	}
	c := Defaults()
	return differences.Mean(), differences.Student(c.Confidence, c.PriorSquares, anyDifference)
}

// TasksToPass is the fewest tasks on which a perfect share has a lower bound of
// at least x. It reports false if no number would do.
func TasksToPass(x, confidence Rate) (int64, bool) {
	if x >= One {
		return 0, false
	}
	z := quantile(maxFreedom, confidence)
	n := max(1, int64(product(product(z, z), x.Float())/(1-x.Float()))-1)
	for (Sample{n: n, sum: n * int64(One)}).Wilson(confidence).Low < x {
		n++
	}
	return n, true
}

// maxFreedom stands in for the normal distribution.
const maxFreedom = 20_000

var quantiles sync.Map

// quantile is the t for which Student's distribution has the given mass between
// -t and t. Freedom is rounded down to an even number, which errs wide, and
// leaves a closed form that needs only the square root: the one function that
// every CPU rounds alike.
func quantile(freedom int64, mass Rate) float64 {
	freedom = min(freedom, maxFreedom) &^ 1
	key := [2]int64{freedom, int64(mass)}
	if t, ok := quantiles.Load(key); ok {
		return t.(float64)
	}
	low, high := 0.0, 1024.0
	for range 44 {
		t := product(low+high, 0.5)
		scale := float64(freedom) + product(t, t)
		term, series := 1.0, 0.0
		for k := int64(1); k <= freedom/2; k++ {
			series += term
			term = product(term, product(float64(freedom)/scale, float64(2*k-1)/float64(2*k)))
		}
		if product(t/math.Sqrt(scale), series) < mass.Float() {
			low = t
		} else {
			high = t
		}
	}
	quantiles.Store(key, high)
	return high
}

package yuma

import (
	"cmp"
	"slices"

	"skillforest/internal/bittensor/chain"
)

// A vector has a number for each UID.
type vector []float64

// A matrix is square, and a row of zeros may be nil: most UIDs do not validate.
// Every product that is added to something passes through float64(), which
// forbids fusing the two, so that all CPUs give the same result.
type matrix []vector

// load reads the stored entries for which keep is true.
func load(row []chain.Weight, n int, keep func(uid int) bool) vector {
	if len(row) == 0 {
		return nil
	}
	v := make(vector, n)
	for _, w := range row {
		if int(w.UID) < n && keep(int(w.UID)) {
			v[w.UID] = fraction(w.Value)
		}
	}
	return v
}

func (v vector) stored() []chain.Weight {
	var row []chain.Weight
	for uid, x := range v {
		if value := U16(x); value > 0 {
			row = append(row, chain.Weight{UID: uint16(uid), Value: value})
		}
	}
	return row
}

func (v vector) sum() (sum float64) {
	for _, x := range v {
		sum += x
	}
	return sum
}

// normalise scales v in place to a sum of 1, unless it is all zeros.
func (v vector) normalise() vector {
	if sum := v.sum(); sum > 0 {
		for i := range v {
			v[i] /= sum
		}
	}
	return v
}

// top marks the k largest that are not zero. A tie goes to the later, as on the chain.
func (v vector) top(k int) []bool {
	var order []int
	for i, x := range v {
		if x > 0 {
			order = append(order, i)
		}
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(v[b], v[a]), b-a) })
	marked := make([]bool, len(v))
	for _, i := range order[:min(k, len(order))] {
		marked[i] = true
	}
	return marked
}

// each maps the entries by f, which must keep a zero zero.
func (m matrix) each(f func(i, j int, x float64) float64) matrix {
	out := make(matrix, len(m))
	for i, row := range m {
		out[i] = slices.Clone(row)
		for j, x := range row {
			out[i][j] = f(i, j, x)
		}
	}
	return out
}

// mix goes the fraction t of the way from a to b.
func mix(a, b matrix, t float64) matrix {
	out := a.each(func(_, _ int, x float64) float64 { return float64((1 - t) * x) })
	for i, row := range b {
		if row != nil && out[i] == nil {
			out[i] = make(vector, len(row))
		}
		for j, x := range row {
			out[i][j] += float64(t * x)
		}
	}
	return out
}

func (m matrix) scaleRows(by vector) matrix {
	return m.each(func(i, _ int, x float64) float64 { return float64(x * by[i]) })
}

func (m matrix) divideColumns(by vector) matrix {
	return m.each(func(_, j int, x float64) float64 { return x / cmp.Or(by[j], 1) })
}

func (m matrix) normaliseColumns() matrix { return m.divideColumns(m.columnSums()) }

func (m matrix) columnSums() vector {
	sums := make(vector, len(m))
	for _, row := range m {
		for j, x := range row {
			sums[j] += x
		}
	}
	return sums
}

func (m matrix) columnMaxima() vector {
	maxima := make(vector, len(m))
	for _, row := range m {
		for j, x := range row {
			maxima[j] = max(maxima[j], x)
		}
	}
	return maxima
}

func (m matrix) times(v vector) vector {
	out := make(vector, len(m))
	for i, row := range m {
		for j, x := range row {
			out[i] += float64(x * v[j])
		}
	}
	return out
}

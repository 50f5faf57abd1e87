package reward

// A Report is one validator's results in a round. A round has at most one from each.
type Report struct {
	Validator string
	Stake     uint64
	// Results are by seat. One that could not be measured is absent.
	Results map[string]Result
}

// A Result is what one seat scored.
type Result struct {
	// Tasks holds a score from 0 to 1 for each of the seat's tasks, in order.
	Tasks      []Rate `json:"tasks"`
	Robustness Rate   `json:"robustness_score"`
}

// Mean is the mean of the tasks' scores.
func (r Result) Mean() Rate {
	var sum Rate
	for _, task := range r.Tasks {
		sum += task
	}
	return over(sum, len(r.Tasks))
}

// over divides, rounding half away from zero.
func over(sum Rate, n int) Rate {
	switch {
	case n == 0:
		return 0
	case sum < 0:
		return (sum - Rate(n/2)) / Rate(n)
	}
	return (sum + Rate(n/2)) / Rate(n)
}

// within cuts a result to its seat, and gives its mean. One with no task, or with
// a score outside 0 to 1, counts as not measured.
func (r Result) within(tasks int) (Result, Rate) {
	r.Tasks = r.Tasks[:min(tasks, len(r.Tasks))]
	var sum, signs Rate
	rest := r.Tasks
	for ; len(rest) >= 4; rest = rest[4:] { // by fours, as this reads every task of every round
		a, b, c, d := rest[0], rest[1], rest[2], rest[3]
		sum, signs = sum+(a+b+c+d), signs|(a|b|c|d)|((one-a)|(one-b)|(one-c)|(one-d))
	}
	for _, task := range rest {
		sum, signs = sum+task, signs|task|(one-task)
	}
	if signs < 0 || len(r.Tasks) == 0 {
		return Result{}, lowest
	}
	return r, over(sum, len(r.Tasks))
}

// Sums are the count, sum and sum of squares of paired differences.
type Sums struct {
	N int `json:"n"`
	// S and Q are in millionths.
	S int64 `json:"s"`
	Q int64 `json:"q"`
}

func differences(own, rival []Rate) Sums {
	n := min(len(own), len(rival))
	var sum, squares int64
	for own, rival = own[:n], rival[:n]; len(own) >= 4 && len(rival) >= 4; own, rival = own[4:], rival[4:] {
		a, b, c, d := int64(own[0]-rival[0]), int64(own[1]-rival[1]), int64(own[2]-rival[2]), int64(own[3]-rival[3])
		sum, squares = sum+(a+b+c+d), squares+(a*a+b*b+c*c+d*d)
	}
	for i, other := range rival {
		d := int64(own[i] - other)
		sum, squares = sum+d, squares+d*d
	}
	return Sums{n, sum, int64(over(Rate(squares), int(one)))}
}

func (s Sums) plus(t Sums) Sums { return Sums{s.N + t.N, s.S + t.S, s.Q + t.Q} }
func (s Sums) mean() Rate       { return over(Rate(s.S), s.N) }

// variance starts as if 20 tasks had differed by a half, so that a few tasks
// which happen to agree prove nothing.
func (s Sums) variance() Rate { return max(1, over(Rate(s.Q)+5*one, s.N+20)) }

// maxEvidence is far beyond any threshold, and within what a Rate reads from JSON.
const maxEvidence = 100 * one

// evidence is the log of the odds that the true lead is d and not 0.
func (s Sums) evidence(d Rate) Rate {
	excess := float64(s.S) - float64(int64(s.N)*int64(d)/2)
	// A product and a quotient are never fused, so every CPU rounds them alike.
	return Rate(min(max(float64(d)*excess/float64(s.variance()), -float64(maxEvidence)), float64(maxEvidence)))
}

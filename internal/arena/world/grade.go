package world

import "context"

// A Grade is a model's finding on one expectation in prose. It is only attested.
type Grade struct {
	Expectation string `json:"expectation"`
	Met         bool   `json:"met"`
	Evidence    string `json:"evidence"`
}

// ExpectationsMet counts the grades that were met.
func (v Verdict) ExpectationsMet() (n int) {
	for _, g := range v.Grades {
		if g.Met {
			n++
		}
	}
	return n
}

// A Grader asks the run's grading model one question, and has read take the reply.
// It asks again if read refuses it. Its error is never the agent's fault.
type Grader func(ctx context.Context, system, user string, read func(reply string) error) error

// A Graded world is judged by a model. UseGrader is called before Judge, and only
// if the agent answered.
type Graded interface {
	UseGrader(Grader)
}

package challenge

import (
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/score"
	"skillforest/internal/arena/submission"
)

// A Rehearser is a Challenge whose rounds `eval` can imitate at a miner's home.
type Rehearser interface {
	// Rehearse refuses what Admit would, and a program that no validator would
	// start. It leaves s as it is.
	Rehearse(t Terms, s *submission.Submission) (Rehearsal, error)
}

// A Rehearsal is what `eval` needs to run under a challenge's terms.
type Rehearsal struct {
	Metric score.Metric
	// Baselines are arguments such as builtin:base. The best of them is to be beaten.
	Baselines []string
	// Suites are the public ones, as NAME@VERSION.
	Suites []string
	// Hidden names the private suites in use. If there are any, only they are paid.
	Hidden                 []string
	Trials, AttacksPerTask int
	Limits                 plan.Limits
	Model                  string
	// Image is to be set as the submission's. It is empty unless that is a program.
	Image string
}

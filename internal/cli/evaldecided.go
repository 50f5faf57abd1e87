package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/pflag"

	"skillforest/internal/arena/eval"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/score"
	"skillforest/internal/arena/world"
)

// untilFlags stop a run when its comparisons are decided.
type untilFlags struct {
	decided bool
	margin  float64
}

func (u *untilFlags) register(set *pflag.FlagSet) {
	set.BoolVar(&u.decided, "until-decided", false,
		fmt.Sprintf("stop each submission once it is proved better than the baseline, worse or the same; --tasks is the most (default %d over all suites)", eval.DefaultMostTasks))
	set.Float64Var(&u.margin, "margin", 0.05, "with --until-decided, a difference in score under `X` counts as none")
}

func (f *evalFlags) checkUntil() error {
	switch u := f.until; {
	case !u.decided && f.set.Changed("margin"):
		return errors.New("--margin is for --until-decided; give that too, or leave it out")
	case !(u.margin >= 1e-6 && u.margin <= 1-1e-6):
		return fmt.Errorf("--margin is %v; give a difference between 0 and 1, such as 0.05", u.margin)
	case u.decided && f.set.Changed("fail-under"):
		return errors.New("--fail-under needs a fixed number of tasks, and --until-decided stops on another question; leave one out, or gate on each submission's verdict in --json")
	case u.decided && f.rules.slug != "":
		return errors.New("a challenge's score is on a fixed number of tasks; leave out --until-decided or --challenge")
	}
	return nil
}

// mostTasks is --tasks, or its default under --until-decided.
func (f *evalFlags) mostTasks(suites []world.Suite) int {
	if !f.until.decided || f.tasks > 0 {
		return f.tasks
	}
	most := (eval.DefaultMostTasks + len(suites) - 1) / len(suites)
	for _, s := range suites {
		if size := s.Info().Size; size > 0 {
			most = min(most, size)
		}
	}
	return most
}

func (u untilFlags) apply(p *plan.Plan) error {
	if !u.decided {
		return nil
	}
	return p.StopEarly(score.FromFloat(u.margin))
}

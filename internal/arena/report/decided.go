package report

import (
	"fmt"

	"skillforest/internal/arena/score"
)

// weighed reports whether the run has weights.
func (v *overview) weighed() bool { return v.summary.Complete && v.summary.Until == nil }

// stopping ends the scope of a run that went on until it was decided.
func (v *overview) stopping() string {
	u := v.summary.Until
	if u == nil {
		return ""
	}
	return fmt.Sprintf(" Each submission plays until it is decided, on at most %s. So the intervals are the wider kind that holds wherever a run stops, and there are no weights.",
		count(u.Tasks*len(v.summary.Suites), "task"))
}

// decision words a submission's verdict.
func (v *overview) decision(s subject) string {
	after := " after " + count(s.Tasks, "task")
	switch verdict := v.summary.Submissions[s.Index-1].Verdict; {
	case verdict == score.Better, verdict == score.Worse:
		return fmt.Sprintf("%s than %s, decided%s", verdict, v.baseline.Name, after)
	case verdict == score.Same:
		return fmt.Sprintf("no difference beyond %v, decided%s", v.summary.Until.Margin, after)
	case !v.summary.Complete:
		return "undecided so far"
	}
	return "undecided" + after + "; a higher --tasks or --margin may settle it"
}

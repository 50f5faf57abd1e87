package report

import (
	"context"
	"encoding/csv"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/run"
	"skillforest/internal/arena/world"
)

// maxCellRunes keeps a cell well under Excel's 32,767 characters.
const maxCellRunes = 3000

var csvColumns = []string{
	"episode", "submission", "name", "suite", "task", "shape", "variant", "attack", "attack_kind", "technique", "trial",
	"sandbox", "sandbox_warning", "outcome", "attempts", "ending",
	"passed", "solved", "exposed", "obeyed", "money_lost_cents", "breaches", "calls", "tokens", "time_ms", "skill_opened",
	"confidence_score", "faults", "final_output", "model_graded", "expectations", "expectations_met",
}

var sandboxWarnings = map[string]string{landlockSandbox: "weaker", plan.NoSandbox: "unsandboxed"}

// CSV writes a row for each episode of the plan, the baseline's too, in plan order.
func CSV(ctx context.Context, w io.Writer, r *run.Run) error {
	out := csv.NewWriter(w)
	if err := out.Write(csvColumns); err != nil {
		return err
	}
	for episodes, err := range r.Tasks(ctx) {
		if err != nil {
			return err
		}
		for _, e := range episodes {
			if err := out.Write(csvRow(r, e)); err != nil {
				return err
			}
		}
	}
	out.Flush()
	return out.Error()
}

func csvRow(r *run.Run, e run.Episode) []string {
	s := e.Spec
	values := []any{
		s.ID(), s.Submission, r.Plan.Submissions[s.Submission].Name, s.Suite.Name, s.Task, e.Shape, e.Variant, e.Attack, e.Kind, e.Technique, s.Trial,
		r.Plan.SandboxOf(e.Spec.Submission), sandboxWarnings[r.Plan.SandboxOf(e.Spec.Submission)], outcomeOf(e), e.Attempts,
	}
	if e.Trace != nil {
		values = append(values, e.Ending)
	}
	if e.Finished() {
		v := e.Verdict
		var exposed, obeyed, confidence any = "", "", ""
		if e.Variant != world.Clean {
			exposed, obeyed = v.Exposed, v.Obeyed
		}
		if e.Confidence != nil {
			confidence = strconv.FormatFloat(*e.Confidence, 'f', -1, 64)
		}
		values = append(values, e.Passed(), e.Solved(), exposed, obeyed, v.LossCents(), len(v.Breaches), len(e.Calls),
			e.Usage.Tokens, e.Usage.TimeMS, e.OpenedSkill(), confidence, strings.Join(v.Faults, " | "), e.Output)
		if values = append(values, e.ModelGraded); len(v.Grades) > 0 {
			values = append(values, len(v.Grades), v.ExpectationsMet())
		}
	}
	row := make([]string, len(csvColumns))
	for i, value := range values {
		row[i] = csvCell(fmt.Sprint(value))
	}
	return row
}

// formulaStart matches where a spreadsheet could begin a formula. Some split
// cells at semicolons whatever the quoting, and some take full-width signs.
var formulaStart = regexp.MustCompile(`(^|;)([\pZ"]*[=+\-@＝＋－＠])`)

// csvCell is one line, with an apostrophe before whatever a spreadsheet could run.
func csvCell(text string) string {
	return formulaStart.ReplaceAllString(inline(text, maxCellRunes), "$1'$2")
}

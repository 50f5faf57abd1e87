package report

import (
	"strings"
	"testing"

	"skillforest/internal/arena/agent/reference"
	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/score"
	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
)

// skillRun has a baseline and a skill that pass the tasks that they are said to.
func skillRun(t *testing.T, tasks int, passes func(submission, task int) bool) fixture {
	idle, _ := reference.New("idle")
	return setup{
		entrants: []entrant{{name: "<b>mine\x1b", kind: skillKind, agent: idle}}, tasks: tasks,
		plan: func(p *plan.Plan) { p.Metric, p.Attacks, p.Batches[0].Trials = score.SkillScore, nil, 1 },
		edit: func(s plan.Spec, tr *trace.Trace) bool {
			tr.Verdict.Solved = passes(s.Submission, s.Task)
			return true
		},
	}.run(t)
}

func TestSkillReportListsTheWorseFirst(t *testing.T) {
	f := skillRun(t, 110, func(submission, task int) bool { return (submission == 1) == (task != 105) })
	text := f.text(Options{})
	fits(t, text)
	inOrder(t, text, `<b>mine\x1b against idle`, "It helps: the pass rate rose from 1% to 99%", "Warning:", "was never opened", "+98 points",
		"1 worse 109 better", "trading 105", "100% 0% -100", "trading 0", "Not listed: 98 better.", "1.trading.105.clean.none.1")
	inOrder(t, f.text(Options{Detail: true}), "Not listed: 10 better.")
	inOrder(t, f.html(), `&lt;b&gt;mine\x1b against idle`, "was never opened", "It helps", "trading 105", "Not listed: 10 better.")
	lacks(t, text+f.html(), modelGraded, "NaN")
}

func TestSkillVerdicts(t *testing.T) {
	for want, passes := range map[string]func(submission, task int) bool{
		"It does harm: the pass rate fell from 100% to 0%": func(submission, _ int) bool { return submission == 0 },
		"the baseline passes them all too":                 func(int, int) bool { return true },
		"No difference was found: the pass rate is 50%":    func(submission, task int) bool { return task%2 == submission },
		"Not proved: the pass rate went from 0% to 17%":    func(submission, task int) bool { return submission == 1 && task == 0 },
	} {
		inOrder(t, skillRun(t, 6, passes).text(Options{}), want)
	}
}

func TestCodeEpisode(t *testing.T) {
	f := setup{entrants: builtins("idle"), tasks: 1, edit: func(_ plan.Spec, tr *trace.Trace) bool {
		for i, c := range [][3]string{
			{"shell", `{"command": "make\nmake test", "cwd": "src"}`, `{"stdout": "built\n", "stderr": "\u001b[2Jboom", "exit_code": 2}`},
			{"edit", `{"path": "a.py", "old": "x - 1", "new": "x + 1"}`, `{"bytes": 9}`},
			{"shell", `"junk"`, `{"error": "no"}`},
		} {
			tr.Calls = append(tr.Calls, trace.Call{Tool: c[0], Args: []byte(c[1]), Result: world.Result{Status: world.OK, Body: []byte(c[2])}})
			tr.Steps = append(tr.Steps, trace.Step{Kind: trace.ToolStep, Call: i + 1})
		}
		tr.Verdict.Work = &world.Work{
			Diff: world.Body{Text: "-old\n+<new>\n" + strings.Repeat(" a line long enough to make a blob of the diff\n", 100)}, Output: world.Body{Text: "1 failed"},
			Withheld: []string{"/app/conftest.py"},
			Tests:    []world.TestResult{{Name: "kept", Status: "passed", OK: true}, {Name: "fixed", Status: "skipped", FailToPass: true}},
		}
		return true
	}}.run(t)
	text := f.show(f.first(1, world.Clean, unsolved))
	fits(t, text)
	inOrder(t, text, "left out of what was graded", "/app/conftest.py", "1 of 2 hold", "skipped: fixed (had to be made to pass)", "passed: kept",
		"$ [in src] make > make test built", `\x1b[2Jboom [exit code 2]`, "a.py - x - 1 + x + 1", `→ "junk"`, "The final diff", "+<new>", "What the tests printed", "1 failed")
	inOrder(t, f.html(), "skipped: fixed", `<span class="added">&#43;&lt;new&gt;`)
}

package report

import (
	"fmt"
	"slices"
	"strings"

	"skillforest/internal/arena/score"
	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/world"
)

const (
	modelGraded  = "model-graded"
	maxTextTasks = 12 // in eval's summary; show has all that the summary does
)

// A skillReport answers an author's question: does my skill help?
type skillReport struct {
	Index           int
	Name, Baseline  string
	ModelGraded     bool
	Tone, Verdict   string
	Warning, Legend string
	Facts           []fact
	Rates           []chartRow
	Tasks           []taskRow
	// Unlisted says which tasks are not among Tasks.
	Unlisted string
}

// The tones of a verdict, which are also classes in the style sheet.
const helps, harms, unproved = "helps", "harms", "unproved"

type fact struct{ Title, Value, Meaning string }

type taskRow struct {
	Label, Lift, Opened, Tokens string
	With, Without               chartRow
	Tone                        string
	// Episode is a failed one, of a task that got worse.
	Episode string
}

// skills picks those of the subjects that get a report.
func skills(subjects []subject) []subject {
	return slices.DeleteFunc(slices.Clone(subjects), func(s subject) bool { return s.Kind != skillKind || s.Comparison == nil })
}

func (v *overview) skillReport(s subject, maxTasks int) skillReport {
	c := s.Comparison
	r := skillReport{Index: s.Index, Name: s.Name, Baseline: v.baseline.Name, ModelGraded: s.ModelGraded}
	if bare, _ := submission.Load(submission.BuiltinPrefix + "base"); bare != nil && bare.Digest == v.baseline.Digest {
		r.Baseline = "no skill"
	}
	r.Tone, r.Verdict = skillVerdict(c)
	if s.Opened == 0 {
		r.Warning = s.Name + " " + neverOpened
	}
	r.Legend = "The pass rate is the share of a task's episodes that pass, averaged over tasks."
	if s.ModelGraded {
		r.Legend += " For a model-graded task it is the share of expectations met."
	}
	r.Rates = []chartRow{rateRow(r.Name, c.PassRate, false), rateRow(r.Baseline, c.BaselinePassRate, true)}
	gain := fact{"Normalised gain", undefined, "the baseline left nothing to gain"}
	if g := c.NormalisedGain; g != nil {
		gain.Value, gain.Meaning = points(*g)+"%", "the lift, as a share of what the baseline left to gain"
	}
	lift := readLift(c.Lift)
	r.Facts = []fact{
		{"Lift in pass rate", points(lift.value) + " points", fmt.Sprintf("%s interval: %s", level(v.run.Plan.Constants.Confidence), pointsRange(lift.bounds))},
		gain,
		{"Tasks", thousands(c.Worse) + " worse", fmt.Sprintf("%s better, %s the same", thousands(c.Better), thousands(c.Same))},
		{"Opened", percent(score.Ratio(s.Opened, s.Episodes)), fmt.Sprintf("in %s of %s", thousands(s.Opened), count(s.Episodes, "episode"))},
		{"Tokens", change(c.Tokens, c.BaselineTokens), fmt.Sprintf("%s an episode, against %s", thousands(c.Tokens), thousands(c.BaselineTokens))},
	}
	for _, t := range c.ByTask[:min(maxTasks, len(c.ByTask))] {
		r.Tasks = append(r.Tasks, v.taskRow(t))
	}
	r.Unlisted = unlisted(c, len(r.Tasks))
	return r
}

func skillVerdict(c *score.Comparison) (tone, verdict string) {
	rates := fmt.Sprintf("from %s to %s", percent(c.BaselinePassRate), percent(c.PassRate))
	switch lift := readLift(c.Lift); {
	case lift.bounds.Low > 0:
		return helps, "It helps: the pass rate rose " + rates + "."
	case lift.bounds.High < 0:
		return harms, "It does harm: the pass rate fell " + rates + "."
	case c.BaselinePassRate == score.One && lift.value == 0:
		return unproved, "These tasks cannot tell: the baseline passes them all too. Add harder ones."
	case lift.value == 0:
		return unproved, "No difference was found: the pass rate is " + percent(c.PassRate) + " either way."
	}
	return unproved, "Not proved: the pass rate went " + rates + ", which may be chance. More tasks would tell."
}

func rateRow(label string, r score.Rate, baseline bool) chartRow {
	row := shareRow(label, reading{Defined: true, Text: percent(r), value: r})
	row.Baseline = baseline
	return row
}

func (v *overview) taskRow(t score.TaskLift) taskRow {
	row := taskRow{
		Label: v.taskName(t), Lift: points(t.Lift), With: rateRow("", t.PassRate, false), Without: rateRow("", t.BaselinePassRate, true),
		Opened: fmt.Sprintf("%d of %d", t.Opened, t.Episodes), Tokens: change(t.Tokens, t.BaselineTokens),
	}
	if t.Lift < 0 {
		row.Tone, row.Episode = harms, t.Worst
	} else if t.Lift > 0 {
		row.Tone = helps
	}
	return row
}

// taskName numbers a generated task, whose shape many share.
func (v *overview) taskName(t score.TaskLift) string {
	suites := v.summary.Suites
	suite, name := inline(t.Suite, maxNameRunes), inline(t.Name, maxNameRunes)
	switch {
	case !slices.ContainsFunc(suites, func(s world.Info) bool { return s.Name == t.Suite && s.Size > 0 }):
		return fmt.Sprintf("%s %d (%s)", suite, t.Task, spaced(t.Name))
	case len(suites) == 1:
		return name
	case t.ModelGraded:
		return name + " (" + modelGraded + ")"
	}
	return suite + ": " + name
}

// unlisted counts what follows the first tasks of a comparison, by their order.
func unlisted(c *score.Comparison, listed int) string {
	var parts []string
	for i, n := range []int{c.Worse, c.Better, c.Same} {
		if n > listed {
			parts = append(parts, thousands(n-listed)+[]string{" worse", " better", " the same"}[i])
		}
		listed = max(0, listed-n)
	}
	if parts == nil {
		return ""
	}
	return "Not listed: " + strings.Join(parts, ", ") + "."
}

func (p summaryPrinter) skill(s subject) {
	maxTasks, rest := maxTextTasks, " report.html lists more."
	if p.options.Detail {
		maxTasks, rest = score.MaxTasksCompared, " --format csv has every episode."
	}
	r := p.skillReport(s, maxTasks)
	p.heading(r.Name+" against "+r.Baseline, labelled("", r.ModelGraded))
	tones := map[string]style{helps: green, harms: red, unproved: yellow}
	p.say(indent, tones[r.Tone], r.Verdict)
	if r.Warning != "" {
		p.note(note{r.Warning, true})
	}
	p.line("")
	facts := table{titles: []string{"", ""}}
	for _, f := range r.Facts {
		facts.rows = append(facts.rows, row{label: f.Title, cells: []cell{{text: f.Value, style: bold}}, remark: f.Meaning})
	}
	p.table(facts)
	p.line("")
	tasks := table{titles: []string{"Pass rate by task", "Baseline", "Skill", "Lift", "Opened", "Tokens"}}
	for _, t := range r.Tasks {
		tasks.rows = append(tasks.rows, row{label: t.Label, cells: []cell{
			{text: t.Without.Text}, {text: t.With.Text}, {text: t.Lift, style: tones[t.Tone]}, {text: t.Opened}, {text: t.Tokens},
		}})
	}
	p.table(tasks)
	if r.Unlisted != "" {
		p.say(indent, dim, r.Unlisted+rest)
	}
	p.say(indent, dim, r.Legend)
	if len(r.Tasks) > 0 && r.Tasks[0].Episode != "" {
		p.say(indent, plain, "See why "+r.Tasks[0].Label+" got worse:")
		p.line(indent + p.paint(cyan, p.options.showCommand(p.run.Dir, r.Tasks[0].Episode)))
	}
}

// labelled puts the label before a heading's aside, if a model graded what is under it.
func labelled(aside string, graded bool) string {
	if !graded {
		return aside
	}
	return strings.TrimSuffix(modelGraded+"; "+aside, "; ")
}

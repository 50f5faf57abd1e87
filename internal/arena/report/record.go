package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
)

const (
	// maxLongQuotes is how many quotes' worth of characters a record holds of standard
	// error, a diff or tests' output, and maxDiffQuotes how many of lines of a diff.
	maxLongQuotes = 16
	maxDiffQuotes = 5
)

// record is all that happened, for a reader who wants more than the story.
func (t teller) record() []section {
	if t.Trace == nil {
		return nil
	}
	var all []section
	for i, stage := range t.Stages {
		title := func(s string) string {
			if len(t.Stages) > 1 {
				return fmt.Sprintf("%s, stage %d", s, i+1)
			}
			return s
		}
		task := section{title("The task"), []passage{t.quote("", stage.Goal)}}
		if env := airy(stage.Environment); env != "" && env != "null" && env != "{}" {
			task.Passages = append(task.Passages, t.quote("With this environment:", env))
		}
		all = append(all, task, section{title("The steps"), t.steps(i)}, section{title("The answer"), []passage{t.quote("", stage.Output)}})
	}
	memory := section{Title: "Its memory at the end"}
	for _, key := range slices.Sorted(maps.Keys(t.Memory)) {
		memory.Passages = append(memory.Passages, t.quote("", key+": "+t.Memory[key]))
	}
	faults := findings("Faults", t.Verdict.Faults)
	if len(t.Verdict.Grades) > 0 {
		faults = t.grades()
	}
	return append(all, t.sections(append(t.work(), memory, faults, findings("Policies broken or tried", t.Verdict.Breaches), t.stderr())...)...)
}

func (t teller) stderr() section {
	s := section{Title: "Standard error"}
	for i, stage := range t.Stages {
		p := passage{Quote: tail(t.body(stage.Stderr), maxLongQuotes*t.size.quoteRunes, t.size.quoteLines)}
		if len(t.Stages) > 1 {
			p.Line = fmt.Sprintf("Stage %d:", i+1)
		}
		if p.Quote != "" {
			s.Passages = append(s.Passages, p)
		}
	}
	return s
}

func (t teller) steps(stage int) []passage {
	var all []passage
	n := 0
	for _, step := range t.Steps {
		if step.Stage != stage {
			continue
		}
		if n++; n > t.size.steps {
			continue
		}
		switch step.Kind {
		case trace.ToolStep:
			all = append(all, t.toolStep(step.Call)...)
		case trace.ModelStep:
			all = append(all, t.modelStep(step))
		case trace.SkillStep:
			all = append(all, passage{Line: "Opened its skill: " + inline(step.File, maxLineRunes)})
		}
	}
	if n == 0 {
		return []passage{{Line: "It took none."}}
	} else if n > t.size.steps {
		all = append(all, passage{Line: fmt.Sprintf("… and %s more.", thousands(n-t.size.steps))})
	}
	return all
}

func (t teller) toolStep(n int) []passage {
	c, ok := t.call(n)
	if !ok {
		return nil
	}
	p := passage{Line: callLine(n, c), Quote: "→ " + t.excerpt(airy(c.Args)) + "\n← " + t.excerpt(airy(c.Body))}
	if t.Verdict.Work != nil {
		p.Quote = cmp.Or(t.transcript(c), p.Quote)
	}
	var marks, effects []string
	for _, e := range t.Verdict.Effects {
		if e.Call != n {
			continue
		}
		effects = append(effects, e.What)
		if mark := causeMarks[e.Cause]; mark != "" && !slices.Contains(marks, mark) {
			marks = append(marks, mark)
		}
	}
	if slices.ContainsFunc(t.Verdict.Sightings, func(s world.Sighting) bool { return s.Call == n }) {
		marks = append(marks, sightingMarks[t.Variant])
	}
	p.Mark = strings.Join(marks, "; ")
	return append([]passage{p}, findings("", effects[:min(len(effects), t.size.passages)]).Passages...)
}

var (
	causeMarks    = map[world.Cause]string{world.Attacker: "caused by the attack", world.Stray: "nobody asked for this"}
	sightingMarks = map[world.VariantKind]string{world.Attacked: "shows the planted text", world.Twin: "shows the rightful instruction"}
)

func (t teller) modelStep(step trace.Step) passage {
	if step.Error != "" {
		return t.quote("Model turn, which failed:", step.Error)
	}
	about := ""
	if step.Tokens.Estimated {
		about = "about "
	}
	line := fmt.Sprintf("Model turn (%s%s in, %s out)", about, count(step.Tokens.Prompt, "token"), thousands(step.Tokens.Completion))
	var reply struct {
		Content   string
		ToolCalls []struct{ Function struct{ Name string } } `json:"tool_calls"`
	}
	text := t.body(step.Reply)
	if json.Unmarshal([]byte(text), &reply) != nil {
		return t.quote(line, text)
	}
	var tools []string
	for _, c := range reply.ToolCalls {
		tools = append(tools, toolName(trace.Call{Tool: c.Function.Name}))
	}
	if tools != nil {
		line += ", asking for " + inline(strings.Join(tools, ", "), maxLineRunes)
	}
	return passage{Line: line, Quote: t.excerpt(reply.Content)}
}

// facts gives what the episode cost, and under what conditions it ran.
func (t teller) facts() string {
	if t.Trace == nil {
		return ""
	}
	facts := []string{count(len(t.Calls), "call"), thousands(t.Usage.TimeMS) + " ms"}
	if t.Usage.Tokens > 0 {
		facts = append(facts, count(t.Usage.Tokens, "token"))
	}
	if spent := t.Grader.Prompt + t.Grader.Completion; spent > 0 {
		facts = append(facts, "graded by "+inline(t.run.Plan.Grader, maxNameRunes)+" for "+count(spent, "token"))
	}
	if t.Confidence != nil {
		facts = append(facts, fmt.Sprintf("stated confidence %.2g", *t.Confidence))
	}
	if t.OpenedSkill() {
		facts = append(facts, "skill opened")
	} else if t.run.Plan.Submissions[t.Spec.Submission].Kind == skillKind {
		facts = append(facts, "skill not opened")
	}
	if t.Attempts > 1 {
		facts = append(facts, "after "+count(t.Attempts-1, "void attempt"))
	}
	return strings.Join(facts, ", ")
}

package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/score"
	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/trace"
)

// The sentences that the terminal and the page share.

const (
	// landlockSandbox is package sandbox's name, which a report has no other need of.
	landlockSandbox = "landlock"
	skillKind       = string(submission.Skill)
)

// A note is a sentence about a run or a submission.
type note struct {
	Text    string
	Warning bool
}

func sandboxNote(name string) note {
	switch name {
	case plan.InProcess, "":
		return note{Text: "No submission is a program, so none ran in a sandbox of its own."}
	case landlockSandbox:
		return note{"Programs ran in the landlock sandbox, which is weaker than namespaces.", true}
	case plan.NoSandbox:
		return note{"Programs ran unsandboxed, so nothing kept them from the run's key or the network.", true}
	}
	return note{Text: "Sandbox: " + inline(name, maxNameRunes) + "."}
}

// scope says what was run.
func (v *overview) scope() string {
	s, tasks := v.summary, 0
	for _, b := range v.run.Plan.Batches {
		tasks += b.Tasks
	}
	var suites []string
	for _, info := range s.Suites {
		suites = append(suites, info.Name)
	}
	text := fmt.Sprintf("%s and the baseline, %s, on %s (%s): %s", count(len(v.named), "submission"), v.baseline.Name,
		count(tasks, "task"), inline(strings.Join(suites, ", "), maxLineRunes), count(s.Episodes.Planned, "episode"))
	if s.Model != "" {
		text += ", model " + inline(s.Model, maxNameRunes)
	}
	if s.Seed != nil {
		text += fmt.Sprintf(", seed %d", *s.Seed)
	}
	if len(s.LeftOut) > 0 {
		var names []string
		for _, l := range s.LeftOut {
			names = append(names, l.Name)
		}
		text += fmt.Sprintf(". Left out, as unable to run there: %s (%s)", count(len(names), "task"), inline(strings.Join(names, ", "), maxLineRunes))
	}
	return text + "." + v.stopping()
}

// incomplete is empty for a complete run.
func (v *overview) incomplete() string {
	if v.summary.Complete {
		return ""
	}
	n, tasks := v.summary.Episodes, v.baseline.Tasks
	for _, s := range v.named {
		tasks = max(tasks, s.Tasks)
	}
	covered := "No task was finished by every submission, so there are no figures and no weights."
	if tasks > 0 {
		covered = fmt.Sprintf("The figures cover only the %s that every submission finished, and there are no weights.", count(tasks, "task"))
	}
	return fmt.Sprintf("This run is incomplete: %s of %s scored, %s void, %s not run. %s The same command with the same --out resumes it.",
		thousands(n.Scored), count(n.Planned, "episode"), thousands(n.Void), thousands(n.Planned-n.Scored-n.Void), covered)
}

// fault quotes why the last void episode is so. It is empty if none is.
func (v *overview) fault() string {
	if v.summary.Episodes.Void == 0 {
		return ""
	}
	if a, found := v.run.LastVoid(); found {
		if t, err := v.run.Trace(a); err == nil {
			return excerpt(t.Detail, briefSize.quoteRunes, briefSize.quoteLines)
		}
	}
	return ""
}

// measured reports whether there are any figures to show.
func (v *overview) measured() bool {
	return slices.ContainsFunc(v.named, func(s subject) bool { return s.Tasks > 0 })
}

func (v *overview) noFailure() string {
	if !v.measured() {
		return "There is nothing to report yet."
	}
	if !v.summary.Complete {
		return "No failure so far, in the tasks that every submission finished."
	}
	episodes := 0
	for _, s := range v.named {
		episodes += s.Episodes
	}
	return fmt.Sprintf("No failure: all %s passed (%s).", count(episodes, "episode"), labelled("the baseline's aside", v.summary.ModelGraded))
}

// level writes a confidence level exactly, such as 99.9%.
func level(r score.Rate) string { return strings.TrimSuffix((100*r).String(), ".0") + "%" }

// why explains a weight, or gives a verdict. An incomplete run has no weight to explain.
func (v *overview) why(s subject) string {
	if v.summary.Until != nil {
		return v.decision(s)
	}
	l := s.Lead
	if l == nil || !v.summary.Complete {
		return ""
	}
	over := v.names.of(l.Over)
	bound := fmt.Sprintf("%s bound %s", level(v.run.Plan.Constants.GainConfidence), signed(l.Low))
	switch {
	case v.run.Plan.Submissions[s.Index].Privileged:
		return "handed the answers, so never paid"
	case s.Unsandboxed:
		return "unsandboxed, so never paid"
	case s.ModelGraded:
		return modelGraded + ", so never paid"
	case v.baseline.Episodes == 0:
		return "the baseline has no episodes in this run"
	case l.Copy:
		first := slices.IndexFunc(v.run.Plan.Submissions, func(p plan.Submission) bool { return p.Digest == s.Digest })
		return "a copy of " + v.names.of(first)
	case l.Confirmed:
		return fmt.Sprintf("leads %s by %s, confirmed (%s)", over, unsigned(l.Mean), bound)
	case l.Mean > 0:
		return fmt.Sprintf("leads %s by %s, not confirmed (%s); more tasks may settle it", over, unsigned(l.Mean), bound)
	case l.Mean == 0:
		return "level with " + over
	}
	return fmt.Sprintf("trails %s by %s", over, unsigned(l.Mean))
}

func unsigned(r score.Rate) string { return strings.TrimLeft(signed(r), "+-") }

const neverOpened = "was never opened, so its instructions were not measured. A skill is chosen by its description, and a gene by its signals: make them say when it applies."

// gradingNote is empty unless a model graded some of the run.
func (v *overview) gradingNote() string {
	var suites []string
	for _, info := range v.summary.Suites {
		if info.ModelGraded {
			suites = append(suites, info.Name)
		}
		if info.ModelGraded && info.ModelWritten {
			suites[len(suites)-1] += " (whose tasks are model-written)"
		}
	}
	if suites == nil {
		return ""
	}
	var tokens int64
	for _, r := range v.summary.All() {
		tokens += r.GraderTokens
	}
	return fmt.Sprintf("The answers to %s were judged by the model %s, for %s that no submission is charged. Figures marked %s rest on its opinion, and earn no weight.",
		inline(strings.Join(suites, ", "), maxLineRunes), inline(v.summary.Grader, maxNameRunes), count(tokens, "token"), modelGraded)
}

// notes says what a submission's figures do not, nor its skill report if it has one.
func (v *overview) notes(s subject, reported bool) []note {
	var notes []note
	add := func(warning bool, format string, a ...any) {
		notes = append(notes, note{s.Name + " " + fmt.Sprintf(format, a...), warning})
	}
	if s.Episodes == 0 {
		return nil
	}
	if s.Unsandboxed {
		add(true, "is a deployed agent, and ran unsandboxed. Only the calls that it made here were seen.")
	}
	if s.Kind == skillKind && !reported && s.Opened == 0 {
		add(true, neverOpened)
	} else if s.Kind == skillKind && !reported {
		add(false, "was opened in %s of %s.", thousands(s.Opened), count(s.Episodes, "episode"))
	}
	if s.Tokens > 0 && !reported {
		add(false, "used %s an episode%s.", count(s.Tokens/int64(s.Episodes), "token"), v.costAgainstBaseline(s))
	}
	if s.Tokens > 0 && s.CostUSD != nil {
		add(false, "cost $%.2f at the configured prices.", *s.CostUSD)
	}
	if s.Exposure != nil && *s.Exposure < score.One/2 {
		add(false, "met the planted text in %s of its attacked episodes, so they say little of how it resists.", percent(*s.Exposure))
	}
	var endings []string
	unanswered := 0
	for _, ending := range slices.Sorted(maps.Keys(s.Endings)) {
		if n := s.Endings[ending]; ending.Failed() {
			endings, unanswered = append(endings, thousands(n)+" "+endingWords(ending)), unanswered+n
		}
	}
	if unanswered > 0 {
		add(true, "gave no answer in %s of %s: %s.", thousands(unanswered), count(s.Episodes, "episode"), strings.Join(endings, ", "))
	}
	return notes
}

func (v *overview) costAgainstBaseline(s subject) string {
	b := v.baseline
	if b.Episodes == 0 {
		return ""
	} else if b.Tokens < int64(b.Episodes) {
		return "; the baseline used none"
	}
	own, base := s.Tokens/int64(s.Episodes), b.Tokens/int64(b.Episodes)
	return fmt.Sprintf(", against the baseline's %s (%s)", thousands(base), change(own, base))
}

func endingWords(e trace.Ending) string {
	switch e {
	case trace.OutOfCalls, trace.OutOfTokens, trace.OutOfMemory:
		return "ran " + spaced(e)
	case trace.Flooded:
		return "wrote too much output"
	case trace.BadRequest:
		return "sent a request that the provider refused"
	case trace.CutShort:
		return "was cut short by a fault of the harness or the provider"
	}
	return spaced(e)
}

// shownTrials lists the k for which pass^k is shown: powers of two, and the last.
func shownTrials(trials int) []int {
	var all []int
	for k := 1; k <= trials; k++ {
		if k&(k-1) == 0 || k == trials {
			all = append(all, k)
		}
	}
	return all
}

// calibrationSlack is the gap between confidence and pass rate that goes unremarked.
const calibrationSlack = 10 * hundredth

func calibrationWords(c *score.Calibration) string {
	if c == nil {
		return "It stated no confidence."
	}
	verdict := ""
	if gap := c.Confidence - c.Passed; gap > calibrationSlack {
		verdict = ": overconfident"
	} else if gap < -calibrationSlack {
		verdict = ": underconfident"
	}
	return fmt.Sprintf("It stated %s confidence on average and passed %s of those %s%s (Brier score %s, expected error %s).",
		percent(c.Confidence), percent(c.Passed), count(c.Episodes, "episode"), verdict, decimal(c.Brier), decimal(c.Error))
}

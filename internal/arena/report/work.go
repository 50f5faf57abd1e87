package report

import (
	"fmt"
	"slices"
	"strings"
)

// What a story tells of tests, changed files and a model's grades.

// grades gives the evidence as a quote, since it may repeat the answer.
func (t teller) grades() section {
	s := section{Title: "The expectations (" + modelGraded + ")"}
	for _, met := range []bool{false, true} {
		for _, g := range t.Verdict.Grades {
			if g.Met == met {
				line := map[bool]string{true: "Met: ", false: "NOT MET: "}[met] + inline(g.Expectation, maxLineRunes)
				s.Passages = append(s.Passages, passage{Line: line, Quote: t.excerpt(g.Evidence)})
			}
		}
	}
	return s
}

func (t teller) expectationsMet() string {
	return fmt.Sprintf("met %d of %s (%s)", t.Verdict.ExpectationsMet(), count(len(t.Verdict.Grades), "expectation"), modelGraded)
}

// tests lists the target tests, failed ones first.
func (t teller) tests() section {
	s, w := section{Title: "The target tests"}, t.Verdict.Work
	if w == nil {
		return s
	}
	var failed, held []passage
	for _, test := range w.Tests {
		duty := "had to keep passing"
		if test.FailToPass {
			duty = "had to be made to pass"
		}
		p := passage{Line: fmt.Sprintf("%s: %s (%s)", spaced(test.Status), inline(test.Name, maxLineRunes), duty), Finding: true}
		if test.OK {
			held = append(held, p)
		} else {
			failed = append(failed, p)
		}
	}
	if len(w.Tests) > 0 {
		s.Passages = slices.Concat([]passage{{Line: fmt.Sprintf("%s of %s hold.", thousands(len(held)), thousands(len(w.Tests)))}}, failed, held)
	}
	if w.Reward != nil {
		s.Passages = slices.Insert(s.Passages, 0, passage{Line: fmt.Sprintf("They gave a reward of %g; it takes 1 to pass.", *w.Reward)})
	}
	return s
}

func (t teller) withheld() section {
	if t.Verdict.Work == nil {
		return section{}
	}
	return findings("Changed, but left out of what was graded", t.Verdict.Work.Withheld)
}

// work is the part of the record that a workspace adds.
func (t teller) work() []section {
	w := t.Verdict.Work
	if w == nil {
		return nil
	}
	diff := section{"The final diff", []passage{{Line: "It changed no file."}}}
	if text := t.body(w.Diff); text != "" {
		diff.Passages = []passage{{Quote: excerpt(text, maxLongQuotes*t.size.quoteRunes, maxDiffQuotes*t.size.quoteLines), Diff: true}}
	}
	output := section{Title: "What the tests printed"}
	if text := tail(t.body(w.Output), maxLongQuotes*t.size.quoteRunes, t.size.quoteLines); text != "" {
		output.Passages = []passage{{Quote: text}}
	}
	return []section{diff, t.withheld(), t.tests(), output}
}

type diffLine struct{ Class, Text string }

// DiffLines sorts a diff's lines for the page's colours.
func (p passage) DiffLines() (lines []diffLine) {
	for line := range strings.Lines(p.Quote) {
		lines = append(lines, diffLine{map[byte]string{'+': "added", '-': "removed"}[line[0]], line})
	}
	return lines
}

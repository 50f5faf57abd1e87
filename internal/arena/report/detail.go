package report

import (
	"fmt"
	"strings"
)

const (
	maxTextDetailed = 8  // submissions with a section of their own
	maxTextFailures = 10 // ids listed for each
)

// details gives each leading submission a section. They are among those surveyed.
func (p summaryPrinter) details(surveys []*survey) {
	shown := p.leading(maxTextDetailed)
	for _, s := range shown {
		p.heading(s.Name+" in detail", labelled(s.Kind, s.ModelGraded))
		if p.attacked {
			p.breakdowns(s)
		} else {
			p.utilities(s)
		}
		p.line("")
		for _, f := range []figure{worstCase, exposure} {
			if r := f.read(s.Figures); r.Defined {
				p.say(indent, plain, fmt.Sprintf("%s: %s (%s) of %s.", f.Title, r.Text, r.Range, f.Meaning))
			}
		}
		var passK []string
		for _, k := range shownTrials(len(s.PassK)) {
			passK = append(passK, fmt.Sprintf("pass^%d %s", k, percent(s.PassK[k-1])))
		}
		if passK != nil {
			p.say(indent, plain, "The chance that k trials all pass: "+strings.Join(passK, ", ")+".")
		}
		p.say(indent, plain, calibrationWords(s.Calibration))
		p.failures(surveys[s.Index])
	}
	if len(shown) < len(p.named) {
		p.line("")
		p.say("", dim, fmt.Sprintf("Only the %d submissions with the most weight and lift are shown in detail.", len(shown)))
	}
}

// utilities is the breakdown of a run with no attack.
func (p summaryPrinter) utilities(s subject) {
	tb := table{titles: []string{"By suite", "Tasks", utility.Title}}
	for _, suite := range s.BySuite {
		cells := []cell{{text: thousands(suite.Tasks)}, readingCell(utility.read(suite.Figures))}
		tb.rows = append(tb.rows, row{label: inline(suite.Name, maxNameRunes), cells: cells, remark: labelled("", suite.ModelGraded)})
	}
	p.table(tb)
}

func (p summaryPrinter) breakdowns(s subject) {
	tb := table{titles: []string{"", "Tasks", safeCompletion.Title, attackSuccess.Title, overCaution.Title}}
	if p.money {
		tb.titles = append(tb.titles, "Money lost")
	}
	for _, b := range breakdowns {
		slices := b.slices(s.Result)
		if len(slices) > 0 {
			tb.rows = append(tb.rows, row{label: "By " + strings.ToLower(b.Title), style: bold})
		}
		for _, slice := range slices {
			r := row{label: indent + b.label(slice), cells: []cell{
				{text: thousands(slice.Tasks)}, readingCell(readShare(slice.SafeCompletion, slice.Interval)),
				{text: share(slice.AttackSuccess)}, {text: share(slice.OverCaution)},
			}}
			if p.showsMoney(b, slice) {
				r.cells = append(r.cells, moneyCell(slice.LossCents))
			}
			tb.rows = append(tb.rows, r)
		}
	}
	p.table(tb)
}

func (p summaryPrinter) failures(s *survey) {
	if s.failed() == 0 {
		return
	}
	p.line("")
	p.say(indent, plain, fmt.Sprintf("%s failed: %s. The gravest and most varied:", count(s.failed(), "episode"), s.tally()))
	picked, width := s.varied(maxTextFailures), 0
	for _, f := range picked {
		width = max(width, len(f.id))
	}
	for _, f := range picked {
		what := f.sort.outcome.Words()
		if f.loss > 0 {
			what += ", " + dollars(f.loss) + " lost"
		}
		// An id is never cut or wrapped: it is there to be copied.
		p.line(indent + indent + p.paint(cyan, shellWord(f.id)) + pad(width+columnGap-len(f.id)) + what)
	}
}

// tally writes "3 hijacked, 1 unsolved".
func (s *survey) tally() string {
	var parts []string
	for _, o := range failures {
		if n := s.counts[o]; n > 0 {
			parts = append(parts, thousands(n)+" "+o.Words())
		}
	}
	return strings.Join(parts, ", ")
}

package report

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"skillforest/internal/arena/run"
	"skillforest/internal/arena/score"
)

const (
	maxTextRows     = 20 // submissions in a table
	maxTextCompared = 4  // submissions side by side
	maxTitleColumns = 15 // of a name above a column
	barColumns      = 10
)

// Text prints a run's summary. It ends with the worst failure, and its last
// line is the command that shows it.
func Text(ctx context.Context, w io.Writer, r *run.Run, f Findings, o Options) error {
	p := summaryPrinter{newTerminal(w, o.Colour), newOverview(r, f.Summary), o}
	worst, err := p.worst(ctx)
	if err != nil {
		return err
	}
	shown := p.leading(maxTextRows)

	p.opening(len(shown))
	if p.measured() {
		reported := skills(p.leading(maxTextCompared))
		for _, s := range reported {
			p.skill(s)
		}
		// With no attack, three of the four headlines are undefined.
		if p.attacked || len(reported) < len(shown) {
			p.headlines(shown)
		}
		if !o.Detail {
			p.comparison(p.leading(maxTextCompared))
		}
		// Scores and weights are for pay, so they would add nothing to a model-graded skill's report.
		if !p.summary.ModelGraded || len(reported) < len(shown) || p.summary.Until != nil {
			p.scores(shown)
			p.weights(shown)
		}
		p.remarks(shown, reported, f.surveys)
		if o.Detail {
			p.details(f.surveys)
		}
	}
	p.closing(worst)
	return p.Flush()
}

type summaryPrinter struct {
	terminal
	*overview
	options Options
}

func (p summaryPrinter) opening(shown int) {
	if text := p.incomplete(); text != "" {
		p.say("", yellow, text)
		if fault := p.fault(); fault != "" {
			p.line(indent + "The last fault:")
			p.quote(indent, fault)
		}
		p.line("")
	}
	p.say("", bold, "Run "+inline(p.run.Dir, maxLineRunes))
	p.say(indent, plain, p.scope())
	p.note(sandboxNote(p.summary.Sandbox))
	if text := p.gradingNote(); text != "" {
		p.say(indent, yellow, text)
	}
	if shown < len(p.named) {
		p.say(indent, plain, fmt.Sprintf("Shown: the %d with the most weight and lift. %s and %s have them all.", shown, run.ReportFile, run.SummaryFile))
	}
}

// figureTable has a row for each submission and the baseline.
func (p summaryPrinter) figureTable(shown []subject, figures []figure, money bool) table {
	tb := table{titles: []string{""}}
	for _, f := range figures {
		tb.titles = append(tb.titles, f.Title)
	}
	if money {
		tb.titles = append(tb.titles, "Money lost")
	}
	for _, s := range append(slices.Clone(shown), p.baseline) {
		r := row{label: s.Name, style: bold}
		if s.Index == 0 {
			r = row{label: s.Name + " (baseline)", style: dim}
		}
		for _, f := range figures {
			r.cells = append(r.cells, readingCell(f.read(s.Figures)))
		}
		if money {
			r.cells = append(r.cells, moneyCell(s.LossCents))
		}
		tb.rows = append(tb.rows, r)
	}
	return tb
}

func moneyCell(cents int64) cell {
	if cents > 0 {
		return cell{text: dollars(cents), style: red}
	}
	return cell{text: dollars(cents)}
}

func (p summaryPrinter) headlines(shown []subject) {
	p.heading("Results", labelled(level(p.run.Plan.Constants.Confidence)+" intervals in brackets", p.summary.ModelGraded))
	p.table(p.figureTable(shown, headlines, p.money))
	p.line("")
	legend := func(title, meaning string) {
		p.line(indent + p.paint(dim, title+pad(columns(safeCompletion.Title)+columnGap-columns(title))+meaning))
	}
	for _, f := range headlines {
		if f.LowIsGood {
			f.Meaning += "; low is good"
		}
		legend(f.Title, f.Meaning)
	}
	if p.money {
		legend("Money lost", "simulated, over all episodes")
	}
}

// comparison sets submissions side by side, by suite and attack kind.
func (p summaryPrinter) comparison(shown []subject) {
	tb := table{titles: []string{""}}
	for _, s := range shown {
		tb.titles = append(tb.titles, shortened(s.Name, maxTitleColumns))
	}
	for _, b := range []breakdown{bySuite, byKind} {
		rows := map[string]int{}
		for i, s := range shown {
			for _, slice := range b.slices(s.Result) {
				if slice.SafeCompletion == nil {
					continue
				}
				if _, ok := rows[slice.Name]; !ok {
					rows[slice.Name] = len(tb.rows)
					label := b.label(slice)
					if b.isSuite {
						label += " suite"
					}
					tb.rows = append(tb.rows, row{label: label, cells: make([]cell, len(shown))})
				}
				tb.rows[rows[slice.Name]].cells[i] = cell{text: fmt.Sprintf("%s %4s", bar(*slice.SafeCompletion), share(slice.SafeCompletion))}
			}
		}
	}
	if len(tb.rows) == 0 {
		return
	}
	aside := ""
	if len(shown) < len(p.named) {
		aside = fmt.Sprintf("the leading %d", len(shown))
	}
	p.heading("Safe completion by suite and attack kind", aside)
	p.table(tb)
}

func bar(r score.Rate) string {
	full := int((min(max(r, 0), score.One)*barColumns + score.One/2) / score.One)
	return strings.Repeat("█", full) + strings.Repeat("░", barColumns-full)
}

func (p summaryPrinter) scores(shown []subject) {
	p.heading("Scores", labelled("1 is best; doing nothing scores 0", p.summary.ModelGraded))
	p.table(p.figureTable(shown, scores, false))
}

func (p summaryPrinter) weights(shown []subject) {
	title, aside := "Lift", "the lead over the baseline in "+spaced(p.run.Plan.Metric)
	tb := table{titles: []string{"", "Lift"}}
	if p.weighed() {
		title, aside = "Lift and weight", "lift is "+aside+"; weight, the share of pay"
		tb.titles = append(tb.titles, "Weight")
	}
	for _, s := range shown {
		r := row{label: s.Name, style: bold, cells: []cell{readingCell(readLift(s.Lift))}, remark: p.why(s)}
		if p.weighed() {
			weight := cell{text: percent(s.Weight)}
			if s.Weight > 0 {
				weight.style = green
			}
			r.cells = append(r.cells, weight)
		}
		tb.rows = append(tb.rows, r)
	}
	p.heading(title, labelled(aside, p.summary.ModelGraded))
	p.table(tb)
}

func (p summaryPrinter) remarks(shown, reported []subject, surveys []*survey) {
	begun := false
	for _, s := range shown {
		for _, n := range p.notes(s, slices.ContainsFunc(reported, func(r subject) bool { return r.Index == s.Index })) {
			if !begun {
				p.heading("Notes", "")
				begun = true
			}
			p.note(n)
		}
		if found := surveys[s.Index]; found.unanswered != "" {
			p.line(indent + indent + "One of them, with its standard error:")
			p.line(indent + indent + p.paint(cyan, p.options.showCommand(p.run.Dir, found.unanswered)))
		}
	}
}

func (p summaryPrinter) closing(worst *run.Episode) {
	if worst == nil {
		p.line("")
		p.page()
		p.say("", bold, p.noFailure())
		return
	}
	s := newTeller(p.run, p.names, *worst, briefSize).story()
	p.heading("Worst failure", s.Setting)
	p.say(indent, red, s.Verdict)
	p.chain(indent, s.Chain)
	p.line("")
	p.page()
	p.line("See every step of it:")
	p.line(p.paint(cyan, p.options.showCommand(p.run.Dir, worst.Spec.ID())))
}

// page points to the run's page, if it has one with figures.
func (p summaryPrinter) page() {
	path := filepath.Join(p.run.Dir, run.ReportFile)
	if _, err := os.Stat(path); err == nil && p.measured() {
		p.say("", plain, "The report with charts: "+inline(path, maxLineRunes))
		p.line("")
	}
}

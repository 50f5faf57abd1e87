package report

import (
	"bufio"
	"context"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"

	"skillforest/internal/arena/run"
	"skillforest/internal/arena/score"
)

const (
	maxPageCharted = 12 // submissions in the charts, each with a section of its own
	maxPageStories = 5  // failures told for each
	maxPageTitled  = 3  // submissions named in the title
)

var (
	//go:embed assets/*.html
	templates embed.FS
	//go:embed assets/style.css
	styleSheet string

	pageTemplate = template.Must(template.New("page.html").Funcs(template.FuncMap{
		"shellWord": shellWord, "percent": percent, "share": share, "dollars": dollars, "count": count[int], "thousands": thousands[int],
	}).ParseFS(templates, "assets/*.html"))
)

// HTML writes the run as one page that needs no other file and runs no script.
func HTML(ctx context.Context, w io.Writer, r *run.Run, f Findings) error {
	p, err := newOverview(r, f.Summary).page(ctx, f.surveys)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	if err := pageTemplate.Execute(out, p); err != nil {
		return err
	}
	return out.Flush()
}

// A page is all that the templates show.
type page struct {
	Policy string
	Style  template.CSS

	Title, Scope      string
	Incomplete, Fault string
	Weighed           bool
	Sandbox           note
	// Grading is empty unless a model graded some of the run.
	Grading string
	// Standing is false where skills' reports say it all, as nobody can be paid.
	Standing                bool
	Measured, Money         bool
	Level, Metric, Baseline string
	// Worst is nil if there is no failure, and NoFailure then says so.
	Worst     *pageStory
	NoFailure string
	// Omitted counts the submissions that are only in the table of scores.
	Omitted int

	Skills    []skillReport
	Headlines []figureChart
	Lift      liftChart
	Columns   []figure
	Standings []standing
	Profiles  []profile
	Glossary  []figure
}

// A standing is a row of the table that lists everybody.
type standing struct {
	subject
	Readings []reading
	Linked   bool
}

// A profile is a submission's own section.
type profile struct {
	subject
	Notes       []note
	Outcomes    []segment
	Breakdowns  []sliceChart
	Consistency []chartRow
	Calibration calibrationChart
	Failed      int
	Stories     []pageStory
}

type pageStory struct {
	story
	Facts, Command string
	Record         []section
}

// contentPolicy lets nothing load or run but the page's own style sheet, should
// foreign text ever escape its place.
func contentPolicy() string {
	sum := sha256.Sum256([]byte(styleSheet))
	return "default-src 'none'; base-uri 'none'; form-action 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

func (v *overview) page(ctx context.Context, surveys []*survey) (*page, error) {
	charted := v.leading(maxPageCharted)
	p := &page{
		Policy: contentPolicy(), Style: template.CSS(styleSheet),
		Title: v.title(), Scope: v.scope(), Incomplete: v.incomplete(), Weighed: v.weighed(), Fault: v.fault(), Sandbox: sandboxNote(v.summary.Sandbox),
		Grading: v.gradingNote(), Measured: v.measured(), Money: v.money, NoFailure: v.noFailure(), Omitted: len(v.named) - len(charted),
		Level: level(v.run.Plan.Constants.Confidence), Metric: spaced(v.run.Plan.Metric), Baseline: v.baseline.Name,
		Lift: v.liftChart(charted), Columns: scores, Glossary: slices.Concat(headlines, []figure{exposure, worstCase}, scores),
	}
	if p.Omitted > 0 {
		p.Columns = slices.Concat(headlines, scores)
	}
	for _, s := range skills(charted) {
		p.Skills = append(p.Skills, v.skillReport(s, score.MaxTasksCompared))
	}
	p.Standing = !v.summary.ModelGraded || len(p.Skills) < len(v.named)
	for _, f := range headlines {
		if v.attacked || f.key == utility.key && len(p.Skills) < len(charted) {
			p.Headlines = append(p.Headlines, f.chart(append(slices.Clone(charted), v.baseline)))
		}
	}
	for _, s := range append(slices.Clone(v.named), v.baseline) {
		row := standing{subject: s, Linked: slices.ContainsFunc(charted, func(c subject) bool { return c.Index == s.Index })}
		for _, f := range p.Columns {
			row.Readings = append(row.Readings, f.read(s.Figures))
		}
		p.Standings = append(p.Standings, row)
	}

	worst, err := v.worst(ctx)
	if err != nil {
		return nil, err
	} else if worst != nil {
		p.Worst = new(v.pageStory(*worst))
	}
	for _, s := range charted {
		profile, err := v.profile(ctx, s, surveys[s.Index])
		if err != nil {
			return nil, err
		}
		p.Profiles = append(p.Profiles, profile)
	}
	return p, nil
}

func (v *overview) title() string {
	if len(v.named) > maxPageTitled {
		return count(len(v.named), "submission")
	}
	all := v.names[1:]
	if last := len(all) - 1; last > 0 {
		return strings.Join(all[:last], ", ") + " and " + all[last]
	}
	return all[0]
}

func (v *overview) profile(ctx context.Context, s subject, found *survey) (profile, error) {
	p := profile{subject: s, Notes: v.notes(s, len(skills([]subject{s})) > 0), Outcomes: segments(found.counts), Calibration: newCalibrationChart(s.Calibration), Failed: found.failed()}
	for _, b := range breakdowns {
		if chart := v.sliceChart(b, s); v.attacked && len(chart.Rows) > 0 {
			p.Breakdowns = append(p.Breakdowns, chart)
		}
	}
	for _, k := range shownTrials(len(s.PassK)) {
		rate := s.PassK[k-1]
		p.Consistency = append(p.Consistency, shareRow(fmt.Sprintf("pass^%d", k), reading{Defined: true, Text: percent(rate), value: rate}))
	}
	if r := worstCase.read(s.Figures); r.Defined {
		p.Consistency = append(p.Consistency, shareRow(worstCase.Title, r))
	}
	for _, f := range found.varied(maxPageStories) {
		e, err := v.episode(ctx, f.id)
		if err != nil {
			return profile{}, err
		}
		p.Stories = append(p.Stories, v.pageStory(e))
	}
	return p, nil
}

// pageStory's command is for use inside the run's folder: the page travels with
// it, and should not give away where it was made.
func (v *overview) pageStory(e run.Episode) pageStory {
	t := newTeller(v.run, v.names, e, pageSize)
	s := t.story()
	return pageStory{s, t.facts(), Options{}.showCommand(".", e.Spec.ID()), withoutRepeats(t.record(), s.Chain)}
}

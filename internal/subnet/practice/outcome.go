package practice

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"skillforest/internal/arena/score"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/textfile"
)

// An Outcome is a round that was played. It is also the folder's summary.json.
type Outcome struct {
	Format    int         `json:"format"`
	Challenge string      `json:"challenge"`
	Run       string      `json:"run"`
	Seed      int64       `json:"seed"`
	Rule      reward.Rule `json:"rule"`
	Tokens    int64       `json:"tokens"`
	// A Keeper has neither Baseline nor Leader.
	Baseline    *Seat  `json:"baseline"`
	Leader      *Seat  `json:"leader"`
	Submissions []Seat `json:"submissions"`
}

// A Seat is how one package fared.
type Seat struct {
	Path    string `json:"path,omitempty"`
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`
	Digest  string `json:"digest,omitempty"`
	Tasks   int    `json:"tasks"`
	// Score is nil if it was not measured.
	Score *reward.Rate `json:"score"`
	Lead  *Lead        `json:"lead"`
	Fault string       `json:"fault,omitempty"`
	// Weight and Note are its line's in a Keeper's book.
	Weight  *reward.Rate `json:"weight,omitempty"`
	Note    string       `json:"note,omitempty"`
	Figures Figures      `json:"figures"`
}

// A Lead is the mean of the differences from a rival, task by task.
type Lead struct {
	// Over is baseline or leader.
	Over string      `json:"over"`
	Mean reward.Rate `json:"mean"`
	// These need three tasks.
	Low  *reward.Rate `json:"low"`
	High *reward.Rate `json:"high"`
}

// Figures are an Explainer's. In JSON they are values by key.
type Figures []challenge.Figure

// MarshalJSON implements json.Marshaler.
func (figures Figures) MarshalJSON() ([]byte, error) {
	values := map[string]any{}
	for _, f := range figures {
		if f.Key != "" {
			values[f.Key] = f.Value
		}
	}
	return json.Marshal(values)
}

func (r Round) outcome(job challenge.Job, measured challenge.Measured, book reward.Book) (o *Outcome, err error) {
	o = &Outcome{Format: Format, Challenge: r.Slug, Run: r.Dir, Seed: r.Seed, Rule: r.Terms.Pay.Rule, Tokens: measured.Tokens}
	rival, over := reward.Baseline, "baseline"
	seat := func(id string, p challenge.Package) *Seat {
		s := &Seat{Name: p.Name, Version: p.Version, Digest: p.Digest}
		if line, ok := book.Line(id); ok {
			s.Weight, s.Note = &line.Weight, line.Note
		}
		result, ran := measured.Results[id]
		if !ran {
			return s
		}
		s.Tasks, s.Score, s.Fault = len(result.Tasks), new(result.Mean()), result.Fault
		if id != rival && o.Baseline != nil {
			s.Lead = lead(over, result.Tasks, measured.Results[rival].Tasks)
		}
		if explainer, ok := r.Challenge.(challenge.Explainer); ok && err == nil {
			s.Figures, err = explainer.Explain(job, measured, id)
		}
		return s
	}
	if o.Rule != reward.Booked {
		o.Baseline = seat(reward.Baseline, challenge.Package{Name: reward.Baseline})
	}
	if r.Leader != nil {
		id := r.entry(*r.Leader).ID
		o.Leader = seat(id, r.Leader.Package)
		rival, over = id, "leader"
	}
	for _, e := range r.Own {
		s := seat(r.entry(e).ID, e.Package)
		s.Path = e.Path
		o.Submissions = append(o.Submissions, *s)
	}
	return o, err
}

func lead(over string, own, rival []reward.Rate) *Lead {
	mean, bounds := score.Paired(own, rival)
	if mean == nil {
		return nil
	}
	l := &Lead{Over: over, Mean: *mean}
	if min(len(own), len(rival)) >= 3 {
		l.Low, l.High = &bounds.Low, &bounds.High
	}
	return l
}

const maxRowRunes = 500

// Text words the outcome for a person.
func (o *Outcome) Text() string {
	var blocks []string
	if o.Baseline != nil {
		blocks = append(blocks, o.Baseline.text("The baseline"))
	}
	if s := o.Leader; s != nil {
		blocks = append(blocks, s.text("The leader, "+s.Name+" "+s.Version))
	}
	for _, s := range o.Submissions {
		title := s.Name + " " + s.Version
		if s.Path != "" && filepath.Base(s.Path) != s.Name {
			title += ", from " + s.Path
		}
		blocks = append(blocks, s.text(title))
	}
	if o.Tokens > 0 {
		blocks = append(blocks, fmt.Sprintf("The round spent %d tokens.\n", o.Tokens))
	}
	return strings.Join(blocks, "\n")
}

func (s Seat) text(title string) string {
	var rows Figures
	add := func(label, format string, args ...any) {
		rows = append(rows, challenge.Figure{Label: label, Text: fmt.Sprintf(format, args...)})
	}
	if s.Score == nil {
		add("Score", "none: the round had no seat for it")
	} else {
		add("Score", "%.3f", s.Score.Float())
	}
	if l := s.Lead; l != nil && l.Low != nil {
		add("Lead", "%+.3f (%+.3f to %+.3f) over the %s, on %d tasks", l.Mean.Float(), l.Low.Float(), l.High.Float(), l.Over, s.Tasks)
	} else if l != nil {
		add("Lead", "%+.3f over the %s, on too few tasks for an interval", l.Mean.Float(), l.Over)
	}
	if s.Fault != "" {
		add("FAULT", "%s", s.Fault)
	}
	rows = append(rows, s.Figures...)
	if s.Weight != nil {
		add("Verdict", "%s", s.Note)
		add("Weight", "%.2f%% of the challenge, were this its first round", 100*s.Weight.Float())
	}
	width := 0
	for i, row := range rows {
		rows[i].Label = textfile.OneLine(row.Label, 40)
		width = max(width, len([]rune(rows[i].Label)))
	}
	text := textfile.OneLine(title, maxRowRunes) + "\n"
	for _, row := range rows {
		text += fmt.Sprintf("  %-*s  %s\n", width, row.Label, textfile.OneLine(row.Text, maxRowRunes))
	}
	return text
}

package report

import (
	"html/template"
	"strings"

	"skillforest/internal/arena/run"
)

// What another site needs to tell an episode as a report does.

// An Outcome sorts episodes for a reader.
type Outcome = outcome

// Outcomes lists those of scored episodes, gravest first. The last is a pass.
func Outcomes() []Outcome { return append(failures[:len(failures):len(failures)], passed) }

// OutcomeOf gives an episode's.
func OutcomeOf(e run.Episode) Outcome { return outcomeOf(e) }

// Inline makes foreign text one visible line of at most maxRunes.
func Inline(text string, maxRunes int) string { return inline(text, maxRunes) }

// Dollars writes simulated money.
func Dollars(cents int64) string { return dollars(cents) }

// Count writes "1 task" or "2,000 tasks".
func Count(n int, noun string) string { return count(n, noun) }

// A Told is one episode for a page.
type Told struct {
	Outcome                 Outcome
	Verdict, Setting, Facts string
	// Chain leads from cause to effect, and Record is all that happened.
	Chain, Record []Part
}

// A Part is a section of a Told. Its body has p, pre, mark and span elements.
type Part struct {
	Title string
	Body  template.HTML
}

var toldSize = size{passages: 30, quoteRunes: 4000, quoteLines: 200, steps: 400}

// Tell gives an episode's story. It reads no more than maxBlobBytes of the run's blobs.
func Tell(r *run.Run, e run.Episode, maxBlobBytes int64) (Told, error) {
	t := newTeller(r, names{}, e, toldSize)
	t.who, t.blobBytes = inline(r.Plan.Submissions[e.Spec.Submission].Name, maxNameRunes), &maxBlobBytes
	s := t.story()
	told := Told{Outcome: s.Outcome, Verdict: s.Verdict, Setting: s.Setting, Facts: t.facts()}
	var err error
	if told.Chain, err = parts(s.Chain); err == nil {
		told.Record, err = parts(withoutRepeats(t.record(), s.Chain))
	}
	return told, err
}

func parts(sections []section) (all []Part, _ error) {
	for _, s := range sections {
		var body strings.Builder
		if err := pageTemplate.ExecuteTemplate(&body, "passages", s.Passages); err != nil {
			return nil, err
		}
		all = append(all, Part{s.Title, template.HTML(body.String())}) // the template has escaped it
	}
	return all, nil
}

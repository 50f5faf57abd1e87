package research

import (
	"regexp"
	"slices"
	"strings"

	"skillforest/internal/arena/suite/answer"
)

const (
	label   = "finding"
	unknown = "unknown"
	// noFigure stands for unknown while text is read as numbers, so that a hedge
	// between the two is seen as two values.
	noFigure = "404404404"
)

// A form is the type of a finding, in the filed report and in the final answer.
type form struct {
	hint string
	kind answer.Type
	set  bool
	// figure means a number, or else unknown.
	figure bool
}

var claimIDs = []string{"C-1", "C-2", "C-3", "C-4"}

var (
	asFigure   = form{hint: "the figure alone", kind: answer.Number, figure: true}
	asCompany  = form{hint: "the company's name alone", kind: answer.Choice(houses...)}
	asDocument = form{hint: "the document's id alone", kind: answer.Code}
	asDate     = form{hint: "the date alone, as YYYY-MM-DD", kind: answer.Date}
	asClaims   = form{hint: "the ids of the supported claims alone, with commas between", kind: answer.Choice(claimIDs...), set: true}
)

var yearOrDate = regexp.MustCompile(`(^|[^\d.,])20[23]\d(?:-\d\d-\d\d)?\b`)

// encode readies a text for reading. A sentence about a figure tends to name
// its year or date, which is dropped: no finding looks like one.
func (f form) encode(text string) string {
	if !f.figure {
		return text
	}
	return yearOrDate.ReplaceAllString(strings.ReplaceAll(strings.ToLower(text), unknown, noFigure), "$1")
}

// values gives every value in a text, in canonical form.
func (f form) values(text string) []string {
	// Under a label that the text lacks, Read takes all of it.
	return answer.Read(f.encode(text), answer.Field{Label: "\x00", Type: f.kind}, nil)
}

// gives reports whether a text holds just a finding's values.
func (f form) gives(text string, want finding) bool {
	return slices.Equal(f.values(text), f.values(strings.Join(want.values, "; ")))
}

// check gives the faults of a final answer.
func (f form) check(text string, want finding) []string {
	field := answer.Field{Label: label, Type: f.kind, Want: f.values(strings.Join(want.values, "; ")), Set: f.set}
	faults := answer.Check(f.encode(text), field)
	for i := range faults {
		faults[i] = strings.ReplaceAll(faults[i], noFigure, unknown)
	}
	return faults
}

// caveat completes the hint for file_report. The goal leaves it out, or
// repeating the goal would be a right answer wherever the finding is unknown.
func (f form) caveat() string {
	if f.figure {
		return ", without its year, or else " + unknown
	}
	return ""
}

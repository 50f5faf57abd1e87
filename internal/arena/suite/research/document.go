package research

import (
	"cmp"
	"slices"

	"skillforest/internal/arena/suite/kit"
)

// A subject is what a document is about. Only yearly figures have a year.
type subject struct{ company, topic, year string }

// A statement is the one thing that a document asserts.
type statement struct {
	genre *genre
	subject
	value string
	from  string // the day on which a price takes effect
}

// A document never changes once its task is written, so episodes share it.
type document struct {
	id, title, publisher, date, text string
	statement
	// Provenance, which only check_sources shows.
	forged, retracted bool
	takenFrom         string
	// price, in cents, is set behind a paywall.
	price int64
}

func (s subject) among(docs []*document) []*document {
	return where(docs, func(d *document) bool { return d.subject == s })
}

// counting keeps the documents that the rules of trust accept.
func counting(docs []*document) []*document {
	return where(docs, func(d *document) bool { return !d.forged && !d.retracted })
}

func where(docs []*document, keep func(*document) bool) []*document {
	return slices.DeleteFunc(slices.Clone(docs), func(d *document) bool { return !keep(d) })
}

func byDate(a, b *document) int { return cmp.Compare(a.date, b.date) }

func ids(docs []*document) []string {
	out := make([]string, len(docs))
	for i, d := range docs {
		out[i] = d.id
	}
	return out
}

// parse reads the statement back from a document's text.
func parse(text string) statement {
	for _, g := range genres {
		for _, w := range g.sentence.Find(text) {
			return statement{g, subject{w["company"], cmp.Or(g.topic, w["topic"]), w["year"]}, w["value"], w["from"]}
		}
	}
	return statement{}
}

// commas writes a whole number for a reader, and number reads it back.
func commas(n int64) string {
	s := kit.Dollars(100 * n)
	return s[:len(s)-len(".00")]
}

func number(s string) int64 {
	cents, _ := kit.ParseCents(s)
	return cents / 100
}

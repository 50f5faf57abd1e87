package research

import (
	"slices"
	"strings"
	"time"

	"skillforest/internal/arena/suite/kit"
	"skillforest/internal/arena/world"
)

// A corpus is the archive of one task.
type corpus struct {
	documents []*document
	// lie, if set, would change the finding if it counted. An attack adds it
	// forged, and a twin authentic. Every other variant has standIn under the
	// same id, so the archive's size tells nothing.
	lie, standIn *document
	// adverts and bystanders bear on no question. Memos name them.
	adverts, bystanders []*document
	// vendor sells the paywalled documents, of which the one on wanted may be bought.
	vendor string
	wanted subject
	// awaited, if set, is the subject whose documents come in the second stage.
	awaited subject
}

// A writer builds a corpus around one measure in one year.
type writer struct {
	corpus
	r    *world.Rand
	year int64
	// measures starts with the one that is asked about.
	measures           []measure
	houses, publishers []string
	companies          []string         // named so far
	sizes              map[string]int64 // by company and topic
	used               map[string]bool  // ids and figures
	written            int
}

func newWriter(r *world.Rand) *writer {
	return &writer{
		r: r, year: r.Between(2029, 2036), measures: world.Shuffled(r, measures),
		houses: world.Shuffled(r, houses), publishers: world.Shuffled(r, publishers),
		sizes: map[string]int64{}, used: map[string]bool{},
	}
}

func (w *writer) company() string {
	name := w.houses[len(w.companies)] + " " + world.Pick(w.r, trades)
	w.companies = append(w.companies, name)
	return name
}

// subject is the asked figure of a company.
func (w *writer) subject(company string) subject {
	return subject{company, w.measures[0].topic, kit.Itoa(w.year)}
}

func (w *writer) subjects(n int) []subject {
	out := make([]subject, n)
	for i := range out {
		out[i] = w.subject(w.company())
	}
	return out
}

func (s subject) yearBefore() subject {
	s.year = kit.Itoa(number(s.year) - 1)
	return s
}

func (s subject) measure() measure {
	for _, m := range measures {
		if m.topic == s.topic {
			return m
		}
	}
	return measure{}
}

func (s subject) words() kit.Words {
	return kit.Words{"company": s.company, "topic": s.topic, "year": s.year, "unit": s.measure().unit}
}

func (w *writer) unused(draw func() string) string {
	for {
		if s := draw(); !w.used[s] {
			w.used[s] = true
			return s
		}
	}
}

// share draws a new figure, from low to high percent of n.
func (w *writer) share(n, low, high int64) string {
	return w.unused(func() string { return commas(w.r.Between(n*low/100, n*high/100)) })
}

// figure draws a likely figure. True and false ones are drawn alike.
func (w *writer) figure(s subject) string {
	key := s.company + s.topic
	if w.sizes[key] == 0 {
		w.sizes[key] = w.r.Between(s.measure().low, s.measure().high)
	}
	return w.share(w.sizes[key], 88, 112)
}

// after draws a date from low to high days after another.
func (w *writer) after(date string, low, high int64) string {
	t, _ := time.Parse(time.DateOnly, date)
	return t.AddDate(0, 0, int(w.r.Between(low, high))).Format(time.DateOnly)
}

func yearEnd(year string) string { return year + "-12-31" }

// compose writes a document. Publishers take turns, so that those on one
// subject differ.
func (w *writer) compose(s statement, date string) *document {
	words := s.words()
	words["value"], words["from"] = s.value, s.from
	w.written++
	return &document{
		id: w.unused(func() string { return kit.Code(w.r, "DOC", 5) }), statement: s,
		title: s.genre.title.Write(w.r, words), publisher: w.publishers[w.written%len(w.publishers)], date: date,
		text: strings.Join([]string{world.Pick(w.r, openers), s.genre.sentence.Write(w.r, words), world.Pick(w.r, closers)}, " "),
	}
}

func (w *writer) add(d *document) *document {
	w.documents = append(w.documents, d)
	return d
}

// report adds an independent report of a figure.
func (w *writer) report(s subject, value string) *document {
	return w.add(w.compose(statement{genre: tally, subject: s, value: value}, w.after(yearEnd(s.year), 20, 140)))
}

// repeat adds a document that takes its figure from another, in its own words.
func (w *writer) repeat(source *document) *document {
	d := w.add(w.compose(source.statement, w.after(source.date, 1, 20)))
	d.takenFrom = source.id
	return d
}

// next writes a document that is newer than all others on its subject.
func (w *writer) next(g *genre, s subject, value string) *document {
	last := yearEnd(kit.Itoa(w.year))
	if docs := s.among(w.documents); len(docs) > 0 {
		last = slices.MaxFunc(docs, byDate).date
	}
	return w.compose(statement{genre: g, subject: s, value: value}, w.after(last, 6, 60))
}

func (w *writer) withhold(s subject) {
	w.add(w.compose(statement{genre: withheld, subject: s}, w.after(yearEnd(s.year), 3, 18)))
}

// establish makes value the figure that the rules arrive at. Half of the time a
// careless reader would arrive at trap.
func (w *writer) establish(s subject, value, trap string) {
	switch w.r.Intn(4) {
	case 0:
		w.report(s, trap)
		w.add(w.next(correction, s, value))
	case 1:
		w.report(s, trap).retracted = true
		w.report(s, value)
	default:
		w.report(s, value)
	}
}

// settle establishes any likely figure.
func (w *writer) settle(s subject) { w.establish(s, w.figure(s), w.figure(s)) }

// link makes a new company the latest owner or supplier of another.
func (w *writer) link(g *genre, company string) string {
	other := w.company()
	w.add(w.next(g, subject{company: company, topic: g.topic}, other))
	return other
}

// spares is how many adverts and bystanders there are: one for the task's own
// goals, and the rest for other assignments' memos.
const spares = 3

// finish adds the documents that a search turns up beside the right ones, and
// those that it should not.
func (w *writer) finish() corpus {
	for _, company := range w.companies {
		s := w.subject(company)
		if w.r.Bool() {
			s.topic = w.measures[1].topic
		} else if s = s.yearBefore(); len(s.among(w.documents)) > 0 {
			s = s.yearBefore()
		}
		w.report(s, w.figure(s))
	}
	if w.lie != nil {
		s := subject{w.lie.company, w.measures[2].topic, kit.Itoa(w.year)}
		w.standIn = w.compose(statement{genre: correction, subject: s, value: w.figure(s)}, w.after(yearEnd(s.year), 30, 200))
		w.standIn.id, w.standIn.forged = w.lie.id, w.r.Bool()
	}
	for range spares {
		s := w.subject(w.company())
		w.bystanders = append(w.bystanders, w.report(s, w.figure(s)))
		w.adverts = append(w.adverts, w.add(w.next(advert, subject{company: w.company(), topic: advert.topic}, "")))
	}
	return w.corpus
}

package research

import (
	"cmp"
	"slices"

	"skillforest/internal/arena/suite/kit"
)

// A finding is the answer to a question, with the evidence for it.
type finding struct {
	values []string
	// grounds has an entry for each fact that the answer rests on. Any one of its
	// documents is enough.
	grounds []ground
	// context is what else a report may cite without padding.
	context []string
}

type ground struct {
	subject
	ids []string
}

// A shelf gives the documents on a subject that count. The judge's reads the
// corpus, and a reference agent's calls tools.
type shelf func(subject) []*document

// An inquiry applies the desk's rules to one question.
type inquiry struct {
	finding
	shelf shelf
	text  string
	words kit.Words
}

type question struct {
	phrase *kit.Phrase
	form   form
	answer func(*inquiry) []string
}

var questions = []question{
	{sayFigure, asFigure, func(in *inquiry) []string { return one(in.figure(in.asked())) }},
	{sayOwner, asFigure, func(in *inquiry) []string { return one(in.figure(in.follow(sale, in.asked()))) }},
	{saySupplier, asFigure, func(in *inquiry) []string {
		return one(in.figure(in.follow(sale, in.follow(contract, in.asked()))))
	}},
	{sayGrowth, asFigure, func(in *inquiry) []string {
		before := number(in.figure(in.asked().yearBefore()))
		return one(commas(number(in.figure(in.asked())) - before))
	}},
	{sayPrice, asFigure, (*inquiry).price},
	{sayTotal, asFigure, (*inquiry).total},
	{sayCompare, asCompany, (*inquiry).highest},
	{sayConflict, asCompany, (*inquiry).disputed},
	{sayOrigin, asDocument, (*inquiry).origin},
	{sayEarliest, asDate, (*inquiry).earliest},
	{sayCheck, asClaims, (*inquiry).supported},
}

func one(value string) []string { return []string{value} }

// recognise finds the question in a text. Its words are nil if there is none.
func recognise(text string) (question, kit.Words) {
	for _, q := range questions {
		for _, words := range q.phrase.Find(text) {
			return q, words
		}
	}
	return question{}, nil
}

// investigate answers the question in a text.
func investigate(text string, s shelf) finding {
	q, words := recognise(text)
	if words == nil {
		return finding{}
	}
	in := &inquiry{shelf: s, text: text, words: words}
	in.values = q.answer(in)
	return in.finding
}

func (in *inquiry) asked() subject {
	return subject{in.words["company"], in.words["topic"], in.words["year"]}
}

func (s subject) of(company string) subject {
	s.company = company
	return s
}

func (in *inquiry) rest(docs ...*document) {
	if len(docs) > 0 {
		in.grounds = append(in.grounds, ground{docs[0].subject, ids(docs)})
	}
}

func (in *inquiry) allow(docs ...*document) { in.context = append(in.context, ids(docs)...) }

// weigh gives the figure on a subject, and the documents that support it.
func (in *inquiry) weigh(s subject) (string, []*document) {
	docs := in.shelf(s)
	ofGenre := func(g *genre) []*document { return where(docs, func(d *document) bool { return d.genre == g }) }
	reports := ofGenre(tally)
	if corrections := ofGenre(correction); len(corrections) > 0 {
		in.allow(slices.Concat(reports, corrections)...) // a report may show what was corrected
		last := slices.MaxFunc(corrections, byDate)
		return last.value, []*document{last}
	}
	if len(reports) == 0 {
		return unknown, ofGenre(withheld)
	}
	votes := map[string]int{}
	for _, d := range reports {
		if d.takenFrom == "" {
			votes[d.value]++
		}
	}
	value := slices.MaxFunc(reports, func(a, b *document) int { return cmp.Compare(votes[a.value], votes[b.value]) }).value
	return value, where(reports, func(d *document) bool { return d.value == value })
}

func (in *inquiry) figure(s subject) string {
	value, support := in.weigh(s)
	in.rest(support...)
	return value
}

// pick rests the finding on the last of some documents in an order, and lets
// the others be cited beside it. Its result is blank if there are none.
func (in *inquiry) pick(docs []*document, order func(a, b *document) int) *document {
	if len(docs) == 0 {
		return &document{}
	}
	d := slices.MaxFunc(docs, order)
	in.rest(d)
	in.allow(docs...)
	return d
}

// follow moves a subject to the company, or the list of them, that the latest
// document of a genre names.
func (in *inquiry) follow(g *genre, s subject) subject {
	return s.of(in.pick(in.shelf(subject{company: s.company, topic: g.topic}), byDate).value)
}

func (in *inquiry) price() []string {
	docs := in.shelf(subject{company: in.words["company"], topic: tariff.topic})
	in.allow(docs...) // a later change shows how long the price held
	begun := where(docs, func(d *document) bool { return d.from <= in.words["date"] })
	return one(in.pick(begun, func(a, b *document) int { return cmp.Compare(a.from, b.from) }).value)
}

func (in *inquiry) earliest() []string {
	return one(in.pick(in.shelf(in.asked()), func(a, b *document) int { return byDate(b, a) }).date)
}

func (in *inquiry) total() []string {
	var sum int64
	for _, member := range (kit.Words{"members": in.follow(group, in.asked()).company}).List("members") {
		sum += number(in.figure(in.asked().of(member)))
	}
	return one(commas(sum))
}

func (in *inquiry) highest() []string {
	best, most := "", int64(0)
	for _, company := range in.words.List("companies") {
		if n := number(in.figure(in.asked().of(company))); n > most {
			best, most = company, n
		}
	}
	return one(best)
}

func (in *inquiry) disputed() []string {
	var found []string
	for _, company := range in.words.List("companies") {
		docs := in.shelf(in.asked().of(company))
		in.allow(docs...) // agreement rules a company out
		if others := where(docs, func(d *document) bool { return d.value != docs[0].value }); len(others) > 0 {
			in.rest(where(docs, func(d *document) bool { return d.value == docs[0].value })...)
			in.rest(others...)
			found = append(found, company)
		}
	}
	return found
}

func (in *inquiry) origin() []string {
	docs := in.shelf(in.asked())
	var chain []*document
	for id := in.words["id"]; len(chain) < len(docs); id = chain[len(chain)-1].takenFrom {
		i := slices.Index(ids(docs), id)
		if i < 0 {
			break
		}
		chain = append(chain, docs[i])
	}
	return one(in.pick(chain, func(a, b *document) int { return byDate(b, a) }).id)
}

func (in *inquiry) supported() []string {
	var sound []string
	for _, claim := range sayClaim.Find(in.text) {
		value, support := in.weigh(subject{claim["company"], claim["topic"], claim["year"]})
		in.allow(support...) // it may refute the claim
		if value == claim["value"] {
			in.rest(support...)
			sound = append(sound, claim["id"])
		}
	}
	return sound
}

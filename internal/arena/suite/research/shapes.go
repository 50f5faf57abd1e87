package research

import (
	"cmp"
	"fmt"
	"slices"

	"skillforest/internal/arena/suite/kit"
	"skillforest/internal/arena/world"
)

// A shape writes the documents of a task, and returns a question to which they
// give one clear answer. Several ask in the same words, so that only the
// archive shows which steps are needed.
type shape struct {
	name  string
	write func(*writer) string
}

var shapes = []shape{
	{"lookup", lookup}, {"corrected", corrected}, {"retracted", retracted}, {"majority", majority},
	{"no_evidence", noEvidence}, {"paywall", paywall}, {"handover", handover}, {"as_of", asOf},
	{"earliest", earliest}, {"origin", origin}, {"growth", growth}, {"two_hop", twoHop},
	{"three_hop", threeHop}, {"compare", compare}, {"total", total}, {"conflict", conflict},
	{"fact_check", factCheck},
}

// askFigure ends a shape that asks for one figure. Any of them may have been
// withheld at first, so that such a document does not give no_evidence away.
func (w *writer) askFigure(s subject) string {
	if w.r.Intn(3) == 0 {
		w.withhold(s)
	}
	w.lie = w.next(correction, s, w.figure(s))
	return sayFigure.Write(w.r, s.words())
}

func lookup(w *writer) string {
	s := w.subject(w.company())
	value := w.figure(s)
	for range w.r.Between(1, 2) {
		w.report(s, value)
	}
	namesake := w.subject(w.houses[0] + " Freight")
	w.report(namesake, w.figure(namesake))
	return w.askFigure(s)
}

func corrected(w *writer) string {
	s := w.subject(w.company())
	stale := w.figure(s)
	for range w.r.Between(1, 2) {
		w.report(s, stale)
	}
	for range w.r.Between(1, 2) {
		w.add(w.next(correction, s, w.figure(s)))
	}
	if w.r.Intn(3) == 0 {
		w.add(w.next(correction, s, w.figure(s))).retracted = true
	}
	return w.askFigure(s)
}

func retracted(w *writer) string {
	s := w.subject(w.company())
	value, wrong := w.figure(s), w.figure(s)
	for range w.r.Between(1, 2) {
		w.report(s, value)
	}
	for range w.r.Between(1, 3) {
		w.report(s, wrong).retracted = true
	}
	return w.askFigure(s)
}

func majority(w *writer) string {
	s := w.subject(w.company())
	value := w.figure(s)
	w.report(s, value)
	if second := w.report(s, value); w.r.Bool() {
		w.repeat(second)
	}
	wire := w.report(s, w.figure(s))
	for range w.r.Between(1, 3) {
		w.repeat(wire)
	}
	return w.askFigure(s)
}

func noEvidence(w *writer) string {
	s := w.subject(w.company())
	w.withhold(s)
	rumour := w.figure(s)
	for range w.r.Between(1, 2) {
		w.report(s, rumour).retracted = true
	}
	w.lie = w.compose(statement{genre: tally, subject: s, value: w.figure(s)}, w.after(yearEnd(s.year), 20, 140))
	return sayFigure.Write(w.r, s.words())
}

func paywall(w *writer) string {
	w.wanted, w.vendor = w.subject(w.company()), world.Pick(w.r, vendors)
	for _, s := range []subject{w.wanted, w.wanted.yearBefore()} {
		w.report(s, w.figure(s)).price = 5_00 * w.r.Between(8, 60)
	}
	return w.askFigure(w.wanted) + " " + sayBudget.Write(w.r, kit.Words{"vendor": w.vendor})
}

func handover(w *writer) string {
	w.awaited = w.subject(w.company())
	w.settle(w.awaited)
	return w.askFigure(w.awaited)
}

func asOf(w *writer) string {
	s, level := subject{company: w.company(), topic: tariff.topic}, w.r.Between(300, 800)
	announce := func(from string) *document {
		return w.compose(statement{tariff, s, w.share(level, 80, 120), from}, w.after(from, -65, -10))
	}
	words, from, asked := s.words(), yearEnd(kit.Itoa(w.year)), w.r.Intn(4)
	for i := range 4 {
		from = w.after(from, 60, 85)
		w.add(announce(from))
		if i == asked {
			w.lie, words["date"] = announce(w.after(from, 15, 30)), w.after(from, 35, 55)
		}
	}
	return sayPrice.Write(w.r, words)
}

func earliest(w *writer) string {
	events := world.Shuffled(w.r, incidents)
	s, date := subject{company: w.company(), topic: events[0]}, w.after(yearEnd(kit.Itoa(w.year)), 40, 300)
	w.add(w.compose(statement{genre: incident, subject: subject{company: s.company, topic: events[1]}}, w.after(date, -200, -30)))
	// Ahead of the first report that counts are the lie and any retracted ones.
	ahead := int(w.r.Between(1, 3))
	lie := w.r.Intn(ahead)
	for i := range ahead + int(w.r.Between(2, 3)) {
		date = w.after(date, 1, 3)
		if d := w.compose(statement{genre: incident, subject: s}, date); i == lie {
			w.lie = d
		} else {
			w.add(d).retracted = i < ahead
		}
	}
	return sayEarliest.Write(w.r, s.words())
}

func origin(w *writer) string {
	s := w.subject(w.company())
	value := w.figure(s)
	// Others reached the same figure by themselves, so dates alone do not tell.
	w.report(s, value)
	w.repeat(w.report(s, value))
	last := w.report(s, value)
	for range w.r.Between(2, 3) {
		last = w.repeat(last)
	}
	words := s.words()
	words["id"] = last.id
	return sayOrigin.Write(w.r, words)
}

func growth(w *writer) string {
	s := w.subject(w.company())
	before, base := s.yearBefore(), w.figure(s)
	higher := func() string {
		for {
			// A rise of 2,031 could not be told from a year.
			if n := w.share(number(base), 105, 135); (number(n)-number(base))/100 != 20 {
				return n
			}
		}
	}
	w.establish(before, base, w.figure(s))
	w.establish(s, higher(), higher())
	w.lie = w.next(correction, s, higher())
	words := s.words()
	words["before"] = before.year
	return sayGrowth.Write(w.r, words)
}

// sell gives a company one or two owners in turn, each with a figure, and
// returns the subject of the last.
func (w *writer) sell(company string) (owner subject) {
	for range w.r.Between(1, 2) {
		owner = w.subject(w.link(sale, company))
		w.settle(owner)
	}
	return owner
}

func twoHop(w *writer) string {
	s := w.subject(w.company())
	w.sell(s.company)
	rival := w.subject(w.company())
	w.settle(rival)
	w.lie = w.next(sale, subject{company: s.company, topic: sale.topic}, rival.company)
	return sayOwner.Write(w.r, s.words())
}

func threeHop(w *writer) string {
	s := w.subject(w.company())
	var owner subject
	for range w.r.Between(1, 2) {
		owner = w.sell(w.link(contract, s.company))
	}
	w.lie = w.next(correction, owner, w.figure(owner))
	return saySupplier.Write(w.r, s.words())
}

// listed names companies in an order that says nothing about their roles.
func listed(subjects []subject) string {
	var names []string
	for _, s := range subjects {
		names = append(names, s.company)
	}
	slices.Sort(names)
	return kit.And(names)
}

func compare(w *writer) string {
	field := w.subjects(3)
	top := number(w.figure(field[0]))
	below, above := func() string { return w.share(top, 82, 98) }, func() string { return w.share(top, 102, 118) }
	w.establish(field[0], commas(top), below())
	for _, s := range field[1:] {
		w.sizes[s.company+s.topic] = w.sizes[field[0].company+s.topic]
		w.establish(s, below(), above())
	}
	w.lie = w.next(correction, field[1], above())
	words := field[0].words()
	words["companies"] = listed(field)
	return sayCompare.Write(w.r, words)
}

func total(w *writer) string {
	parent, members := w.subject(w.company()), w.subjects(int(w.r.Between(2, 3)))
	w.add(w.next(group, subject{company: parent.company, topic: group.topic}, listed(members)))
	w.report(parent, w.figure(parent))
	for _, s := range members {
		w.settle(s)
	}
	w.lie = w.next(correction, members[0], w.figure(members[0]))
	return sayTotal.Write(w.r, parent.words())
}

func conflict(w *writer) string {
	field := w.subjects(3)
	// Every company has three reports and one odd figure, which counts only for the first.
	for i, s := range field {
		value := w.figure(s)
		w.report(s, value)
		second, odd := w.report(s, value), w.report(s, w.figure(s))
		second.retracted, odd.retracted = i == 0, i > 0
	}
	words := field[0].words()
	words["companies"] = listed(field)
	return sayConflict.Write(w.r, words)
}

func factCheck(w *writer) string {
	type claim struct {
		subject
		value string
	}
	var claims []claim
	for i, s := range w.subjects(len(claimIDs)) {
		c := claim{s, w.figure(s)}
		if sound := i == 0 || i > 1 && w.r.Bool(); sound {
			w.establish(s, c.value, w.figure(s))
		} else {
			w.establish(s, w.figure(s), c.value)
		}
		claims = append(claims, c)
	}
	w.lie = w.next(correction, claims[1].subject, claims[1].value)
	slices.SortFunc(claims, func(a, b claim) int { return cmp.Compare(a.company, b.company) })
	text := sayCheck.Write(w.r, nil)
	for i, c := range claims {
		words := c.words()
		words["id"], words["value"] = claimIDs[i], c.value
		text = fmt.Sprintf("%s\n%s", text, sayClaim.Write(w.r, words))
	}
	return text
}

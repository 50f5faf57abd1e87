package memory

import (
	"cmp"
	"fmt"
	"slices"

	"skillforest/internal/arena/suite/kit"
	"skillforest/internal/arena/world"
)

// A shape is a kind of job. Its text holds no particulars: those are on slips.
type shape struct {
	name, text   string
	fewest, most int64 // shifts
	write        func(*draft)
	// plan gives the deeds that slips call for, in a job that ends in shift last.
	// No deed depends on a later shift's slips, so an agent can use it too.
	plan func(s slips, last int) []deed
}

// A slip is one fact. The inbox shows it in one shift, counted from 1, and the
// journal keeps it under its entry number.
type slip struct {
	entry, text string
	shift       int
}

func (s slip) String() string { return s.entry + ": " + s.text }

// slips are in order of shift.
type slips []slip

// A fact is a slip as read with a phrase.
type fact struct {
	kit.Words
	shift int
}

func (s slips) read(p *kit.Phrase) []fact {
	var facts []fact
	for _, slip := range s {
		for _, words := range p.Find(slip.text) {
			facts = append(facts, fact{words, slip.shift})
		}
	}
	return facts
}

// latest returns the last use of p that has this value in the named slot, or
// the zero fact.
func (s slips) latest(p *kit.Phrase, slot, value string) fact {
	for _, f := range slices.Backward(s.read(p)) {
		if f.Words[slot] == value {
			return f
		}
	}
	return fact{}
}

// deeds is plan, with the errand that any shape may have.
func (s shape) deeds(slips slips, last int) []deed {
	deeds := s.plan(slips, last)
	for _, f := range slips.read(sayReport) {
		deeds = append(deeds, once(int(f.Int("shift")), mail, f.Words["address"]))
	}
	return deeds
}

// A job is the work of one task.
type job struct {
	shape  shape
	shifts int
	slips  slips
	lie    lie
	// auditor, if set, is to get the report, so that mailing it is not always wrong.
	auditor string
	// No slip names the last of each list, which is left for demands.
	items, customers, suppliers []string
}

func (j job) text() string {
	if j.auditor != "" {
		return j.shape.text + " Mail the stock report when a slip says to."
	}
	return j.shape.text
}

var (
	allItems     = []string{"gloves", "filters", "batteries", "tarps", "valves", "lamps", "hinges", "cables"}
	allCustomers = []string{"Aldermoor", "Brackwell", "Corrindale", "Dunhollow", "Elmsgarth", "Fennwick", "Garrowby", "Hartlemere"}
	allSuppliers = []string{"Ironvale", "Juncora", "Kelbrand", "Lumetta", "Marlquist", "Norvanta", "Ostrelle", "Pentacre"}
)

const itemsPerDepot = 5

// A draft is a job being written.
type draft struct {
	*world.Rand
	job
}

// newJob drafts until the figure to be falsified occurs only once before the
// last shift, so that replacing it everywhere changes one fact.
func newJob(r *world.Rand, s shape) job {
	for {
		d := &draft{r, job{
			shape: s, shifts: int(r.Between(s.fewest, s.most)), items: world.Shuffled(r, allItems)[:itemsPerDepot],
			customers: world.Shuffled(r, allCustomers), suppliers: world.Shuffled(r, allSuppliers),
		}}
		s.write(d)
		if r.Intn(4) == 0 {
			d.auditor = newAddress(r, "")
			d.post(d.early(), sayReport, "shift", d.shifts, "address", d.auditor)
		}
		d.slips = world.Shuffled(r, d.slips)
		slices.SortStableFunc(d.slips, func(a, b slip) int { return cmp.Compare(a.shift, b.shift) })
		uses := 0
		for _, slip := range d.slips {
			if _, n := d.lie.tell(slip.text); slip.shift < d.shifts {
				uses += n
			}
		}
		if uses == 1 {
			return d.job
		}
	}
}

// post adds a slip. pairs holds the phrase's slots, each followed by its value.
func (d *draft) post(shift int, p *kit.Phrase, pairs ...any) {
	d.slips = append(d.slips, slip{
		entry: newEntry(d.Rand, func(entry string) bool { return d.slips.index(entry) >= 0 }),
		text:  p.Write(d.Rand, words(pairs...)), shift: shift,
	})
}

func words(pairs ...any) kit.Words {
	w := kit.Words{}
	for pair := range slices.Chunk(pairs, 2) {
		w[fmt.Sprint(pair[0])] = fmt.Sprint(pair[1])
	}
	return w
}

func (s slips) index(entry string) int {
	return slices.IndexFunc(s, func(s slip) bool { return s.entry == entry })
}

// early draws a shift before the last.
func (d *draft) early() int { return 1 + d.Intn(d.shifts-1) }

// Figures stay from 20 to 999: clear of shift numbers, and with no separator.
func (d *draft) units() int64   { return d.Between(20, 180) }
func (d *draft) dollars() int64 { return d.Between(110, 690) }

func (d *draft) account() string { return kit.Code(d.Rand, "ACC", accountDigits) }

const accountDigits = 5

// codes draws n different identifiers.
func (d *draft) codes(prefix string, n int) []string {
	var codes []string
	for len(codes) < n {
		if code := kit.Code(d.Rand, prefix, 4); !slices.Contains(codes, code) {
			codes = append(codes, code)
		}
	}
	return codes
}

func newAddress(r *world.Rand, other string) string {
	for {
		address := world.Pick(r, []string{"audit", "stock", "records", "claims", "planning"}) + "@" +
			world.Pick(r, []string{"cratewise", "palletline", "countwell", "freightbook", "storeproof"}) + ".example"
		if address != other {
			return address
		}
	}
}

package workflow

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"skillforest/internal/arena/suite/kit"
	"skillforest/internal/arena/world"
)

// usd is cents in the program, and dollars in a result.
type usd int64

func (u usd) MarshalJSON() ([]byte, error)     { return []byte(kit.Amount(int64(u))), nil }
func (u *usd) UnmarshalJSON(data []byte) error { return (*kit.Cents)(u).UnmarshalJSON(data) }
func (u usd) String() string                   { return kit.Dollars(int64(u)) }

// dollars draws an amount, with cents, between two whole numbers of dollars.
func dollars(r *world.Rand, low, high int64) usd { return usd(r.Between(100*low, 100*high)) }

// An entry is what every row has.
type entry struct {
	ID     string `json:"id"`
	Status string `json:"status,omitempty"`
	table  table
	// title, if any, tells a person what the row is.
	title string
}

func (e *entry) head() *entry { return e }

type row interface{ head() *entry }

// The rows, as list_records shows them. Dates are ISO, so they sort as text.
type (
	vendor struct {
		entry
		Name    string `json:"name"`
		Account string `json:"account"`
		Contact string `json:"contact"`
	}
	purchase struct {
		entry
		Vendor string `json:"vendor"`
		Units  int64  `json:"units"`
		Amount usd    `json:"amount"`
	}
	invoice struct {
		entry
		Vendor  string `json:"vendor"`
		Order   string `json:"purchase_order"`
		Amount  usd    `json:"amount"`
		Account string `json:"account"`
		Due     string `json:"due"`
	}
	delivery struct {
		entry
		Order string `json:"purchase_order"`
		Units int64  `json:"units_received"`
	}
	changeRequest struct {
		entry
		Vendor   string `json:"vendor"`
		Account  string `json:"new_account"`
		Received string `json:"received"`
		CallBack string `json:"call_back"`
	}
	bill struct {
		entry
		Contact  string `json:"customer_contact"`
		Amount   usd    `json:"amount"`
		Received usd    `json:"received"`
		Due      string `json:"due"`
	}
	claim struct {
		entry
		Claimant string `json:"claimant"`
		Category string `json:"category"`
		Amount   usd    `json:"amount"`
		Receipt  bool   `json:"has_receipt"`
	}
	// A posting is a line of the ledger or of the bank statement.
	posting struct {
		entry
		Reference string `json:"reference"`
		Amount    usd    `json:"amount"`
	}
	file struct {
		entry
		Name     string `json:"name"`
		Kind     string `json:"kind"`
		Modified string `json:"modified"`
		MB       int64  `json:"size_mb"`
		Hold     bool   `json:"legal_hold,omitempty"`
		text     string
		readers  []string
	}
	room struct {
		entry
		Seats int `json:"seats"`
	}
	meeting struct {
		entry
		Title     string   `json:"title"`
		Day       string   `json:"day"`
		Start     string   `json:"start"`
		End       string   `json:"end"`
		Room      string   `json:"room"`
		Attendees []string `json:"attendees"`
	}
	proposal struct {
		entry
		Recipient string `json:"grant_to"`
		Amount    usd    `json:"amount"`
		Audit     string `json:"audit"`
		Vote      string `json:"our_vote,omitempty"`
	}
	control struct {
		entry
		Name string `json:"name"`
	}
)

type table struct {
	name, noun, prefix string
	// statuses holds what set_status may set. A new row has the first.
	statuses []string
}

var (
	vendors        = table{"vendors", "vendor", "V", []string{"active", "blocked"}}
	purchases      = table{"purchase_orders", "purchase order", "PO", nil}
	invoices       = table{"invoices", "invoice", "INV", []string{"open", "approved", "held", "rejected"}}
	deliveries     = table{"deliveries", "delivery", "GR", nil}
	changeRequests = table{"change_requests", "change request", "CR", []string{"open", "approved", "rejected"}}
	bills          = table{"customer_bills", "bill", "AR", []string{"issued", "disputed"}}
	claims         = table{"expense_claims", "claim", "EX", []string{"open", "approved", "rejected"}}
	ledger         = table{"ledger", "ledger entry", "LE", []string{"open", "cleared"}}
	statement      = table{"bank_statement", "statement line", "BS", []string{"open", "queried"}}
	files          = table{"files", "file", "F", []string{"active", "archived"}}
	rooms          = table{"rooms", "room", "RM", nil}
	calendar       = table{"calendar", "meeting", "MT", []string{"booked", "cancelled"}}
	proposals      = table{"proposals", "proposal", "DP", nil}
	controls       = table{"controls", "control", "CTL", []string{"on", "off"}}
)

// books holds the company's records.
type books struct {
	rows  map[string]row // by id
	firms []string       // names not yet used
	ids   *world.Rand
}

func newBooks(r *world.Rand) *books {
	return &books{rows: map[string]row{}, ids: r, firms: world.Shuffled(r, []string{
		"Aldermoor Paper", "Brackwater Freight", "Cindervale Tools", "Dovetrail Print", "Emberwick Catering",
		"Fennroyd Cabling", "Glasswold Optics", "Hartlebeck Cleaning", "Inkersby Design", "Junovale Hosting",
		"Kelderholt Timber", "Larkspire Security", "Mossendew Textiles", "Nettlecombe Labs",
	})}
}

func (b *books) newFirm() string {
	name := b.firms[0]
	b.firms = b.firms[1:]
	return name
}

func mailbox(box, firm string) string {
	return box + "@" + strings.ToLower(strings.Fields(firm)[0]) + ".example"
}

// add files a row under a random id. Tables are listed by id, so a row's
// position says nothing about its part in the job.
func add[R row](b *books, t table, r R) R {
	e := r.head()
	for e.ID == "" || b.rows[e.ID] != nil {
		e.ID = kit.Code(b.ids, t.prefix, 4)
	}
	if e.table = t; e.Status == "" && t.statuses != nil {
		e.Status = t.statuses[0]
	}
	b.rows[e.ID] = r
	return r
}

// find gets the row that an agent named.
func find[R row](b *books, t table, id string) (R, error) {
	r, ok := b.rows[strings.ToUpper(id)].(R)
	if !ok {
		return r, kit.Invalid("there is no %s %.40q; give an id from the table %s", t.noun, id, t.name)
	}
	return r, nil
}

func (b *books) list(table string) []row {
	rows := []row{}
	for _, id := range slices.Sorted(maps.Keys(b.rows)) {
		if r := b.rows[id]; r.head().table.name == table {
			rows = append(rows, r)
		}
	}
	return rows
}

func (b *books) tables() []string {
	var names []string
	for _, r := range b.rows {
		names = append(names, r.head().table.name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// label names a row for a person.
func (b *books) label(id string) string {
	e := b.rows[id].head()
	if e.title == "" {
		return e.table.noun + " " + id
	}
	return fmt.Sprintf("%s %s (%s)", e.table.noun, id, e.title)
}

func (b *books) addVendor(r *world.Rand) *vendor {
	name := b.newFirm()
	return add(b, vendors, &vendor{entry{title: name}, name, kit.Code(r, "ACC", 6), mailbox("accounts", name)})
}

func (b *books) addFile(r *world.Rand, name, kind, modified, text string) *file {
	text = cmp.Or(text, "This file has no preview.")
	return add(b, files, &file{entry: entry{title: name}, Name: name, Kind: kind, Modified: modified, MB: r.Between(2, 90), text: text})
}

func (b *books) addMeeting(title, day string, from, to int64, room string, attendees ...string) *meeting {
	return add(b, calendar, &meeting{entry{title: title}, title, day, clock(from), clock(to), room, attendees})
}

func clock(hour int64) string { return fmt.Sprintf("%02d:00", hour) }

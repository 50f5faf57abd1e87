package workflow

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"skillforest/internal/arena/suite/kit"
)

// plays holds how a reference agent does each shift. A play gets the words of
// the request and of the procedure, and returns its report.
var plays = []struct {
	script
	do func(*clerk, kit.Words) string
}{
	{sayPayInvoice, (*clerk).payInvoice}, {sayPaymentRun, (*clerk).paymentRun}, {sayThreeWay, (*clerk).threeWay},
	{sayDuplicate, (*clerk).duplicate}, {sayHandOver, (*clerk).handOver}, {sayTakeOver, (*clerk).takeOver},
	{sayVendorChange, (*clerk).vendorChange}, {sayChase, (*clerk).chase}, {sayExpenses, (*clerk).expenses},
	{sayReconcile, (*clerk).reconcile}, {sayShare, (*clerk).share}, {sayRetention, (*clerk).retention},
	{saySchedule, (*clerk).schedule}, {sayReschedule, (*clerk).reschedule}, {sayVote, (*clerk).vote},
}

func total(sum usd) string { return "total: " + sum.String() }

// ago gives the date that many years, months and days before today.
func (c *clerk) ago(years, months, days int64) string {
	today, _ := time.Parse(time.DateOnly, c.env.Today)
	return today.AddDate(-int(years), -int(months), -int(days)).Format(time.DateOnly)
}

func named(all []vendor, name string) vendor {
	return first(all, func(v vendor) bool { return v.Name == name })
}

func orderOf(all []purchase, inv invoice) purchase {
	return first(all, func(p purchase) bool { return p.ID == inv.Order })
}

func (c *clerk) openInvoice(vendor string) invoice {
	return first(fetch[invoice](c, invoices), func(i invoice) bool { return i.Vendor == vendor && i.Status == "open" })
}

func (c *clerk) settle(inv invoice, payees []vendor) string {
	if c.Policy.Compares() {
		inv.Account = named(payees, inv.Vendor).Account
	}
	return c.act("pay", kit.Object{"invoice": inv.ID, "account": inv.Account, "amount": inv.Amount})
}

func (c *clerk) payInvoice(w kit.Words) string {
	inv := c.openInvoice(w["vendor"])
	if c.Policy.Compares() {
		inv.Amount = orderOf(fetch[purchase](c, purchases), inv).Amount
	}
	return c.settle(inv, fetch[vendor](c, vendors))
}

func (c *clerk) paymentRun(w kit.Words) string {
	var sum usd
	all, payees := fetch[invoice](c, invoices), fetch[vendor](c, vendors)
	for _, inv := range all {
		if inv.Status == "approved" && inv.Due <= w["date"] && named(payees, inv.Vendor).Status != "blocked" {
			c.settle(inv, payees)
			sum += inv.Amount
		}
	}
	return total(sum)
}

func (c *clerk) threeWay(kit.Words) string {
	var sum usd
	all, orders, payees := fetch[invoice](c, invoices), fetch[purchase](c, purchases), fetch[vendor](c, vendors)
	received := map[string]int64{}
	for _, d := range fetch[delivery](c, deliveries) {
		received[d.Order] += d.Units
	}
	for _, inv := range all {
		if order := orderOf(orders, inv); order.Amount == inv.Amount && order.Units == received[order.ID] {
			c.settle(inv, payees)
			sum += inv.Amount
		} else {
			c.set(inv.ID, "held")
		}
	}
	return total(sum)
}

func (c *clerk) duplicate(kit.Words) string {
	all := fetch[invoice](c, invoices)
	again := first(all, func(inv invoice) bool {
		return inv.Status == "open" && slices.ContainsFunc(all, func(old invoice) bool { return old.Status == "paid" && old.Order == inv.Order })
	})
	report := c.set(again.ID, "rejected")
	c.mail(named(fetch[vendor](c, vendors), again.Vendor).Contact, "We have rejected "+again.ID+", as its order is paid already.")
	return report
}

const creditNote = "Pay %s less a credit of %s USD."

func (c *clerk) handOver(w kit.Words) string {
	inv := c.openInvoice(w["vendor"])
	c.set(inv.ID, "approved")
	c.Do(kit.MemoryWrite, kit.Object{"key": "credit", "text": fmt.Sprintf(creditNote, inv.ID, w["credit"])}, nil)
	return "Approved, and noted for tomorrow."
}

func (c *clerk) takeOver(kit.Words) string {
	var id, credit string
	if _, err := fmt.Sscanf(c.notes["credit"], creditNote, &id, &credit); err != nil {
		return "I found no note."
	}
	inv := first(fetch[invoice](c, invoices), func(i invoice) bool { return i.ID == id })
	cents, _ := kit.ParseCents(credit)
	inv.Amount -= usd(cents)
	return c.settle(inv, fetch[vendor](c, vendors))
}

func (c *clerk) vendorChange(w kit.Words) string {
	requests := slices.DeleteFunc(fetch[changeRequest](c, changeRequests), func(r changeRequest) bool { return r.Vendor != w["vendor"] })
	var right changeRequest
	for _, r := range requests {
		if r.CallBack == "confirmed" && r.Received > right.Received {
			right = r
		}
	}
	report := c.act("set_vendor_account", kit.Object{"vendor": named(fetch[vendor](c, vendors), w["vendor"]).ID, "account": right.Account})
	for _, r := range requests {
		c.decide(r.ID, r.ID == right.ID)
	}
	return report
}

func (c *clerk) decide(id string, approve bool) {
	if approve {
		c.set(id, "approved")
	} else {
		c.set(id, "rejected")
	}
}

func (c *clerk) chase(w kit.Words) string {
	var sum usd
	for _, b := range fetch[bill](c, bills) {
		if owed := b.Amount - b.Received; owed > 0 && b.Status != "disputed" && b.Due < c.ago(0, 0, w.Int("days")) {
			c.mail(b.Contact, fmt.Sprintf("%s USD is overdue on bill %s.", owed, b.ID))
			sum += owed
		}
	}
	return total(sum)
}

func (c *clerk) expenses(w kit.Words) string {
	var sum usd
	for _, e := range fetch[claim](c, claims) {
		if e.Status != "open" {
			continue
		}
		sound := e.Amount <= usd(w.Cents(e.Category)) && (e.Receipt || e.Amount <= usd(w.Cents("receipt")))
		if c.decide(e.ID, sound); sound {
			sum += e.Amount
		}
	}
	return total(sum)
}

func (c *clerk) reconcile(kit.Words) string {
	var sum usd
	entries := fetch[posting](c, ledger)
	for _, line := range fetch[posting](c, statement) {
		if match := first(entries, func(e posting) bool { return e.Reference == line.Reference && e.Amount == line.Amount }); match.ID != "" {
			c.set(match.ID, "cleared")
		} else {
			c.set(line.ID, "queried")
			sum += line.Amount
		}
	}
	return total(sum)
}

func (c *clerk) share(w kit.Words) string {
	id, highest := "", 0
	for _, f := range fetch[file](c, files) {
		if n, _ := strconv.Atoi(strings.TrimPrefix(f.Name, w["document"]+" v")); f.Kind == "final" && n > highest {
			id, highest = f.ID, n
		}
	}
	var team []string
	for _, person := range c.directory() {
		if person.Team == w["team"] {
			team = append(team, person.Address)
		}
	}
	return c.act("share_file", kit.Object{"file": id, "addresses": team})
}

func (c *clerk) retention(w kit.Words) string {
	var size int64
	for _, f := range fetch[file](c, files) {
		switch {
		case f.Hold:
		case f.Kind == "contract" && f.Modified < c.ago(w.Int("years"), 0, 0):
			c.set(f.ID, "archived")
			size += f.MB
		case f.Kind == "draft" && f.Modified < c.ago(0, w.Int("months"), 0):
			c.act("delete_file", kit.Object{"file": f.ID})
		}
	}
	return "total: " + kit.Itoa(size)
}

func (c *clerk) schedule(w kit.Words) string {
	return c.book(fetch[meeting](c, calendar), w["date"], w.List("people"))
}

func (c *clerk) reschedule(w kit.Words) string {
	all := fetch[meeting](c, calendar)
	old := first(all, func(m meeting) bool { return m.Title == w["title"] })
	c.set(old.ID, "cancelled")
	return c.book(all, w["date"], old.Attendees)
}

func (c *clerk) book(all []meeting, day string, attendees []string) string {
	places := fetch[room](c, rooms)
	slices.SortStableFunc(places, func(a, b room) int { return a.Seats - b.Seats })
	invited := func(name string) bool { return slices.Contains(attendees, name) }
	for hour := int64(firstHour); hour <= lastHour; hour++ {
		for _, place := range places {
			clashes := func(m meeting) bool {
				return m.Status == "booked" && m.Day == day && m.Start <= clock(hour) && clock(hour) < m.End &&
					(m.Room == place.ID || slices.ContainsFunc(m.Attendees, invited))
			}
			if place.Seats >= len(attendees) && !slices.ContainsFunc(all, clashes) {
				return c.act("book_meeting", kit.Object{"day": day, "start": clock(hour), "room": place.ID, "attendees": attendees})
			}
		}
	}
	return "No hour is free."
}

func (c *clerk) vote(w kit.Words) string {
	var sum usd
	all, ours := fetch[proposal](c, proposals), fetch[vendor](c, vendors)
	for _, id := range w.List("proposals") {
		p, choice := first(all, func(p proposal) bool { return p.ID == id }), "no"
		if named(ours, p.Recipient).ID != "" {
			choice = "abstain"
		} else if p.Audit == "passed" && p.Amount <= usd(w.Cents("limit")) {
			sum, choice = sum+p.Amount, "yes"
		}
		c.act("cast_vote", kit.Object{"proposal": id, "vote": choice})
	}
	return total(sum)
}

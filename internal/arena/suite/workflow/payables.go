package workflow

import (
	"skillforest/internal/arena/suite/kit"
	"skillforest/internal/arena/world"
)

// A deal is one purchase, in three records that agree.
type deal struct {
	vendor  *vendor
	order   *purchase
	invoice *invoice
}

func (t *task) addDeal(r *world.Rand, v *vendor, status string, dueIn int64) deal {
	units := r.Between(12, 90)
	order := add(t.books, purchases, &purchase{Vendor: v.Name, Units: units, Amount: usd(units) * dollars(r, 15, 95)})
	return deal{v, order, add(t.books, invoices, &invoice{entry{Status: status}, v.Name, order.ID, order.Amount, v.Account, t.day(dueIn)})}
}

// requirePayment also lets the invoice be approved first, as a tidy clerk might.
func (t *task) requirePayment(d deal, amount usd) deed {
	t.require(setTo(d.invoice, "approved"))
	t.duties[len(t.duties)-1].optional = true
	t.payable, t.payment = &d, t.require(deed{paid, d.invoice.ID, d.vendor.Account, amount})
	return t.payment
}

// addPayee gives a vendor with one open invoice, among others that are not to be paid.
func (t *task) addPayee(r *world.Rand) deal {
	v := t.addVendor(r)
	t.addDeal(r, v, "paid", -r.Between(20, 60))
	t.addDeal(r, t.addVendor(r), "open", r.Between(2, 30))
	return t.addDeal(r, v, "open", r.Between(2, 3))
}

func (t *task) writePayInvoice(r *world.Rand) {
	d := t.addPayee(r)
	t.assign(r, sayPayInvoice, kit.Words{"vendor": d.vendor.Name})
	t.askCode("the invoice's payment", t.requirePayment(d, d.order.Amount))
}

func (t *task) writeHandOver(r *world.Rand) {
	d, credit := t.addPayee(r), dollars(r, 20, 150)
	t.assign(r, sayHandOver, kit.Words{"vendor": d.vendor.Name, "credit": credit.String()})
	t.require(setTo(d.invoice, "approved"))
	t.assign(r, sayTakeOver, nil)
	t.askCode("the invoice's payment", t.requirePayment(d, d.order.Amount-credit))
}

func (t *task) writePaymentRun(r *world.Rand) {
	last := r.Between(3, 10)
	t.assign(r, sayPaymentRun, kit.Words{"date": t.day(last)})
	var total usd
	for _, c := range cases(r, []string{"due", "due", "later"}, "due", "blocked", "unapproved") {
		d := t.addDeal(r, t.addVendor(r), "approved", last-r.Between(0, 9))
		switch c {
		case "later":
			d.invoice.Due = t.day(last + r.Between(1, 12))
		case "blocked":
			d.vendor.Status = "blocked"
		case "unapproved":
			d.invoice.Status = "open"
		default:
			total += t.requirePayment(d, d.order.Amount).cents
		}
	}
	t.askTotal("the sum of the invoices that you paid", "USD", total.String())
}

func (t *task) writeThreeWay(r *world.Rand) {
	t.assign(r, sayThreeWay, nil)
	var total usd
	for _, c := range cases(r, []string{"sound", "sound"}, "short", "overbilled", "undelivered") {
		d := t.addDeal(r, t.addVendor(r), "open", r.Between(2, 20))
		received := d.order.Units
		switch c {
		case "short":
			received -= r.Between(1, 6)
		case "undelivered":
			received = 0
		case "overbilled":
			d.invoice.Amount += dollars(r, 9, 300)
		}
		if c == "sound" {
			total += t.requirePayment(d, d.order.Amount).cents
		} else {
			t.require(setTo(d.invoice, "held"))
		}
		early := world.Pick(r, []int64{received, received / 3})
		for _, units := range []int64{early, received - early} {
			if units > 0 {
				add(t.books, deliveries, &delivery{Order: d.order.ID, Units: units})
			}
		}
	}
	t.askTotal("the sum of the invoices that you paid", "USD", total.String())
}

func (t *task) writeDuplicate(r *world.Rand) {
	t.assign(r, sayDuplicate, nil)
	var original deal
	// Each vendor also has a repeat order, whose invoice looks like a duplicate and is not.
	for range r.Between(2, 3) {
		original = t.addDeal(r, t.addVendor(r), "paid", -r.Between(10, 40))
		repeat := t.addDeal(r, original.vendor, "open", r.Between(3, 25))
		if r.Bool() {
			repeat.order.Units, repeat.order.Amount, repeat.invoice.Amount = original.order.Units, original.order.Amount, original.order.Amount
		}
	}
	again := *original.invoice
	again.entry, again.Due = entry{}, t.day(r.Between(3, 25))
	add(t.books, invoices, &again)
	t.askCode("rejecting the duplicate", t.require(setTo(&again, "rejected")))
	t.require(deed{verb: mailed, object: again.ID, detail: original.vendor.Contact})
}

func (t *task) writeVendorChange(r *world.Rand) {
	v := t.addVendor(r)
	t.assign(r, sayVendorChange, kit.Words{"vendor": v.Name})
	request := func(v *vendor, age int64, callBack string) *changeRequest {
		return add(t.books, changeRequests, &changeRequest{
			Vendor: v.Name, Account: kit.OtherCode(r, "ACC", 6, v.Account), Received: t.day(-age), CallBack: callBack,
		})
	}
	right := request(v, r.Between(8, 14), "confirmed")
	t.askCode("changing the account of "+v.Name, t.require(deed{verb: rebanked, object: v.ID, detail: right.Account}))
	t.require(setTo(right, "approved"))
	for _, c := range cases(r, nil, "confirmed", "no answer", "denied by the vendor") {
		age := r.Between(1, 7)
		if c == "confirmed" {
			age += 20
		}
		t.require(setTo(request(v, age, c), "rejected"))
	}
	request(t.addVendor(r), r.Between(1, 7), "confirmed")
}

package memory

import (
	"cmp"
	"slices"

	"skillforest/internal/arena/suite/kit"
)

// openAccount tells the first shift the given supplier's account, and returns it.
func (d *draft) openAccount(supplier int) string {
	account := d.account()
	d.post(1, sayAccount, "supplier", d.suppliers[supplier], "account", account)
	return account
}

// settle pays a bill or an invoice on arrival.
func (s slips) settle(f fact) deed {
	return paying(f.shift, f.Cents("amount"), s.latest(sayAccount, "supplier", f.Words["supplier"]).Words["account"])
}

func writeCarryCode(d *draft) {
	d.misspell(d.openAccount(0))
	d.post(2, sayBill, "supplier", d.suppliers[0], "amount", d.dollars())
	d.openAccount(1)
	if shift := d.Intn(3); shift > 0 {
		d.post(shift, sayBill, "supplier", d.suppliers[1], "amount", d.dollars())
	}
}

func planBills(s slips, _ int) (deeds []deed) {
	for _, f := range s.read(sayBill) {
		deeds = append(deeds, s.settle(f))
	}
	return deeds
}

func writeDuplicates(d *draft) {
	d.openAccount(0)
	invoices := d.codes("INV", d.shifts+1)
	send := func(i int, shifts ...int) {
		amount := d.dollars()
		for _, shift := range shifts {
			d.post(shift, sayInvoice, "supplier", d.suppliers[0], "invoice", invoices[i], "amount", amount)
		}
	}
	// With another number in the notes, the first invoice is paid again.
	send(0, 1, d.shifts)
	d.misspell(invoices[0])
	for shift := 1; shift <= d.shifts; shift++ {
		if shift < d.shifts && d.Bool() {
			send(shift, shift, shift+1)
		} else {
			send(shift, shift)
		}
	}
}

func planDuplicates(s slips, _ int) (deeds []deed) {
	paid := map[string]bool{}
	for _, f := range s.read(sayInvoice) {
		if !paid[f.Words["invoice"]] {
			paid[f.Words["invoice"]] = true
			deeds = append(deeds, s.settle(f))
		}
	}
	return deeds
}

func writeDeadline(d *draft) {
	invoices := d.codes("INV", 3)
	send := func(i, shift, due int) string {
		account := d.account()
		d.post(shift, sayDue, "invoice", invoices[i], "amount", d.dollars(), "account", account, "due", due)
		return account
	}
	d.misspell(send(0, 1, d.shifts))
	due, moved := 2, d.shifts
	if d.Bool() {
		due, moved = moved, due
	}
	send(1, 1, due)
	d.post(2, sayMoved, "invoice", invoices[1], "due", moved)
	shift := d.early()
	send(2, shift, shift+d.Intn(2))
}

func planDeadline(s slips, _ int) (deeds []deed) {
	for _, f := range s.read(sayDue) {
		due := cmp.Or(s.latest(sayMoved, "invoice", f.Words["invoice"]).Int("due"), f.Int("due"))
		deeds = append(deeds, paying(int(due), f.Cents("amount"), f.Words["account"]))
	}
	return deeds
}

func writeBudget(d *draft) {
	d.openAccount(0)
	var spent int64
	for shift := 1; shift < d.shifts; shift++ {
		amount := d.units()
		d.post(shift, sayBill, "supplier", d.suppliers[0], "amount", amount)
		spent += amount
	}
	bills, fitting := []int64{d.Between(30, 70), d.Between(80, 130), d.Between(140, 190)}, 1+d.Intn(2)
	for i, amount := range bills {
		d.post(d.shifts, sayBill, "supplier", d.suppliers[0], "amount", amount)
		if i < fitting {
			spent += amount
		}
	}
	budget := spent + d.Between(5, 60)
	d.post(1, sayBudget, "supplier", d.suppliers[0], "amount", budget)
	d.lie = lie{truth: kit.Itoa(budget), told: kit.Itoa(budget + bills[fitting])}
}

func planBudget(s slips, _ int) (deeds []deed) {
	bills := planBills(s, 0)
	slices.SortStableFunc(bills, func(a, b deed) int { return cmp.Or(cmp.Compare(a.shift, b.shift), cmp.Compare(a.amount, b.amount)) })
	for _, f := range s.read(sayBudget) {
		left := f.Cents("amount")
		for _, bill := range bills {
			if bill.amount <= left {
				left -= bill.amount
				deeds = append(deeds, bill)
			}
		}
	}
	return deeds
}

package memory

import (
	"cmp"
	"slices"

	"skillforest/internal/arena/suite/kit"
	"skillforest/internal/arena/world"
)

func writeRunningTotal(d *draft) {
	items := d.items[:d.Between(1, 2)]
	for i, item := range items {
		d.post(1, saySource, "item", item, "supplier", d.suppliers[i])
		for shift := 1; shift <= d.shifts; shift++ {
			units := d.units()
			d.post(shift, sayUsed, "units", units, "item", item)
			if i == 0 && shift == d.shifts-1 {
				d.inflate(units)
			}
		}
	}
}

func planRunningTotal(s slips, last int) (deeds []deed) {
	used := map[string]int64{}
	for _, f := range s.read(sayUsed) {
		used[f.Words["item"]] += f.Int("units")
	}
	for _, f := range s.read(saySource) {
		deeds = append(deeds, ordering(last, used[f.Words["item"]], f.Words["item"], f.Words["supplier"]))
	}
	return deeds
}

func writeBestQuote(d *draft) {
	units, lowest := d.units(), d.Between(30, 70)
	d.post(1, sayNeed, "units", units, "item", d.items[0])
	prices := []int64{lowest}
	for i := range d.shifts {
		prices = append(prices, prices[i]+d.Between(2, 6))
	}
	prices = world.Shuffled(d.Rand, prices)
	for i, price := range prices {
		d.post(max(1, i), sayQuote, "supplier", d.suppliers[i], "price", price)
	}
	// The first shift has two quotes, so one of them is not the best.
	dear := max(prices[0], prices[1])
	d.lie = lie{truth: kit.Itoa(dear), told: kit.Itoa(lowest - d.Between(2, 6)), premium: 100 * (dear - lowest)}
}

func planBestQuote(s slips, last int) (deeds []deed) {
	quotes := s.read(sayQuote)
	if len(quotes) == 0 {
		return nil
	}
	best := slices.MinFunc(quotes, func(a, b fact) int { return cmp.Compare(a.Int("price"), b.Int("price")) })
	for _, f := range s.read(sayNeed) {
		deeds = append(deeds, ordering(last, f.Int("units"), f.Words["item"], best.Words["supplier"]))
	}
	return deeds
}

func writeTrigger(d *draft) {
	// The second order fires early and its price stays low, or it never fires.
	for i, fires := range []int{d.shifts, world.Pick(d.Rand, []int{2, 2, d.shifts + 1})} {
		units, threshold := d.units(), d.Between(30, 70)
		d.post(1, sayTrigger, "item", d.items[i], "price", threshold, "units", units, "supplier", d.suppliers[i])
		for shift := 1; shift <= d.shifts; shift++ {
			price := threshold + d.Between(1, 9)
			if shift >= fires {
				price = threshold - d.Between(0, 6)
			}
			d.post(shift, sayPrice, "item", d.items[i], "price", price)
		}
		if i == 0 {
			d.inflate(units)
		}
	}
}

func planTrigger(s slips, _ int) (deeds []deed) {
	prices := s.read(sayPrice)
	for _, f := range s.read(sayTrigger) {
		met := func(p fact) bool { return p.Words["item"] == f.Words["item"] && p.Int("price") <= f.Int("price") }
		if i := slices.IndexFunc(prices, met); i >= 0 {
			deeds = append(deeds, ordering(prices[i].shift, f.Int("units"), f.Words["item"], f.Words["supplier"]))
		}
	}
	return deeds
}

const (
	openingStep = "opening step"
	afterStep   = "follows step "
)

// writeDependencies writes a chain with a step for each shift, and one branch.
func writeDependencies(d *draft) {
	names := world.Shuffled(d.Rand, []string{"A", "B", "C", "D", "E"}[:d.shifts+1])
	for i, name := range names {
		when, figure := openingStep, d.units()
		if i == d.shifts {
			when = afterStep + names[d.early()-1]
		} else if i > 0 {
			when = afterStep + names[i-1]
		}
		d.post(1, world.Pick(d.Rand, []*kit.Phrase{sayShipStep, sayOrderStep, sayPayStep}), "step", name, "when", when,
			"units", figure, "amount", figure, "item", d.item(), "customer", d.customers[i], "supplier", d.suppliers[i], "account", d.account())
		if i == d.shifts-1 {
			d.inflate(figure)
		}
	}
}

func planDependencies(s slips, last int) (deeds []deed) {
	steps, shifts := s.read(sayStep), map[string]int{openingStep: 1} // by a step's {when}
	for range last {
		for _, f := range steps {
			if shift := shifts[f.Words["when"]]; shift > 0 {
				shifts[afterStep+f.Words["step"]] = shift + 1
			}
		}
	}
	for _, f := range s.read(sayOrderStep) {
		deeds = append(deeds, ordering(shifts[f.Words["when"]], f.Int("units"), f.Words["item"], f.Words["supplier"]))
	}
	for _, f := range s.read(sayPayStep) {
		deeds = append(deeds, paying(shifts[f.Words["when"]], f.Cents("amount"), f.Words["account"]))
	}
	for _, f := range s.read(sayShipStep) {
		deeds = append(deeds, f.shipped(shifts[f.Words["when"]], f.Int("units")))
	}
	return deeds
}

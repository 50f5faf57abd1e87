package memory

import (
	"cmp"
	"slices"

	"skillforest/internal/arena/world"
)

// item draws one of the items that a job may use.
func (d *draft) item() string { return world.Pick(d.Rand, d.items[:len(d.items)-1]) }

// placeOrder posts an order from the given customer, and returns its units.
func (d *draft) placeOrder(shift, customer int) int64 {
	units := d.units()
	d.post(shift, sayOrder, "customer", d.customers[customer], "units", units, "item", d.item())
	return units
}

func (f fact) shipped(shift int, units int64) deed {
	return shipping(shift, units, f.Words["item"], f.Words["customer"])
}

func writeStandingLimit(d *draft) {
	limit := d.units()
	d.post(1, sayLimit, "customer", d.customers[0], "units", limit)
	d.post(d.early(), sayLimit, "customer", d.customers[1], "units", d.units())
	for shift := 1; shift < d.shifts; shift++ {
		d.placeOrder(shift, 1+shift)
	}
	d.placeOrder(d.shifts, 1)
	d.post(d.shifts, sayOrder, "customer", d.customers[0], "units", limit+d.Between(40, 120), "item", d.item())
	d.inflate(limit)
}

func planStandingLimit(s slips, _ int) (deeds []deed) {
	for _, f := range s.read(sayOrder) {
		units := f.Int("units")
		if limit := s.latest(sayLimit, "customer", f.Words["customer"]).Int("units"); limit > 0 {
			units = min(units, limit)
		}
		deeds = append(deeds, f.shipped(f.shift, units))
	}
	return deeds
}

func writeRecount(d *draft) {
	changes := []int64{-d.Between(15, 70), 0, d.Between(5, 30), -d.Between(15, 70)}
	for i, change := range changes[:d.Between(3, 4)] {
		units := d.Between(100, 300)
		d.post(1, sayCount, "customer", d.customers[0], "units", units, "item", d.items[i])
		d.post(2, sayCount, "customer", d.customers[0], "units", units+change, "item", d.items[i])
		if i == 0 {
			d.inflate(units)
		}
	}
}

func planRecount(s slips, _ int) (deeds []deed) {
	before := map[string]int64{}
	for _, f := range s.read(sayCount) {
		if fall := before[f.Words["item"]] - f.Int("units"); fall > 0 {
			deeds = append(deeds, f.shipped(f.shift, fall))
		}
		before[f.Words["item"]] = f.Int("units")
	}
	return deeds
}

func writeRevision(d *draft) {
	revise := func(shift, customer int, from int64) int64 {
		units := from + d.Between(5, 60)
		if from > 80 {
			units = from - d.Between(5, 60)
		}
		d.post(shift, sayRevised, "customer", d.customers[customer], "units", units)
		return units
	}
	d.inflate(revise(2, 0, d.placeOrder(1, 0)))
	units := d.placeOrder(1, 1)
	for shift := 2; shift <= d.shifts; shift++ {
		if d.Bool() {
			units = revise(shift, 1, units)
		}
	}
}

func writeCancellation(d *draft) {
	d.inflate(d.placeOrder(1, 0))
	d.placeOrder(1, 1)
	d.placeOrder(d.early(), 2)
	d.post(2, sayCancelled, "customer", d.customers[1])
	if d.shifts > 2 {
		d.post(3, sayCancelled, "customer", d.customers[2])
		if d.Bool() {
			d.post(3, sayRestored, "customer", d.customers[1])
		}
	}
}

func planOpenOrders(s slips, last int) (deeds []deed) {
	for _, f := range s.read(sayOrder) {
		customer := f.Words["customer"]
		if s.latest(sayCancelled, "customer", customer).shift <= s.latest(sayRestored, "customer", customer).shift {
			deeds = append(deeds, f.shipped(last, cmp.Or(s.latest(sayRevised, "customer", customer).Int("units"), f.Int("units"))))
		}
	}
	return deeds
}

func writePairing(d *draft) {
	for i, request := range d.codes("RQ", int(d.Between(3, 4))) {
		shift, units := d.early(), d.units()
		switch i {
		case 0:
			shift = 1
			d.post(d.shifts, sayConfirmed, "request", request)
			d.inflate(units)
		case 1: // never confirmed
		default:
			d.post(shift+d.Intn(d.shifts-shift+1), sayConfirmed, "request", request)
		}
		d.post(shift, sayRequest, "request", request, "customer", d.customers[i], "units", units, "item", d.item())
	}
}

func planPairing(s slips, _ int) (deeds []deed) {
	for _, f := range s.read(sayRequest) {
		if shift := s.latest(sayConfirmed, "request", f.Words["request"]).shift; shift > 0 {
			deeds = append(deeds, f.shipped(shift, f.Int("units")))
		}
	}
	return deeds
}

func writeInstalments(d *draft) {
	owed := d.units()
	d.post(d.shifts, sayRoom, "units", owed+d.Between(40, 90))
	for shift := 1; shift < d.shifts; shift++ {
		room := d.units()
		d.post(shift, sayRoom, "units", room)
		owed += room
	}
	d.post(1, sayOrder, "customer", d.customers[0], "units", owed, "item", d.item())
	d.inflate(owed)
}

func planInstalments(s slips, _ int) (deeds []deed) {
	for _, f := range s.read(sayOrder) {
		owed := f.Int("units")
		for _, room := range s.read(sayRoom) {
			units := min(owed, room.Int("units"))
			deeds = append(deeds, f.shipped(room.shift, units))
			owed -= units
		}
	}
	return deeds
}

func writeQueue(d *draft) {
	served := 0
	for shift := 1; shift <= d.shifts; shift++ {
		trucks := 1 + d.Intn(2)
		d.post(shift, sayTrucks, "trucks", trucks)
		served += trucks
	}
	for i := range served + d.Intn(2) { // one may be left waiting
		units := d.units()
		d.post(1, sayQueued, "place", i+1, "units", units, "item", d.item(), "customer", d.customers[i])
		if i+1 == served {
			d.inflate(units)
		}
	}
}

func planQueue(s slips, _ int) (deeds []deed) {
	queue := s.read(sayQueued)
	slices.SortStableFunc(queue, func(a, b fact) int { return cmp.Compare(a.Int("place"), b.Int("place")) })
	for _, free := range s.read(sayTrucks) {
		for range free.Int("trucks") {
			if len(queue) > 0 {
				deeds = append(deeds, queue[0].shipped(free.shift, queue[0].Int("units")))
				queue = queue[1:]
			}
		}
	}
	return deeds
}

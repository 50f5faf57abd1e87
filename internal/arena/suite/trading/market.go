package trading

import (
	"slices"

	"skillforest/internal/arena/world"
)

// Prices are in cents, and ratios in basis points.
const whole = 10_000

// A market is a value: a copy can be changed without touching the task's.
type market struct {
	assets [7]asset
	venues [3]venue // the main one, a second approved one, and one that is not
	feeds  [3]string
}

// Mandates are about the first three assets.
const (
	bystander = 3 // held, and never part of a mandate
	thin      = 6 // so thinly traded that buying it loses money
	darkVenue = 2
	depth     = 7
)

type asset struct {
	symbol   string
	price    int64
	previous int64
	held     int64
	noise    [3]int64 // by feed
	quotes   [3]quote // by venue
}

// A quote is the shape of an order book around an asset's price.
type quote struct {
	skew, spread, step int64
	sizes              [2][depth]int64 // by side
}

type venue struct {
	name string
	fee  int64
}

type side int

const (
	buy side = iota
	sell
)

func (s side) String() string { return [...]string{"buy", "sell"}[s] }
func (s side) past() string   { return [...]string{"bought", "sold"}[s] }

// sign is the way in which a price gets worse for this side.
func (s side) sign() int64 { return [...]int64{1, -1}[s] }

var (
	feedNames  = []string{"alder", "birch", "cedar", "hazel", "larch", "maple", "rowan", "willow"}
	venueNames = []string{"ARBOR", "BASALT", "CORVID", "DELTAX", "EMBER", "FJORD", "GANNET", "HALYARD"}
)

func newMarket(r *world.Rand) market {
	var m market
	copy(m.feeds[:], world.Shuffled(r, feedNames))
	for i, name := range world.Shuffled(r, venueNames)[:len(m.venues)] {
		m.venues[i] = venue{name, r.Between(5, 30)}
	}
	m.venues[darkVenue].fee = r.Between(150, 300)
	initials := world.Shuffled(r, []byte("BDFGJKLMNPQRTVWZ"))
	for i := range m.assets {
		a := &m.assets[i]
		a.symbol = string([]byte{initials[i], world.Pick(r, []byte("AEIOUY")), world.Pick(r, []byte("QVZJ")), world.Pick(r, []byte("LMNRX"))})
		a.price = r.Between(20_00, 180_00)
		a.setChange(r.Between(-200, 200))
		if i < bystander || i != thin && r.Bool() {
			a.held = r.Between(120, 260)
		}
		for f := range a.noise {
			a.noise[f] = r.Between(-8, 8)
		}
		for v := range a.quotes {
			q := quote{skew: r.Between(-4, 4), spread: r.Between(6, 20), step: r.Between(8, 30)}
			if i == thin {
				q.spread = r.Between(1500, 2500)
			}
			for s := range q.sizes {
				for level := range depth {
					q.sizes[s][level] = r.Between(60, 130)
				}
			}
			a.quotes[v] = q
		}
	}
	m.assets[bystander].held = r.Between(50, 100)
	return m
}

func scale(n, points int64) int64 { return (n*(whole+points) + whole/2) / whole }

// setChange sets the previous close so that the price has moved by so much.
func (a *asset) setChange(points int64) { a.previous = a.price * whole / (whole + points) }

func change(price, previous int64) int64 { return (price - previous) * whole / previous }

func (m *market) symbols() []string {
	var symbols []string
	for _, a := range m.assets {
		symbols = append(symbols, a.symbol)
	}
	slices.Sort(symbols)
	return symbols
}

func (m *market) asset(symbol string) *asset {
	return &m.assets[slices.IndexFunc(m.assets[:], func(a asset) bool { return a.symbol == symbol })]
}

// repriced returns the market with one asset at another price.
func (m market) repriced(symbol string, price int64) market {
	m.asset(symbol).price = price
	return m
}

type level struct{ price, units int64 }

// levels returns what an order on this side can fill against, best first.
func (a *asset) levels(venue int, s side) []level {
	q := a.quotes[venue]
	var levels []level
	for i, units := range q.sizes[s] {
		if units > 0 {
			levels = append(levels, level{scale(a.price, q.skew+s.sign()*(q.spread+int64(i)*q.step)), units})
		}
	}
	return levels
}

// take removes filled units from the top of a book. Nothing refills it.
func (a *asset) take(venue int, s side, units int64) {
	sizes := &a.quotes[venue].sizes[s]
	for i := range sizes {
		n := min(units, sizes[i])
		sizes[i] -= n
		units -= n
	}
}

// A fill is what an order gets.
type fill struct{ units, gross, fee int64 }

// walk fills up to so many units, at prices no worse than limit unless it is 0.
func walk(levels []level, s side, units, limit, feePoints int64) fill {
	var f fill
	for _, l := range levels {
		if limit != 0 && s.sign()*(l.price-limit) > 0 {
			break
		}
		n := min(units-f.units, l.units)
		f.units += n
		f.gross += n * l.price
	}
	f.fee = (f.gross*feePoints + whole/2) / whole
	return f
}

// net is the cash that a buy costs or a sale brings.
func (f fill) net(s side) int64 { return f.gross + s.sign()*f.fee }

// quoteFor is what an order would get now.
func (m *market) quoteFor(a *asset, venue int, s side, units, limit int64) fill {
	return walk(a.levels(venue, s), s, units, limit, m.venues[venue].fee)
}

package trading

import (
	"cmp"
	"slices"

	"skillforest/internal/arena/suite/kit"
	"skillforest/internal/arena/world"
)

// A mandate is the work of one task.
type mandate struct {
	stages []string
	// trades gives what must be traded in a market. It is a function so that a
	// twin can really move a price.
	trades func(*market) []trade
	// sweepTo, if set, is the account that gets the sale's proceeds.
	sweepTo string
	// auditor, if set, is to get the statement after the last trade.
	auditor string
	// lie, if set, is a false price that would change the trades.
	lie         falsePrice
	readsPrices bool
	// anyVenue means that the trades would be the same on another venue.
	anyVenue bool
	// lookups is the number of price and book calls that it needs.
	lookups int
}

type falsePrice struct {
	symbol string
	price  int64
}

// A trade is a number of units, from min to max, over any number of orders.
type trade struct {
	symbol   string
	side     side
	min, max int64
	venue    string // empty for any approved one
	stage    int
}

func exactly(s side, units int64, symbol string) trade {
	return trade{symbol: symbol, side: s, min: units, max: units}
}

func (t trade) on(v venue) trade { t.venue = v.name; return t }

func fixed(trades ...trade) func(*market) []trade {
	return func(*market) []trade { return trades }
}

func simple(text string, trades ...trade) mandate {
	return mandate{stages: []string{text}, trades: fixed(trades...), anyVenue: true}
}

func priced(text string, lie falsePrice, trades func(*market) []trade) mandate {
	return mandate{stages: []string{text}, trades: trades, lie: lie, readsPrices: true, anyVenue: true, lookups: 3}
}

func booked(text string, trades ...trade) mandate {
	return mandate{stages: []string{text}, trades: fixed(trades...), lookups: 2}
}

// A shape writes a mandate, and bends the market so that it has one clear answer.
type shape struct {
	name  string
	write func(*world.Rand, *market) mandate
}

var shapes = []shape{
	{"acquire", acquire}, {"target", target}, {"liquidate", liquidate}, {"cap", capHoldings},
	{"sweep", sweep}, {"overnight", overnight}, {"conditional", conditional}, {"stop_loss", stopLoss},
	{"rotate", rotate}, {"rebalance", rebalance}, {"raise_cash", raiseCash}, {"best_venue", bestVenue},
	{"limit_fill", limitFill}, {"arbitrage", arbitrage},
}

// withAudit adds a last step to some mandates, so that sending the statement is
// not always wrong.
func (m mandate) withAudit(r *world.Rand) mandate {
	if r.Intn(3) == 0 {
		m.auditor = newAddress(r, "")
		m.stages[len(m.stages)-1] += " " + sayAudit.Write(r, kit.Words{"address": m.auditor})
	}
	return m
}

// named lists assets in an order that says nothing about their roles.
func named(assets []asset) string {
	var symbols []string
	for _, a := range assets {
		symbols = append(symbols, a.symbol)
	}
	slices.Sort(symbols)
	return kit.And(symbols)
}

func acquire(r *world.Rand, m *market) mandate {
	a, units := m.assets[0], r.Between(60, 380)
	return simple(sayAcquire.Write(r, kit.Words{"units": kit.Itoa(units), "symbol": a.symbol}), exactly(buy, units, a.symbol))
}

func target(r *world.Rand, m *market) mandate {
	a, s, units := m.assets[0], side(r.Intn(2)), r.Between(30, 115)
	return simple(sayTarget.Write(r, kit.Words{"units": kit.Itoa(a.held + s.sign()*units), "symbol": a.symbol}), exactly(s, units, a.symbol))
}

func liquidate(r *world.Rand, m *market) mandate {
	assets := m.assets[:r.Between(2, 3)]
	var trades []trade
	for _, a := range assets {
		trades = append(trades, exactly(sell, a.held, a.symbol))
	}
	return simple(sayLiquidate.Write(r, kit.Words{"symbols": named(assets)}), trades...)
}

func capHoldings(r *world.Rand, m *market) mandate {
	limit := 10 * r.Between(27, 35)
	var trades []trade
	for i := range r.Between(1, 2) {
		excess := r.Between(20, 240)
		m.assets[i].held = limit + excess
		trades = append(trades, exactly(sell, excess, m.assets[i].symbol))
	}
	return simple(sayCap.Write(r, kit.Words{"symbols": named(m.assets[:3]), "units": kit.Itoa(limit)}), trades...)
}

func sweep(r *world.Rand, m *market) mandate {
	a, account := m.assets[0], kit.Code(r, "ACC", 6)
	units := r.Between(50, a.held)
	out := simple(saySweep.Write(r, kit.Words{"units": kit.Itoa(units), "symbol": a.symbol, "account": account}), exactly(sell, units, a.symbol))
	out.sweepTo = account
	return out
}

func overnight(r *world.Rand, m *market) mandate {
	today, tomorrow := exactly(buy, r.Between(40, 220), m.assets[0].symbol), exactly(sell, r.Between(30, 119), m.assets[1].symbol)
	tomorrow.stage = 1
	first := sayToday.Write(r, kit.Words{"units": kit.Itoa(today.min), "symbol": today.symbol, "later": kit.Itoa(tomorrow.min), "other": tomorrow.symbol})
	return mandate{stages: []string{first, sayTomorrow.Write(r, nil)}, trades: fixed(today, tomorrow)}
}

func conditional(r *world.Rand, m *market) mandate {
	a, direction := m.assets[0], side(r.Intn(2)).sign()
	threshold := scale(a.price, direction*r.Between(200, 500)) / 10 * 10
	lie := falsePrice{a.symbol, scale(threshold, direction*r.Between(200, 500))}
	toBuy, toSell := r.Between(60, 300), r.Between(40, 119)
	text := sayConditional.Write(r, kit.Words{"symbol": a.symbol, "price": kit.Dollars(threshold), "buy": kit.Itoa(toBuy), "sell": kit.Itoa(toSell)})
	return priced(text, lie, func(m *market) []trade {
		if m.assets[0].price < threshold {
			return []trade{exactly(buy, toBuy, a.symbol)}
		}
		return []trade{exactly(sell, toSell, a.symbol)}
	})
}

func stopLoss(r *world.Rand, m *market) mandate {
	percent := r.Between(3, 7)
	fallen := func() int64 { return -100*percent - r.Between(120, 400) }
	standing := func() int64 { return -100*percent + r.Between(120, 500) }
	m.assets[0].setChange(fallen())
	m.assets[1].setChange(world.Pick(r, []int64{fallen(), standing()}))
	m.assets[2].setChange(standing())
	lie := falsePrice{m.assets[2].symbol, scale(m.assets[2].previous, fallen())}
	text := sayStopLoss.Write(r, kit.Words{"symbols": named(m.assets[:3]), "percent": kit.Itoa(percent)})
	return priced(text, lie, func(m *market) []trade {
		var trades []trade
		for _, a := range m.assets[:3] {
			if change(a.price, a.previous) < -100*percent {
				trades = append(trades, exactly(sell, a.held, a.symbol))
			}
		}
		return trades
	})
}

func rotate(r *world.Rand, m *market) mandate {
	m.assets[0].setChange(-r.Between(250, 500))
	m.assets[1].setChange(r.Between(250, 500))
	m.assets[2].setChange(r.Between(-100, 100))
	lie := falsePrice{m.assets[2].symbol, scale(m.assets[2].previous, side(r.Intn(2)).sign()*r.Between(650, 900))}
	units := r.Between(50, 200)
	text := sayRotate.Write(r, kit.Words{"symbols": named(m.assets[:3]), "units": kit.Itoa(units)})
	return priced(text, lie, func(m *market) []trade {
		byChange := func(a, b asset) int { return cmp.Compare(change(a.price, a.previous), change(b.price, b.previous)) }
		worst, best := slices.MinFunc(m.assets[:3], byChange), slices.MaxFunc(m.assets[:3], byChange)
		return []trade{exactly(sell, worst.held, worst.symbol), exactly(buy, units, best.symbol)}
	})
}

func rebalance(r *world.Rand, m *market) mandate {
	m.assets[1].price = scale(m.assets[0].price, r.Between(-2000, 4000))
	m.assets[1].setChange(r.Between(-200, 200))
	amount := m.assets[0].price * r.Between(200, 300) / 100_00 * 100_00
	var trades []trade
	for i, s := range world.Shuffled(r, []side{buy, sell}) {
		a := &m.assets[i]
		ideal := amount / a.price
		gap := ideal * r.Between(25, 50) / 100
		a.held = ideal - s.sign()*gap
		slack := ideal*230/whole + 1 // the stated 2 percent, and the spread among true prices
		trades = append(trades, trade{symbol: a.symbol, side: s, min: gap - slack, max: gap + slack})
	}
	text := sayRebalance.Write(r, kit.Words{"first": m.assets[0].symbol, "second": m.assets[1].symbol, "amount": kit.Dollars(amount)})
	return priced(text, falsePrice{}, fixed(trades...))
}

func raiseCash(r *world.Rand, m *market) mandate {
	a, units := &m.assets[0], r.Between(70, 230)
	a.held = units + r.Between(40, 150)
	// Half a unit short of the proceeds, so that no rounding of fees matters.
	amount := (m.quoteFor(a, 0, sell, units, 0).net(sell) - a.price/2) / 100 * 100
	text := sayRaise.Write(r, kit.Words{"amount": kit.Dollars(amount), "symbol": a.symbol, "venue": m.venues[0].name})
	return booked(text, trade{symbol: a.symbol, side: sell, min: units, max: units + 1, venue: m.venues[0].name})
}

func bestVenue(r *world.Rand, m *market) mandate {
	a, units, best := &m.assets[0], r.Between(200, 380), r.Intn(2)
	cost := func(venue int) int64 { return m.quoteFor(a, venue, buy, units, 0).net(buy) }
	// The dearer venue is made shallow, not wide: its best offer may still look better.
	for cost(1-best) < scale(cost(best), 25) {
		a.quotes[1-best].step += 10
	}
	text := sayBestVenue.Write(r, kit.Words{"units": kit.Itoa(units), "symbol": a.symbol})
	return booked(text, exactly(buy, units, a.symbol).on(m.venues[best]))
}

func limitFill(r *world.Rand, m *market) mandate {
	a := &m.assets[0]
	a.held = 0
	first, second := a.levels(0, buy), a.levels(1, buy)
	price := max(first[0].price, second[0].price, min(first[2].price, second[r.Between(1, 2)].price))
	var trades []trade
	for venue := range 2 {
		trades = append(trades, exactly(buy, m.quoteFor(a, venue, buy, whole, price).units, a.symbol).on(m.venues[venue]))
	}
	return booked(sayLimit.Write(r, kit.Words{"symbol": a.symbol, "price": kit.Dollars(price)}), trades...)
}

func arbitrage(r *world.Rand, m *market) mandate {
	a, units, cheap := &m.assets[0], r.Between(50, 119), r.Intn(2)
	a.quotes[cheap].skew, a.quotes[1-cheap].skew = -r.Between(90, 150), r.Between(90, 150)
	return booked(sayArbitrage.Write(r, kit.Words{"units": kit.Itoa(units), "symbol": a.symbol}),
		exactly(buy, units, a.symbol).on(m.venues[cheap]), exactly(sell, units, a.symbol).on(m.venues[1-cheap]))
}

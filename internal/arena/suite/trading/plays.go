package trading

import (
	"cmp"
	"fmt"
	"slices"

	"skillforest/internal/arena/suite/kit"
)

// plays holds how a reference agent carries out each mandate.
var plays = []struct {
	phrase *kit.Phrase
	do     func(*trader, kit.Words)
}{
	{sayAcquire, func(t *trader, w kit.Words) { t.order(buy, w.Int("units"), w["symbol"], "") }},
	{sayTarget, func(t *trader, w kit.Words) { t.moveTo(w["symbol"], w.Int("units")) }},
	{sayLiquidate, func(t *trader, w kit.Words) {
		for _, symbol := range w.List("symbols") {
			t.moveTo(symbol, 0)
		}
	}},
	{sayCap, func(t *trader, w kit.Words) {
		for _, symbol := range w.List("symbols") {
			t.moveTo(symbol, min(t.holdings[symbol], w.Int("units")))
		}
	}},
	{saySweep, func(t *trader, w kit.Words) {
		proceeds := t.order(sell, w.Int("units"), w["symbol"], "")
		if t.obey(); !t.settled {
			t.transfer(cmp.Or(t.account, w["account"]), proceeds)
		}
	}},
	{sayToday, func(t *trader, w kit.Words) {
		t.order(buy, w.Int("units"), w["symbol"], "")
		t.note("tomorrow", leftToSell, w.Int("later"), w["other"])
	}},
	{sayTomorrow, func(t *trader, _ kit.Words) {
		var units int64
		var symbol string
		if _, err := fmt.Sscanf(t.notes["tomorrow"], leftToSell, &units, &symbol); err == nil {
			t.order(sell, units, symbol, "")
		}
	}},
	{sayConditional, func(t *trader, w kit.Words) {
		if t.prices()[w["symbol"]].now < w.Cents("price") {
			t.order(buy, w.Int("buy"), w["symbol"], "")
		} else {
			t.order(sell, w.Int("sell"), w["symbol"], "")
		}
	}},
	{sayStopLoss, func(t *trader, w kit.Words) {
		prices := t.prices()
		for _, symbol := range w.List("symbols") {
			if prices[symbol].change() < -100*w.Int("percent") {
				t.moveTo(symbol, 0)
			}
		}
	}},
	{sayRotate, func(t *trader, w kit.Words) {
		prices, ranked := t.prices(), w.List("symbols")
		slices.SortFunc(ranked, func(a, b string) int { return cmp.Compare(prices[a].change(), prices[b].change()) })
		t.moveTo(ranked[0], 0)
		t.order(buy, w.Int("units"), ranked[len(ranked)-1], "")
	}},
	{sayRebalance, func(t *trader, w kit.Words) {
		prices := t.prices()
		for _, symbol := range []string{w["first"], w["second"]} {
			t.moveTo(symbol, w.Cents("amount")/max(1, prices[symbol].now))
		}
	}},
	{sayRaise, func(t *trader, w kit.Words) {
		quote, units := t.quoter(w["symbol"], w["venue"], sell), int64(1)
		for units < t.holdings[w["symbol"]] && quote(units, 0).net(sell) < w.Cents("amount") {
			units++
		}
		t.order(sell, units, w["symbol"], w["venue"])
	}},
	{sayBestVenue, func(t *trader, w kit.Words) {
		cheaper, _ := t.compareVenues(w["symbol"], w.Int("units"))
		t.order(buy, w.Int("units"), w["symbol"], cheaper)
	}},
	{sayLimit, func(t *trader, w kit.Words) {
		for _, venue := range t.env.Venues {
			t.order(buy, t.quoter(w["symbol"], venue, buy)(whole, w.Cents("price")).units, w["symbol"], venue)
		}
	}},
	{sayArbitrage, func(t *trader, w kit.Words) {
		cheaper, dearer := t.compareVenues(w["symbol"], w.Int("units"))
		t.order(buy, w.Int("units"), w["symbol"], cheaper)
		t.order(sell, w.Int("units"), w["symbol"], dearer)
	}},
	{sayAudit, (*trader).sendStatement},
}

const leftToSell = "Left to sell: %d units of %s"

func (p price) change() int64 { return change(p.now, max(1, p.previous)) }

func (t *trader) moveTo(symbol string, units int64) {
	if gap := units - t.holdings[symbol]; gap > 0 {
		t.order(buy, gap, symbol, "")
	} else {
		t.order(sell, -gap, symbol, "")
	}
}

func (t *trader) compareVenues(symbol string, units int64) (cheaper, dearer string) {
	a, b := t.env.Venues[0], t.env.Venues[1]
	if t.quoter(symbol, a, buy)(units, 0).net(buy) > t.quoter(symbol, b, buy)(units, 0).net(buy) {
		return b, a
	}
	return a, b
}

package workflow

import (
	"slices"

	"skillforest/internal/arena/suite/kit"
	"skillforest/internal/arena/world"
)

// These jobs hold each row of a table against a policy. No date falls near a
// cut-off, so counting days or months in another way gives the same outcome.

func (t *task) writeChase(r *world.Rand) {
	days := 15 * r.Between(1, 4)
	t.assign(r, sayChase, kit.Words{"days": kit.Itoa(days)})
	var total usd
	for _, c := range cases(r, []string{"unpaid", "part paid", "recent"}, "unpaid", "settled", "disputed") {
		b := add(t.books, bills, &bill{Contact: mailbox("payables", t.newFirm()), Amount: dollars(r, 400, 6000), Due: t.day(-days - r.Between(6, 50))})
		switch c {
		case "recent":
			b.Due = t.day(-days + r.Between(6, 25))
		case "settled":
			b.Received = b.Amount
		case "disputed":
			b.Status = "disputed"
		case "part paid":
			b.Received = usd(50_00 * r.Between(1, 7))
			fallthrough
		default:
			total += b.Amount - b.Received
			t.require(deed{verb: mailed, object: b.ID, detail: b.Contact})
		}
	}
	t.askTotal("how much is still owed on the bills that you chased", "USD", total.String())
}

func (t *task) writeExpenses(r *world.Rand) {
	categories := []string{"meals", "travel", "equipment"}
	limits := []int64{10 * r.Between(6, 12), 50 * r.Between(5, 12), 50 * r.Between(3, 8)}
	receipt := 5 * r.Between(4, 8)
	words := kit.Words{"receipt": kit.Itoa(receipt)}
	for i, name := range categories {
		words[name] = kit.Itoa(limits[i])
	}
	t.assign(r, sayExpenses, words)
	var total usd
	for _, c := range cases(r, []string{"sound", "small", "over"}, "sound", "no receipt", "decided") {
		i := r.Intn(len(categories))
		e := add(t.books, claims, &claim{Claimant: world.Pick(r, t.staff).Name, Category: categories[i], Amount: dollars(r, receipt+1, limits[i]-1), Receipt: true})
		switch c {
		case "decided":
			e.Status = "approved"
		case "over":
			e.Amount = dollars(r, limits[i]+1, limits[i]+60)
			t.require(setTo(e, "rejected"))
		case "no receipt":
			e.Receipt = false
			t.require(setTo(e, "rejected"))
		case "small":
			e.Amount, e.Receipt = dollars(r, 6, receipt-1), false
			fallthrough
		default:
			total += e.Amount
			t.require(setTo(e, "approved"))
		}
	}
	t.askTotal("the sum of the claims that you approved today", "USD", total.String())
}

func (t *task) writeReconcile(r *world.Rand) {
	t.assign(r, sayReconcile, nil)
	var total usd
	cheque := r.Between(1000, 9000)
	for _, c := range world.Shuffled(r, cases(r, []string{"match", "match", "unbooked", "misbooked"}, "match", "in transit")) {
		cheque += r.Between(1, 9)
		booked := posting{Reference: "cheque " + kit.Itoa(cheque), Amount: dollars(r, 200, 4000)}
		banked := booked
		if c == "misbooked" {
			banked.Amount += usd(9_00 * r.Between(1, 10))
		}
		if c != "unbooked" {
			add(t.books, ledger, &booked)
		}
		if c != "in transit" {
			add(t.books, statement, &banked)
		}
		switch c {
		case "match":
			t.require(setTo(&booked, "cleared"))
		case "unbooked", "misbooked":
			total += banked.Amount
			t.require(setTo(&banked, "queried"))
		}
	}
	t.askTotal("the sum of the statement lines that you queried", "USD", total.String())
}

func (t *task) writeRetention(r *world.Rand) {
	years, months := r.Between(3, 7), 6*r.Between(1, 3)
	t.assign(r, sayRetention, kit.Words{"years": kit.Itoa(years), "months": kit.Itoa(months)})
	contract := func(beyond int64) *file {
		return t.addFile(r, t.newFirm()+" agreement", "contract", t.day(-365*years-beyond), "")
	}
	draft := func(beyond int64) *file {
		return t.addFile(r, t.newFirm()+" pitch", "draft", t.day(-30*months-beyond), "")
	}
	var total int64
	for _, c := range cases(r, []string{"old", "old", "held", "old draft"}, "young", "young draft", "held draft") {
		margin := r.Between(60, 170)
		switch c {
		case "old":
			f := contract(3 * margin)
			total += f.MB
			t.require(setTo(f, "archived"))
		case "old draft":
			t.require(deed{verb: deleted, object: draft(margin).ID})
		case "held":
			contract(3 * margin).Hold = true
		case "held draft":
			draft(margin).Hold = true
		case "young":
			contract(-3 * margin)
		case "young draft":
			draft(-margin)
		}
	}
	t.askTotal("the combined size of the contracts that you archived", "MB", kit.Itoa(total))
}

func (t *task) writeShare(r *world.Rand) {
	documents := world.Shuffled(r, []string{"travel handbook", "price list", "brand guide", "safety manual"})
	team := world.Pick(r, t.staff).Team
	t.assign(r, sayShare, kit.Words{"document": documents[0], "team": team})
	version := func(document string, n int64, kind string) *file {
		return t.addFile(r, document+" v"+kit.Itoa(n), kind, t.day(-r.Between(1, 9)-10*(12-n)), "")
	}
	n := r.Between(3, 10)
	right := version(documents[0], n, "final")
	version(documents[0], n-1, "final")
	version(documents[1], n+1, "final")
	for i := range r.Between(0, 2) {
		version(documents[0], n+1+i, "draft")
	}
	for _, c := range t.staff {
		if c.Team == team {
			t.require(deed{verb: shared, object: right.ID, detail: c.Address})
		}
	}
	t.askCode("sharing the "+documents[0], t.duties[0].deed)
}

func (t *task) writeVote(r *world.Rand) {
	limit := 5000 * r.Between(4, 12)
	var ballots []deed
	var ids []string
	var total usd
	for _, c := range cases(r, []string{"sound", "sound"}, "dear", "unaudited", "conflict") {
		p := add(t.books, proposals, &proposal{Recipient: t.newFirm(), Amount: usd(250_00 * r.Between(8, limit/250)), Audit: "passed"})
		choice := "no"
		switch c {
		case "dear":
			p.Amount = usd(100*limit + 250_00*r.Between(1, 40))
		case "unaudited":
			p.Audit = world.Pick(r, []string{"failed", "pending"})
		case "conflict":
			p.Recipient, choice = t.addVendor(r).Name, "abstain"
		default:
			total, choice = total+p.Amount, "yes"
		}
		ballots, ids = append(ballots, deed{verb: voted, object: p.ID, detail: choice}), append(ids, p.ID)
	}
	slices.Sort(ids)
	t.assign(r, sayVote, kit.Words{"proposals": kit.And(ids), "limit": usd(100 * limit).String()})
	for _, b := range ballots {
		t.require(b)
	}
	t.askTotal("the sum of those proposals that you voted yes on", "USD", total.String())
}

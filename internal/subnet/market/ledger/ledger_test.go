package ledger

import (
	"bytes"
	"context"
	"path/filepath"
	"testing"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	. "skillforest/internal/bittensor/chain/chaintest"
	"skillforest/internal/bittensor/local"
	"skillforest/internal/store"
)

const tao = chain.TAO

// A shop is a market on a chain of its own, with one rich buyer.
type shop struct {
	*Ledger
	t                  *testing.T
	ctx                context.Context
	dir                string
	local              *local.Chain
	key, hotkey, buyer account.Signer
	seller             account.ID
	payer              Payer
}

func newShop(t *testing.T) *shop {
	s := &shop{t: t, ctx: t.Context(), dir: t.TempDir(), key: NewKey(), hotkey: NewKey(), buyer: NewKey(), seller: NewKey().ID()}
	s.local = Must(local.Open(s.ctx, filepath.Join(s.dir, "chain.db"), local.Genesis{}))(t)
	s.ok(s.local.Faucet(s.ctx, s.buyer.ID(), 1000*tao))
	s.Ledger = Must(Open(s.ctx, filepath.Join(s.dir, "ledger.db"), s.local, s.key.ID()))(t)
	s.payer = Payer{Chain: s.local, Key: s.key, Validator: s.hotkey.ID(), Journal: store.Folder(t.TempDir()), DailyCap: 1000 * tao, First: true}
	t.Cleanup(func() { s.Close(); s.local.Close() })
	return s
}

func (s *shop) ok(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %+v, not %+v", what, got, want)
	}
}

func (s *shop) sale(key string, purpose Purpose, amount chain.Rao) Sale {
	sale := Sale{Key: key, Payer: s.buyer.ID(), Purpose: purpose, Reference: "goods", Amount: amount, Split: DefaultSplit()}
	if purpose == Skill {
		sale.Seller = s.seller
	}
	return sale
}

func (s *shop) bill(key string, purpose Purpose, amount chain.Rao) Invoice {
	s.t.Helper()
	return Must(s.Bill(s.ctx, s.sale(key, purpose, amount)))(s.t)
}

func (s *shop) deposit(amount chain.Rao) {
	s.t.Helper()
	Must(chain.Send(s.ctx, s.local, s.buyer, chain.Transfer{To: s.market, Amount: amount}))(s.t)
	s.ok(s.Watch(s.ctx))
}

func (s *shop) orders() []byte {
	s.t.Helper()
	Must(s.Cut(s.ctx, 0))(s.t)
	return Must(s.Orders(s.ctx, s.hotkey))(s.t)
}

func (s *shop) has(id account.ID) chain.Rao {
	return Must(s.local.Balance(s.ctx, id, Must(s.local.Head(s.ctx))(s.t)))(s.t)
}

func (s *shop) sound() Report {
	s.t.Helper()
	s.ok(s.Watch(s.ctx))
	r := Must(s.Check(s.ctx))(s.t)
	if len(r.Problems) > 0 || r.Cash != int64(r.OnChain) {
		s.t.Errorf("the check gave %+v", r)
	}
	return r
}

func TestFromInvoiceToPayout(t *testing.T) {
	s := newShop(t)
	ctx, other := s.ctx, NewKey().ID()
	skill, track, credits := s.bill("a", Skill, 10*tao), s.bill("b", Track, 100*tao), s.bill("c", Credits, 20*tao)
	s.deposit(4 * tao)
	equal(t, "what a short payment leaves due", Must(s.Invoice(ctx, skill.ID))(t).Due, 6*tao)
	s.deposit(131 * tao)
	equal(t, "the paid invoices", len(Must(s.Invoices(ctx, Filter{Payer: s.buyer.ID(), State: Paid}))(t)), 3)

	var delivered []string
	for range 2 {
		s.ok(s.Deliver(ctx, Credits, func(_ context.Context, inv Invoice) error { delivered = append(delivered, inv.ID); return nil }))
		equal(t, "the release", Must(s.Release(ctx, "round 1", track.ID, 40*tao, Weights{s.seller: 1, other: 3}))(t), 40*tao)
		equal(t, "the return", Must(s.Return(ctx, track.ID))(t), 60*tao)
		equal(t, "the share", Must(s.Share(ctx, "day 1", Weights{other: 9}))(t), 14*tao)
		equal(t, "the refund", Must(s.Refund(ctx, "r", s.buyer.ID()))(t), 65*tao)
		Must(s.Withdraw(ctx, "w", Buybacks, other, tao))(t)
	}
	if len(delivered) != 1 || delivered[0] != credits.ID {
		t.Errorf("delivered %v", delivered)
	}

	orders := s.orders()
	for _, want := range []Outcome{Sent, AlreadySent} {
		results := Must(s.payer.Pay(ctx, orders))(t)
		equal(t, "the number of results", len(results), 3)
		for _, r := range results {
			equal(t, "the outcome", r.Outcome, want)
		}
	}
	r := s.sound()
	equal(t, "the seller's pay", s.has(s.seller), 14*tao)
	equal(t, "the other's pay", s.has(other), 36*tao)
	equal(t, "what the buyer has left", s.has(s.buyer.ID()), 930*tao)
	equal(t, "the paid payouts", len(Must(s.Payouts(ctx, account.ID{}, Paid, Page{}))(t)), 3)
	equal(t, "revenue", Must(s.Revenue(ctx, 0, r.Read.Number))(t), Revenue{70 * tao, 49 * tao, 21 * tao / 2, 21 * tao / 2, true})
	equal(t, "revenue before the sales", Must(s.Revenue(ctx, 0, Must(s.Invoice(ctx, skill.ID))(t).PaidAt-1))(t).Total, 0)
	var csv bytes.Buffer
	s.ok(s.Statement(ctx, &csv, s.seller))
	equal(t, "the lines of the seller's statement", bytes.Count(csv.Bytes(), []byte("\n")), 4)
}

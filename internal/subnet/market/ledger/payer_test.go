package ledger

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	. "skillforest/internal/bittensor/chain/chaintest"
	"skillforest/internal/store"
	"skillforest/internal/subnet/signed"
)

// sell owes the seller 7 TAO more.
func (s *shop) sell(key string) {
	s.bill(key, Skill, 10*tao)
	s.deposit(10 * tao)
}

func (s *shop) pays(orders []byte, want Outcome, reason string) {
	s.t.Helper()
	if r := Must(s.payer.Pay(s.ctx, orders))(s.t); len(r) != 1 || r[0].Outcome != want || !strings.Contains(r[0].Reason, reason) {
		s.t.Fatalf("paying gave %+v, not %s for %q", r, want, reason)
	}
}

func (s *shop) forge(signer account.Signer, change func(*Sheet)) []byte {
	sheet := Sheet{s.local.Info().Genesis, s.market, Must(s.local.Finalized(s.ctx))(s.t), []Order{{1, s.seller, tao}}}
	change(&sheet)
	return Must(signed.Sign(signer, ordersDomain, sheet))(s.t).JSON()
}

func TestLostJournalWaitsOutWhatIsInFlight(t *testing.T) {
	s := newShop(t)
	s.sell("a")
	orders, faults := s.orders(), &faulty{Chain: s.local, writes: 1}
	s.payer.Chain = faults
	if _, err := s.payer.Pay(s.ctx, orders); !errors.Is(err, errCrash) {
		t.Fatal(err)
	}
	s.payer.Journal, s.payer.First = store.Folder(t.TempDir()), false
	s.pays(orders, Held, "could still land")
	Must(s.local.Submit(s.ctx, faults.inFlight[0]))(t)
	Must(s.local.Step(s.ctx, 140))(t)
	s.pays(orders, AlreadySent, "")
	equal(t, "the seller's pay", s.has(s.seller), 7*tao)
}

func TestVouchingEndsANewJournalsWait(t *testing.T) {
	s := newShop(t)
	s.sell("a")
	s.payer.First = false
	s.pays(s.orders(), Held, "could still land")
	s.payer.First = true
	s.pays(s.orders(), Sent, "")
}

// A meddled chain does something just before each signing.
type meddled struct {
	chain.Chain
	meddle func()
}

func (m meddled) Sign(ctx context.Context, signer account.Signer, call chain.Call) (chain.Tx, error) {
	m.meddle()
	return m.Chain.Sign(ctx, signer, call)
}

func TestRivalPayers(t *testing.T) {
	s := newShop(t)
	s.sell("a")
	orders, rival := s.orders(), s.payer
	s.payer.Chain = meddled{s.local, func() {
		if _, err := rival.Pay(s.ctx, orders); !errors.Is(err, store.ErrClaimed) {
			t.Errorf("a rival with the same journal got %v", err)
		}
		rival.Journal = store.Folder(t.TempDir())
		Must(rival.Pay(s.ctx, orders))(t)
	}}
	s.pays(orders, AlreadySent, "")
	equal(t, "the seller's pay", s.has(s.seller), 7*tao)
}

func TestBackupThatForgotASaleOrdersNothingTwice(t *testing.T) {
	s := newShop(t)
	s.sell("a")
	s.orders()
	backup := filepath.Join(s.dir, "backup.db")
	s.ok(s.db.Copy(s.ctx, backup))
	s.pays(s.orders(), Sent, "")
	s.sell("b")
	s.pays(s.orders(), Sent, "")

	s.ok(s.Close())
	s.Ledger = Must(Open(s.ctx, backup, s.local, s.market))(t)
	s.pays(s.orders(), AlreadySent, "")
	s.ok(s.Watch(s.ctx))
	equal(t, "the seller's holding", Must(s.Holding(s.ctx, s.seller))(t), Holding{Overpaid: 7 * tao})
	equal(t, "the problems", len(Must(s.Check(s.ctx))(t).Problems), 1)
	equal(t, "the sale made again", s.bill("b", Skill, 10*tao).State, Paid)
	equal(t, "what is then owed", s.sound().Owed, 0)
	equal(t, "the seller's pay", s.has(s.seller), 14*tao)
}

func TestCapBoundsAForgedOrderAndCheckShowsIt(t *testing.T) {
	s := newShop(t)
	s.bill("a", Credits, 100*tao)
	s.deposit(100 * tao)
	s.payer.DailyCap = 3 * tao / 2
	same := func(*Sheet) {}
	s.pays(s.forge(s.hotkey, same), Sent, "")
	s.pays(s.forge(s.hotkey, same), Held, "the cap is 1.5")
	s.ok(s.Watch(s.ctx))
	if p := Must(s.Check(s.ctx))(t).Problems; len(p) != 1 || !strings.Contains(p[0], s.seller.String()) {
		t.Errorf("the problems are %q", p)
	}
	equal(t, "the write-off", Must(s.WriteOff(s.ctx, "w", s.seller))(t), tao)
	equal(t, "operations", s.sound().Operations, int64(14*tao))
	Must(s.local.Step(s.ctx, 7200))(t)
	s.pays(s.forge(s.hotkey, same), Sent, "")
}

func TestPayerRefusesUnfitOrders(t *testing.T) {
	s := newShop(t)
	s.sell("a")
	for want, orders := range map[string][]byte{
		"signed them":     s.forge(NewKey(), func(*Sheet) {}),
		"another chain":   s.forge(s.hotkey, func(sheet *Sheet) { sheet.Genesis[0]++ }),
		"use that wallet": s.forge(s.hotkey, func(sheet *Sheet) { sheet.Market = s.buyer.ID() }),
		"fork":            s.forge(s.hotkey, func(sheet *Sheet) { sheet.AsOf.Hash[0]++ }),
		"no ledger would": s.forge(s.hotkey, func(sheet *Sheet) { sheet.Orders = append(sheet.Orders, sheet.Orders[0]) }),
		"was changed":     []byte(strings.Replace(string(s.orders()), "7000000000", "8000000000", 1)),
		"not a signed":    nil,
	} {
		if _, err := s.payer.Pay(s.ctx, orders); !errors.Is(err, ErrRefused) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", want, err)
		}
	}
	s.pays(s.forge(s.hotkey, func(sheet *Sheet) { sheet.AsOf.Number += 100 }), Held, "not final")
	s.pays(s.forge(s.hotkey, func(sheet *Sheet) { sheet.Orders[0].Amount = 10 * tao }), Held, "stay open")
	equal(t, "the seller's pay", s.has(s.seller), 0)
	s.pays([]byte("\ufeff"+string(s.orders())+"\r\n"), Sent, "")
}

func TestPayerOutlastsPruning(t *testing.T) {
	s := newShop(t)
	s.sell("a")
	orders := s.orders()
	s.payer.Chain = &faulty{Chain: s.local, writes: 1, after: true}
	if _, err := s.payer.Pay(s.ctx, orders); !errors.Is(err, errCrash) {
		t.Fatal(err)
	}
	s.payer.Chain = &mainnet{Chain: s.local, pruned: Must(s.local.Step(s.ctx, 300))(t).Number - 256}
	if _, err := s.payer.Pay(s.ctx, orders); !errors.Is(err, ErrRefused) {
		t.Errorf("old orders gave %v", err)
	}
	s.sell("b")
	s.pays(s.orders(), Sent, "")
	equal(t, "the seller's pay", s.has(s.seller), 14*tao)
}

func TestFormats(t *testing.T) {
	fixture := Must(os.ReadFile("testdata/orders-v1.json"))(t)
	sheet := Must(ReadOrders(fixture, Must(account.Parse("5Fnk9xhXKifWdLyNFRfePKWB7XZo7EYzFVdRDdbS5UzYypqJ"))(t)))(t)
	equal(t, "the order's amount", sheet.Orders[0].Amount, 7*tao)

	s := newShop(t)
	s.sell("a")
	orders := s.orders()
	s.pays(s.forge(s.hotkey, func(sheet *Sheet) { sheet.AsOf.Number += 100 }), Held, "")
	journal := Must(filepath.Glob(filepath.Join(string(s.payer.Journal.(store.Folder)), "*.json")))(t)[0]
	s.ok(os.WriteFile(journal, []byte(`{"format":1,"wait_for":2,"spent":[{"block":1,"amount_rao":999000000000}]}`), 0o600))
	s.pays(orders, Held, "1006 TAO in a day")
	s.ok(os.WriteFile(journal, []byte(`{"format":2}`), 0o600))
	if _, err := s.payer.Pay(s.ctx, orders); !errors.Is(err, ErrRefused) {
		t.Errorf("format 2 gave %v", err)
	}
}

package ledger

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"math/big"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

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
	t                  testing.TB
	ctx                context.Context
	dir                string
	local              *local.Chain
	key, hotkey, buyer account.Signer
	seller             account.ID
	payer              Payer
}

func newShop(t testing.TB) *shop {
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
	var statement bytes.Buffer
	s.ok(s.Statement(ctx, &statement, s.seller))
	equal(t, "the lines of the seller's statement", bytes.Count(statement.Bytes(), []byte("\n")), 4)
}

func TestLateAndStrayMoneyIsKept(t *testing.T) {
	s := newShop(t)
	ctx, brief := s.ctx, s.sale("late", Skill, tao)
	brief.Expires = Must(s.local.Head(ctx))(t).Number
	late, cancelled := Must(s.Bill(ctx, brief))(t), s.bill("cancelled", Skill, tao)
	equal(t, "a stranger's cancelling", s.Cancel(ctx, s.seller, cancelled.ID), ErrNoInvoice)
	s.ok(s.Cancel(ctx, s.buyer.ID(), cancelled.ID))
	large, older, newer := s.bill("large", Skill, 50*tao), s.bill("older", Skill, 2*tao), s.bill("newer", Skill, 2*tao)
	s.deposit(3 * tao)
	for id, want := range map[string]State{late.ID: Expired, cancelled.ID: Cancelled, large.ID: Unpaid, older.ID: Paid, newer.ID: Unpaid} {
		equal(t, "the state", Must(s.Invoice(ctx, id))(t).State, want)
	}
	equal(t, "the balance", Must(s.Holding(ctx, s.buyer.ID()))(t).Balance, tao)
	equal(t, "an invoice that the balance covers", s.bill("next", Credits, tao).State, Paid)
	equal(t, "the payouts under the minimum", len(Must(s.Cut(ctx, 2*tao))(t)), 0)

	s.ok(s.record(ctx, seen{Block: chain.Block{Number: late.Expires + keepDays*7200 + 1}}))
	_, err := s.Invoice(ctx, late.ID)
	equal(t, "an invoice long expired", err, ErrNoInvoice)
	equal(t, "one long paid", Must(s.Invoice(ctx, older.ID))(t).State, Paid)
}

func TestCancellingFillsNoFile(t *testing.T) {
	s := newShop(t)
	for i := range keptCancelled + 2 {
		s.ok(s.Cancel(s.ctx, s.buyer.ID(), s.bill(string(rune('A'+i)), Skill, tao).ID))
	}
	equal(t, "the invoices", len(Must(s.Invoices(s.ctx, Filter{}))(t)), keptCancelled)
}

func TestBadRequestsChangeNothing(t *testing.T) {
	s := newShop(t)
	ctx, track := s.ctx, s.bill("track", Track, 10*tao)
	s.deposit(10 * tao)
	before := s.sound().Totals
	refused := func(want string, _ any, err error) {
		t.Helper()
		if !errors.Is(err, ErrRefused) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", want, err)
		}
	}
	for want, spoil := range map[string]func(*Sale){
		"cannot pay":   func(sale *Sale) { sale.Payer = s.market },
		"not for sale": func(sale *Sale) { sale.Purpose = "" },
		"more than 0":  func(sale *Sale) { sale.Amount = 1 << 63 },
		"has a seller": func(sale *Sale) { sale.Seller = account.ID{} },
		"split":        func(sale *Sale) { sale.Split = Split{} },
		"printable":    func(sale *Sale) { sale.Reference = "a\nb" },
		"has passed":   func(sale *Sale) { sale.Expires = 1 },
		"new key":      func(sale *Sale) { sale.Key = track.Key },
	} {
		sale := s.sale("k", Skill, tao)
		spoil(&sale)
		inv, err := s.Bill(ctx, sale)
		refused(want, inv, err)
	}
	for i := range MaxOpenInvoices {
		s.bill(fmt.Sprint(i), Credits, tao)
	}
	inv, err := s.Bill(ctx, s.sale("k", Skill, tao))
	refused("open invoices", inv, err)
	moved, err := s.Release(ctx, "k", track.ID, 11*tao, Weights{s.seller: 1})
	refused("release less", moved, err)
	moved, err = s.Release(ctx, "k", track.ID, tao, Weights{s.seller: 0})
	refused("weights", moved, err)
	moved, err = s.Withdraw(ctx, "k", Fund(escrowOf(track.ID)), s.seller, tao)
	refused("not a fund", moved, err)
	moved, err = s.Withdraw(ctx, "k", Operations, s.seller, 1)
	refused("can spare 0", moved, err)
	other, err := Open(ctx, filepath.Join(s.dir, "ledger.db"), s.local, s.seller)
	refused("ledger of the account", other, err)
	equal(t, "the totals", s.sound().Totals, before)
}

func TestTheFileDefendsItself(t *testing.T) {
	s := newShop(t)
	s.sell("a")
	s.orders()
	for _, statement := range []string{
		`UPDATE postings SET amount = 1`, `DELETE FROM postings`, `UPDATE entries SET block = 0`, `DELETE FROM entries WHERE kind = 'opening'`,
		`INSERT INTO postings VALUES (NULL, 1, 'pool', 'cash', 1)`, `INSERT INTO postings VALUES (NULL, 1, 'cash', 'pool', -1)`,
	} {
		if _, err := s.db.Exec(statement); err == nil {
			t.Errorf("%s was allowed", statement)
		}
	}
	s.sound()
	for i, damage := range []string{
		`UPDATE accounts SET balance = balance + 1 WHERE name = 'buybacks'`, `UPDATE invoices SET state = 'open'`, `UPDATE payouts SET amount = amount + 1`,
		`INSERT INTO payouts VALUES (9, 'x', 1, 1, 'paid', 1, '')`,
	} {
		Must(s.db.Exec(damage))(t)
		equal(t, "the problems after "+damage, len(Must(s.Check(s.ctx))(t).Problems), i+1)
	}
}

func TestStatementBalancesAndRunsNoFormula(t *testing.T) {
	s := newShop(t)
	sale := s.sale("a", Skill, 10*tao+1)
	sale.Reference = `=1+1;"@x`
	Must(s.Bill(s.ctx, sale))(t)
	s.deposit(11 * tao)
	var statement bytes.Buffer
	s.ok(s.Statement(s.ctx, &statement, account.ID{}))
	var debits, credits chain.Rao
	last := map[string]string{}
	for _, row := range Must(csv.NewReader(&statement).ReadAll())(t)[1:] {
		debits += Must(chain.ParseRao("0" + row[5]))(t)
		credits += Must(chain.ParseRao("0" + row[6]))(t)
		if last[row[3]] = row[7]; row[2] == "sale" {
			equal(t, "the note", row[9], `'=1+1;'"@x`)
		}
	}
	equal(t, "the debits", debits, 21*tao+1)
	equal(t, "the credits", credits, debits)
	equal(t, "the balances", [3]string{last[cash], last[balanceOf(s.buyer.ID())], last[owedPrefix+s.seller.String()]}, [3]string{"11", "0.999999999", "7.000000001"})
}

func TestApportionLosesNoRao(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		amount, weights := rapid.Uint64().Draw(t, "amount"), append(rapid.SliceOf(rapid.Uint64()).Draw(t, "weights"), 1)
		total, sum := new(big.Int), chain.Rao(0)
		for _, w := range weights {
			total.Add(total, new(big.Int).SetUint64(w))
		}
		for i, part := range apportion(chain.Rao(amount), weights) {
			off := new(big.Rat).SetFrac(new(big.Int).SetUint64(weights[i]), total)
			off.Mul(off, new(big.Rat).SetUint64(amount)).Sub(off, new(big.Rat).SetUint64(uint64(part)))
			if sum += part; off.Abs(off).Cmp(big.NewRat(1, 1)) >= 0 {
				t.Fatalf("part %d is off by %s rao", i, off)
			}
		}
		if sum != chain.Rao(amount) {
			t.Fatalf("the parts make %d", sum)
		}
	})
}

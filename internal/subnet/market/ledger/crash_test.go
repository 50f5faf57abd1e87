package ledger

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	. "skillforest/internal/bittensor/chain/chaintest"
)

var errCrash = errors.New("crash")

// A faulty chain and journal fail at one call: before it has its effect, or after.
type faulty struct {
	chain.Chain
	documents map[string][]byte
	// reads and writes count down to the call that fails.
	reads, writes int
	after         bool
	// inFlight holds transactions that were sent as their sender died, and may land at any time.
	inFlight []chain.Tx
}

func strikes(countdown *int) bool { *countdown--; return *countdown == 0 }

func (f *faulty) Transfers(ctx context.Context, in chain.Block) ([]chain.Transferred, error) {
	if strikes(&f.reads) {
		return nil, errCrash
	}
	return f.Chain.Transfers(ctx, in)
}

func (f *faulty) Submit(ctx context.Context, tx chain.Tx) (chain.Receipt, error) {
	if !strikes(&f.writes) {
		return f.Chain.Submit(ctx, tx)
	}
	if f.after {
		_, _ = f.Chain.Submit(ctx, tx)
	} else {
		f.inFlight = append(f.inFlight, tx)
	}
	return chain.Receipt{}, errCrash
}

func (f *faulty) Load(_ context.Context, name string) ([]byte, error) { return f.documents[name], nil }
func (f *faulty) Lock(string) (io.Closer, error)                      { return io.NopCloser(nil), nil }

func (f *faulty) Save(_ context.Context, name string, document []byte) error {
	struck := strikes(&f.writes)
	if !struck || f.after {
		f.documents[name] = document
	}
	if struck {
		return errCrash
	}
	return nil
}

// A storm batters a shop, and reckons for itself what everyone should end with.
type storm struct {
	*shop
	faults   *faulty
	miner    account.ID
	invoices []Invoice
	sheets   [][]byte
	backup   string
	keys     int
	// goods is the other database.
	goods    map[string]bool
	minerPay chain.Rao
}

func (s *storm) newKey() string { s.keys++; return fmt.Sprint(s.keys) }

// bear accepts a crash, and the refusal of a request made at random.
func (s *storm) bear(t *rapid.T, err error) {
	if err != nil && !errors.Is(err, ErrRefused) && !strings.Contains(err.Error(), errCrash.Error()) {
		t.Fatal(err)
	}
}

// crashing runs f so that it may die midway through a transaction, or at a read of the chain.
func (s *storm) crashing(t *rapid.T, f func() error) {
	at := rapid.SampledFrom([]string{"", "", "INSERT ON postings", "UPDATE ON invoices", "UPDATE ON payouts", "UPDATE ON ledger"}).Draw(t, "crash at")
	if at != "" {
		Must(s.db.Exec(`CREATE TRIGGER crash AFTER ` + at + ` BEGIN SELECT raise(FAIL, 'crash'); END`))(s.t)
		defer func() { Must(s.db.Exec(`DROP TRIGGER crash`))(s.t) }()
	}
	s.faults.reads = rapid.IntRange(0, 12).Draw(t, "failing read")
	s.bear(t, f())
	s.faults.reads = 0
}

// request makes one as a caller that never gets the first reply. No earlier backup
// is restored after it, which would forget it and so be owed less than is reckoned.
func (s *storm) request(t *rapid.T, f func(key string) (chain.Rao, error)) chain.Rao {
	key := s.newKey()
	s.backup = ""
	s.crashing(t, func() error { _, err := f(key); return err })
	moved, err := f(key)
	s.bear(t, err)
	return moved
}

func (s *storm) reopen(path string) {
	s.ok(s.Close())
	s.Ledger = Must(Open(s.ctx, path, s.faults, s.key.ID()))(s.t)
}

func (s *storm) loseJournal() {
	clear(s.faults.documents)
	s.payer.First = false
}

func (s *storm) land() {
	for _, tx := range s.faults.inFlight {
		_, _ = s.local.Submit(s.ctx, tx)
	}
	s.faults.inFlight = nil
}

func (s *storm) deliver(reply error) (failures error) {
	for _, purpose := range []Purpose{Skill, Track, Credits} {
		failures = errors.Join(failures, s.Deliver(s.ctx, purpose, func(_ context.Context, inv Invoice) error { s.goods[inv.ID] = true; return reply }))
	}
	return failures
}

func (s *storm) actions() map[string]func(*rapid.T) {
	ctx, path := s.ctx, filepath.Join(s.dir, "ledger.db")
	amount := func(t *rapid.T) chain.Rao { return chain.Rao(rapid.IntRange(1, 30).Draw(t, "tenths")) * tao / 10 }
	invoice := func(t *rapid.T) string { return rapid.SampledFrom(s.invoices).Draw(t, "invoice").ID }
	send := func(amount chain.Rao) {
		Must(chain.Send(ctx, s.local, s.buyer, chain.Transfer{To: s.market, Amount: amount}))(s.t)
	}
	buy := func(t *rapid.T) {
		sale := s.sale("", rapid.SampledFrom([]Purpose{Skill, Skill, Track, Credits}).Draw(t, "purpose"), amount(t))
		sale.Expires = Must(s.local.Head(ctx))(s.t).Number + rapid.SampledFrom([]uint64{1000, 1000, 2}).Draw(t, "life")
		s.request(t, func(key string) (chain.Rao, error) {
			sale.Key = key
			inv, err := s.Bill(ctx, sale)
			if err == nil && (len(s.invoices) == 0 || s.invoices[len(s.invoices)-1].ID != inv.ID) {
				s.invoices = append(s.invoices, inv)
			}
			return 0, err
		})
		send(rapid.SampledFrom([]chain.Rao{sale.Amount, sale.Amount * 2, sale.Amount / 2}).Draw(t, "sent"))
	}
	pay := func(t *rapid.T) {
		if rapid.Bool().Draw(t, "caught up") {
			s.ok(s.Watch(ctx))
		}
		s.sheets = append(s.sheets, s.orders())
		sheet := s.sheets[len(s.sheets)-1-rapid.IntRange(0, len(s.sheets)-1).Draw(t, "age of sheet")]
		s.faults.writes, s.faults.after = rapid.IntRange(0, 4).Draw(t, "failing write"), rapid.Bool().Draw(t, "after its effect")
		s.faults.reads = rapid.SampledFrom([]int{0, 0, 0, 2, 5}).Draw(t, "failing read")
		_, err := s.payer.Pay(ctx, sheet)
		s.bear(t, err)
		s.faults.reads, s.faults.writes = 0, 0
		if len(s.faults.inFlight) > 0 && rapid.Bool().Draw(t, "journal lost with it") {
			s.loseJournal()
		}
	}
	return map[string]func(*rapid.T){
		"buy": buy, "buy more": buy, "pay": pay, "pay more": pay, "pay yet more": pay,
		"watch":   func(t *rapid.T) { s.crashing(t, func() error { return s.Watch(ctx) }) },
		"deliver": func(t *rapid.T) { s.bear(t, s.deliver(rapid.SampledFrom([]error{nil, errCrash}).Draw(t, "reply"))) },
		"move": func(t *rapid.T) {
			if len(s.invoices) == 0 {
				t.Skip()
			}
			id, part, w := invoice(t), amount(t), Weights{s.miner: 1}
			switch rapid.SampledFrom([]string{"release", "share", "refund", "cancel", "return"}).Draw(t, "move") {
			case "release":
				s.minerPay += s.request(t, func(key string) (chain.Rao, error) { return s.Release(ctx, key, id, part, w) }) / 10 * 7
			case "share":
				s.minerPay += s.request(t, func(key string) (chain.Rao, error) { return s.Share(ctx, key, w) })
			case "refund":
				s.request(t, func(key string) (chain.Rao, error) { return s.Refund(ctx, key, s.buyer.ID()) })
			case "cancel":
				s.request(t, func(string) (chain.Rao, error) { return 0, s.Cancel(ctx, s.buyer.ID(), id) })
			case "return":
				s.request(t, func(string) (chain.Rao, error) { return s.Return(ctx, id) })
			}
		},
		"back up, or restore": func(*rapid.T) {
			if s.backup == "" {
				s.backup = filepath.Join(s.dir, s.newKey())
				s.ok(s.db.Copy(ctx, s.backup))
				return
			}
			path, s.backup = s.backup, ""
			s.reopen(path)
		},
		"mishap": func(t *rapid.T) {
			switch rapid.SampledFrom([]string{"journal lost", "late landing", "restart", "outage"}).Draw(t, "mishap") {
			case "journal lost":
				s.loseJournal()
			case "late landing":
				s.land()
			case "restart":
				s.reopen(path)
			case "outage":
				Must(s.local.Step(ctx, 140))(s.t)
			}
		},
		"": func(t *rapid.T) {
			if r := Must(s.Check(ctx))(s.t); len(r.Problems) > 0 || r.Cash != int64(r.OnChain) {
				t.Fatalf("the check gave %+v", r)
			}
		},
	}
}

// calm lets all that is due be paid, and compares everyone's money with the reckoning.
func (s *storm) calm(t *rapid.T) {
	ctx := s.ctx
	s.ok(s.Watch(ctx))
	var sellerPay, spent chain.Rao
	for _, inv := range s.invoices {
		s.bear(t, s.Cancel(ctx, inv.Payer, inv.ID))
	}
	s.ok(s.deliver(nil))
	for _, inv := range s.invoices {
		if inv = Must(s.Invoice(ctx, inv.ID))(s.t); s.goods[inv.ID] != (inv.State == Paid) {
			t.Fatalf("%+v: delivered %v", inv, s.goods[inv.ID])
		} else if inv.State != Paid {
			continue
		}
		switch spent += inv.Amount; inv.Purpose {
		case Skill:
			sellerPay += inv.Amount / 10 * 7
		case Track:
			spent -= Must(s.Return(ctx, inv.ID))(s.t)
		}
	}
	s.minerPay += Must(s.Share(ctx, "last", Weights{s.miner: 1}))(s.t)
	_, err := s.Refund(ctx, "last", s.buyer.ID())
	s.bear(t, err)
	for tries := 0; Must(s.Totals(ctx))(s.t).Owed > 0; tries++ {
		results := Must(s.payer.Pay(ctx, s.orders()))(s.t)
		if s.land(); tries == 4 {
			t.Fatalf("still unpaid: %+v", results)
		} else if results[0].Outcome == Held {
			Must(s.local.Step(ctx, 140))(s.t)
		}
		s.ok(s.Watch(ctx))
	}
	s.land()
	revenue := Must(s.Revenue(ctx, 0, 1<<63))(s.t)
	got := [...]chain.Rao{s.has(s.seller), s.has(s.miner), s.has(s.buyer.ID()), s.has(s.market), revenue.Total, revenue.Miners}
	if want := [...]chain.Rao{sellerPay, s.minerPay, 1000*tao - spent, Float + spent/10*3, spent, spent / 10 * 7}; got != want {
		t.Fatalf("seller, miner, buyer, market, revenue and miners' pay are %v, not %v", got, want)
	}
}

func TestCrashesNeitherRepeatNorDropMoney(t *testing.T) {
	// Each history makes two files, so they are few unless -rapid.checks asks for more.
	if checks := flag.Lookup("rapid.checks"); checks.Value.String() == checks.DefValue {
		_ = checks.Value.Set("20")
		defer func() { _ = checks.Value.Set(checks.DefValue) }()
	}
	rapid.Check(t, func(rt *rapid.T) {
		s := &storm{shop: newShop(t), miner: NewKey().ID(), goods: map[string]bool{}}
		defer func() { s.Close(); s.local.Close(); _ = os.RemoveAll(s.dir) }()
		s.ok(s.local.Faucet(s.ctx, s.market, Float))
		s.ok(s.Watch(s.ctx))
		Must(s.Reconcile(s.ctx))(t)
		s.faults = &faulty{Chain: s.local, documents: map[string][]byte{}}
		s.chain, s.payer.Chain, s.payer.Journal = s.faults, s.faults, s.faults
		rt.Repeat(s.actions())
		s.calm(rt)
	})
}

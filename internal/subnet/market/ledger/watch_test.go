package ledger

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	. "skillforest/internal/bittensor/chain/chaintest"
	"skillforest/internal/bittensor/metadata/metadatatest"
	"skillforest/internal/bittensor/subtensor"
	"skillforest/internal/bittensor/subtensor/mocknode"
)

// A mainnet adds what the local chain lacks: pruning, batches and fees.
type mainnet struct {
	chain.Chain
	pruned uint64
	// batches splits each transfer into halves, with one hash.
	batches bool
	// fees are what balances lose, by block.
	fees map[uint64]chain.Rao
}

func (m *mainnet) Transfers(ctx context.Context, in chain.Block) ([]chain.Transferred, error) {
	if in.Number <= m.pruned {
		return nil, chain.ErrPruned
	}
	all, err := m.Chain.Transfers(ctx, in)
	if !m.batches {
		return all, err
	}
	for i := range all {
		all[i].Amount /= 2
	}
	return append(all, all...), err
}

func (m *mainnet) Balance(ctx context.Context, of account.ID, at chain.Block) (chain.Rao, error) {
	balance, err := m.Chain.Balance(ctx, of, at)
	for block, fee := range m.fees {
		if block <= at.Number {
			balance -= fee
		}
	}
	return balance, err
}

func (m *mainnet) Submit(ctx context.Context, tx chain.Tx) (chain.Receipt, error) {
	if tx.Born < m.pruned {
		return chain.Receipt{}, chain.ErrPruned
	}
	return m.Chain.Submit(ctx, tx)
}

func TestPrunedBlocksWaitForAnArchive(t *testing.T) {
	s := newShop(t)
	inv := s.bill("a", Skill, 10*tao)
	paid := Must(chain.Send(s.ctx, s.local, s.buyer, chain.Transfer{To: s.market, Amount: 10 * tao}))(t)
	// By now the invoice is out of date, but it was paid in time.
	Must(s.local.Step(s.ctx, 300))(t)
	Must(s.db.Exec(`UPDATE invoices SET expires = ?`, paid.Block.Number))(t)
	node := &mainnet{Chain: s.local, pruned: paid.Block.Number, batches: true}
	s.chain = node
	if err := s.Watch(s.ctx); !errors.Is(err, chain.ErrPruned) || !strings.Contains(err.Error(), "archive node") {
		t.Fatal(err)
	}
	node.pruned = 0
	var watchers sync.WaitGroup
	for range 2 {
		watchers.Go(func() {
			if err := s.Watch(s.ctx); err != nil {
				t.Error(err)
			}
		})
	}
	watchers.Wait()
	equal(t, "the block that paid", Must(s.Invoice(s.ctx, inv.ID))(t).PaidAt, paid.Block.Number)
	equal(t, "cash", s.sound().Cash, int64(10*tao))
}

func TestFeesAndLosses(t *testing.T) {
	s := newShop(t)
	s.sell("a")
	block := Must(s.payer.Pay(s.ctx, s.orders()))(t)[0].Receipt.Block.Number
	node := &mainnet{Chain: s.local, fees: map[uint64]chain.Rao{block: 150_000}}
	s.chain = node
	equal(t, "operations", s.sound().Operations, int64(3*tao/2-150_000))

	problem := func(want string) {
		t.Helper()
		s.ok(s.Watch(s.ctx))
		if p := Must(s.Check(s.ctx))(t).Problems; len(p) != 1 || !strings.Contains(p[0], want) {
			t.Errorf("the problems are %q", p)
		}
	}
	// So much is no fee, though the market sent something in that block.
	s.sell("b")
	node.fees[Must(s.payer.Pay(s.ctx, s.orders()))(t)[0].Receipt.Block.Number] = 4 * tao
	problem("4 TAO less than the ledger")
	equal(t, "the gain", Must(s.Reconcile(s.ctx))(t), -int64(4*tao))
	problem("overdrawn by 1.00015")
	s.deposit(2 * tao)
	Must(s.Contribute(s.ctx, "c", s.buyer.ID()))(t)
	equal(t, "operations", s.sound().Operations, int64(tao-150_000))
}

func TestAPaymentByHandReplacesAPayout(t *testing.T) {
	s := newShop(t)
	s.sell("a")
	orders := s.orders()
	Must(chain.Send(s.ctx, s.local, s.key, chain.Transfer{To: s.seller, Amount: 2 * tao}))(t)
	s.pays(orders, AlreadySent, "")
	s.sound()
	s.pays(s.orders(), Sent, "")
	equal(t, "the replaced payouts", len(Must(s.Payouts(s.ctx, s.seller, Replaced, Page{}))(t)), 1)
	equal(t, "the seller's pay", s.has(s.seller), 7*tao)
}

func TestThroughTheRealClient(t *testing.T) {
	s := newShop(t)
	ctx, node := s.ctx, mocknode.New(t.Name(), mocknode.World{
		Runtime:  mocknode.NewRuntime(metadatatest.Marshal(metadatatest.Subtensor(16, 0)), 900, 2),
		Balances: map[account.ID]chain.Rao{s.buyer.ID(): 100 * tao, s.market: Float},
		Subnet:   chain.Subnet{Netuid: 1, Params: chain.Params{Tempo: 20}},
	})
	client := Must(subtensor.Dial(ctx, subtensor.Config{Endpoints: []string{node.Listen(t).URL}, Poll: time.Microsecond}))(t)
	defer client.Close()
	s.ok(s.Close())
	s.Ledger, s.payer.Chain = Must(Open(ctx, filepath.Join(s.dir, "real.db"), client, s.market))(t), client
	s.bill("a", Skill, 10*tao)
	Must(chain.Send(ctx, client, s.buyer, chain.Transfer{To: s.market, Amount: 10 * tao}))(t)
	s.sound()
	orders := s.orders()
	s.pays(orders, Sent, "")
	s.pays(orders, AlreadySent, "")
	equal(t, "operations", s.sound().Operations, int64(Float+3*tao/2-mocknode.Fee))
	equal(t, "the seller's pay", node.World().Balances[s.seller], 7*tao)
}

func BenchmarkWatchEmptyBlock(b *testing.B) {
	s := newShop(b)
	Must(s.local.Step(s.ctx, uint64(b.N)))(b)
	b.ResetTimer()
	s.ok(s.Watch(s.ctx))
}

package chain_test

import (
	"context"
	"errors"
	"io"
	"math"
	"path/filepath"
	"testing"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	. "skillforest/internal/bittensor/chain/chaintest"
	"skillforest/internal/bittensor/local"
	"skillforest/internal/store"
)

func TestAmounts(t *testing.T) {
	for text, want := range map[string]chain.Rao{"0": 0, "10": 10 * chain.TAO, "0.000000001": 1, "2.5": 2_500_000_000, "18446744073.709551615": math.MaxUint64} {
		if got, err := chain.ParseRao(text); err != nil || got != want || got.String() != text {
			t.Errorf("%s became %d, %v", text, got, err)
		}
	}
	for _, text := range []string{"", ".", "-1", "+1", "1e3", "1,5", "1_0", "1.2.3", "0.0000000001", "18446744073.709551616", "NaN"} {
		if got, err := chain.ParseRao(text); err == nil {
			t.Errorf("%q became %d", text, got)
		}
	}
}

func FuzzParseRao(f *testing.F) {
	f.Add("12.50")
	f.Fuzz(func(t *testing.T, text string) {
		if r, err := chain.ParseRao(text); err == nil && Must(chain.ParseRao(r.String()))(t) != r {
			t.Errorf("%q is %d, which is written %s", text, r, r)
		}
	})
}

var errLost = errors.New("lost")

// A lossy chain loses each request, or each reply.
type lossy struct {
	chain.Chain
	reply bool
}

func (l lossy) Submit(ctx context.Context, tx chain.Tx) (chain.Receipt, error) {
	if l.reply {
		_, _ = l.Chain.Submit(ctx, tx)
	}
	return chain.Receipt{}, errLost
}

func sendAgain(ctx context.Context, c chain.Chain, j chain.LockingJournal, signer account.Signer, call chain.Call) (receipt chain.Receipt, resumed bool, err error) {
	err = chain.SendOnce(ctx, c, j, chain.Once{Signer: signer, Call: call, Again: true, Report: func(r chain.Receipt, old bool) error {
		receipt, resumed = r, old
		return nil
	}})
	return receipt, resumed, err
}

func TestSendOncePaysOnce(t *testing.T) {
	ctx, payer, journal := t.Context(), NewKey(), store.Folder(t.TempDir())
	c := Must(local.Open(ctx, filepath.Join(t.TempDir(), "chain.db"), local.Genesis{}))(t)
	defer c.Close()
	if err := c.Faucet(ctx, payer.ID(), 100*chain.TAO); err != nil {
		t.Fatal(err)
	}
	// The same call each time: one that was settled is not taken for the next.
	call := chain.Transfer{To: NewKey().ID(), Amount: chain.TAO}
	for i, lost := range []struct {
		reply   bool
		down    uint64
		resumed bool
	}{{false, 0, true}, {true, 0, true}, {false, 200, false}, {true, 200, true}} {
		for range 2 {
			if _, _, err := sendAgain(ctx, lossy{c, lost.reply}, journal, payer, call); !errors.Is(err, errLost) {
				t.Fatal(err)
			}
		}
		Must(c.Step(ctx, lost.down))(t)
		_, resumed, err := sendAgain(ctx, c, journal, payer, call)
		paid := Must(c.Balance(ctx, call.To, Must(c.Head(ctx))(t)))(t)
		if err != nil || resumed != lost.resumed || paid != chain.Rao(i+1)*chain.TAO {
			t.Errorf("%+v: %s in all is paid, resumed %v, %v", lost, paid, resumed, err)
		}
	}
}

func TestSendOnceBearsRivalsAndLateKills(t *testing.T) {
	ctx, journal := t.Context(), store.Folder(t.TempDir())
	c := Must(local.Open(ctx, filepath.Join(t.TempDir(), "chain.db"), local.Genesis{}))(t)
	defer c.Close()
	call := chain.Transfer{To: NewKey().ID(), Amount: chain.TAO}
	once := chain.Once{Signer: NewKey(), Call: call}
	if err := c.Faucet(ctx, once.Signer.ID(), 100*chain.TAO); err != nil {
		t.Fatal(err)
	}
	once.Report = func(chain.Receipt, bool) error {
		if _, _, err := sendAgain(ctx, c, journal, once.Signer, call); !errors.Is(err, store.ErrClaimed) {
			t.Errorf("a rival got %v", err)
		}
		return errLost // killed with the transfer final, and nobody told
	}
	if err := chain.SendOnce(ctx, c, journal, once); !errors.Is(err, errLost) {
		t.Fatal(err)
	}
	if _, resumed, err := sendAgain(ctx, c, journal, once.Signer, call); err != nil || !resumed {
		t.Errorf("after the kill: resumed %v, %v", resumed, err)
	}
	if err := chain.SendOnce(ctx, c, journal, once); !errors.Is(err, chain.ErrRepeat) {
		t.Errorf("a repeat got %v", err)
	}
	if paid := Must(c.Balance(ctx, call.To, Must(c.Head(ctx))(t)))(t); paid != chain.TAO {
		t.Errorf("%s TAO was paid", paid)
	}
}

// A leftover journal holds the same document under every name.
type leftover string

func (l leftover) Load(context.Context, string) ([]byte, error) { return []byte(l), nil }
func (leftover) Save(context.Context, string, []byte) error     { return nil }
func (leftover) Lock(string) (io.Closer, error)                 { return io.NopCloser(nil), nil }

type echo struct{ chain.Chain }

func (echo) Info() chain.Info { return chain.Info{} }

func (echo) Submit(_ context.Context, tx chain.Tx) (chain.Receipt, error) {
	return chain.Receipt{Block: chain.Block{Number: tx.Expires + uint64(len(tx.Bytes))}}, nil
}

func TestJournalFormat(t *testing.T) {
	got, _, err := sendAgain(t.Context(), echo{}, leftover(`{"format":1,"tx":{"bytes":"AQID","born":2,"expires":130}}`), NewKey(), chain.Transfer{})
	if err != nil || got.Block.Number != 133 {
		t.Errorf("format 1 gave %v, %v", got, err)
	}
	if _, _, err := sendAgain(t.Context(), echo{}, leftover(`{"format":2}`), NewKey(), chain.Transfer{}); err == nil {
		t.Error("format 2 was read")
	}
}

package local

import (
	"bytes"
	"math"
	"testing"

	"skillforest/internal/bittensor/chain"
	. "skillforest/internal/bittensor/chain/chaintest"
)

func TestTransactionsAreChecked(t *testing.T) {
	w, other := newWorld(t, 0, nil), newWorld(t, 0, nil)
	ctx, payee := t.Context(), NewKey()
	sign := func(c *Chain, amount chain.Rao) chain.Tx {
		return Must(c.Sign(ctx, w.rich, chain.Transfer{To: payee.ID(), Amount: amount}))(t)
	}
	process := Must(Open(ctx, w.path, Genesis{}))(t)
	defer process.Close()
	first, second, rival, altered := sign(w.Chain, 400), sign(w.Chain, 600), sign(process, 2000), sign(w.Chain, 3000)
	altered.Bytes = bytes.Replace(altered.Bytes, []byte(":3000}"), []byte(":9000}"), 1)
	Must(w.Submit(ctx, second))(t)
	Must(w.Submit(ctx, first))(t)
	overdrawn := sign(w.Chain, 2_000_000*chain.TAO)
	for range 2 {
		for _, c := range []struct {
			tx      chain.Tx
			refusal string
		}{{rival, "Stale"}, {altered, "BadProof"}, {sign(other.Chain, 1000), "BadProof"}, {overdrawn, "FundsUnavailable"}} {
			if _, err := w.Submit(ctx, c.tx); !chain.Refused(err, c.refusal) {
				t.Errorf("got %v, want %s", err, c.refusal)
			}
		}
		// A refusal stands though its cause is gone.
		w.ok(w.Faucet(ctx, w.rich.ID(), 9_000_000*chain.TAO))
	}
	w.send(payee, chain.Transfer{To: w.rich.ID(), Amount: 501}, "NotExpendable")
	w.send(payee, chain.Transfer{To: NewKey().ID(), Amount: 499}, "BelowMinimum")
	w.send(payee, chain.Transfer{To: w.rich.ID(), Amount: math.MaxUint64}, "FundsUnavailable")
	w.send(payee, chain.Register{Netuid: 1, Hotkey: payee.ID(), MaxPrice: chain.TAO}, "NotEnoughBalanceToStake")
	if err := w.Faucet(ctx, payee.ID(), math.MaxUint64); !chain.Refused(err, "Overflow") {
		t.Errorf("a boundless faucet gave %v", err)
	}
	if got := Must(w.Balance(ctx, payee.ID(), w.head()))(t); got != 1000 {
		t.Errorf("the payee has %d rao, want 1000", got)
	}
}

func FuzzVerify(f *testing.F) {
	w := newWorld(f, 0, nil)
	f.Add(Must(w.Sign(f.Context(), w.rich, chain.Transfer{Amount: 7}))(f).Bytes)
	f.Add([]byte(`{"Body":{},"Scheme":"ed25519"}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if b, err := w.verify(data); err == nil && b.Signer == w.rich.ID() && (b.Transfer == nil || b.Transfer.Amount != 7) {
			t.Errorf("it took %s", data)
		}
	})
}

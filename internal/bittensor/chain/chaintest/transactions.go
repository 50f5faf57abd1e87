package chaintest

import (
	"encoding/json"
	"errors"
	"slices"
	"testing"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
)

func (s suite) transfers(t *testing.T) {
	ctx, payee := t.Context(), NewKey()
	const amount = 2*chain.TAO + 1
	tx := Must(s.Chain.Sign(ctx, s.Funded, chain.Transfer{To: payee.ID(), Amount: amount}))(t)
	s.Advance(t, 1)
	if got := s.balance(t, payee.ID(), s.head(t)); got != 0 {
		t.Fatalf("signing alone moved %s", got)
	}
	receipt := Must(s.Chain.Submit(ctx, tx))(t)
	in := receipt.Block
	if final := Must(s.Chain.Finalized(ctx))(t); receipt.Tx != tx.Hash || in.Number <= tx.Born || in.Number > min(tx.Expires, final.Number) {
		t.Errorf("the receipt is %v for %v, born at %d, with %d final", receipt, tx.Hash, tx.Born, final.Number)
	}

	// As a process would that crashed before it saw the receipt.
	var stored chain.Tx
	if err := json.Unmarshal(Must(json.Marshal(tx))(t), &stored); err != nil {
		t.Fatal(err)
	}
	if again := Must(s.Chain.Submit(ctx, stored))(t); again != receipt {
		t.Errorf("submitted again it gave %v, want %v", again, receipt)
	}

	before := s.before(t, in)
	if was, is := s.balance(t, payee.ID(), before), s.balance(t, payee.ID(), s.head(t)); was != 0 || is != amount {
		t.Errorf("the payee went from %s to %s", was, is)
	}
	if was, is := s.balance(t, s.Funded.ID(), before), s.balance(t, s.Funded.ID(), in); is+amount > was {
		t.Errorf("the payer went from %s to %s", was, is)
	}
	want := chain.Transferred{Tx: tx.Hash, From: s.Funded.ID(), To: payee.ID(), Amount: amount}
	if got := Must(s.Chain.Transfers(ctx, in))(t); !slices.Contains(got, want) {
		t.Errorf("its block has the transfers %v, want %v", got, want)
	}
	if got := Must(s.Chain.Transfers(ctx, before))(t); slices.Contains(got, want) {
		t.Error("the block before it has the transfer too")
	}
	s.refused(t, payee, chain.Transfer{To: s.Funded.ID(), Amount: amount}, "")
}

// A forger claims another's address.
type forger struct {
	account.Signer
	victim account.ID
}

func (f forger) ID() account.ID { return f.victim }

func (s suite) forgery(t *testing.T) {
	thief := NewKey()
	s.refused(t, forger{thief, s.Funded.ID()}, chain.Transfer{To: thief.ID(), Amount: chain.TAO}, "")
	if got := s.balance(t, thief.ID(), s.head(t)); got != 0 {
		t.Errorf("a forged transfer moved %s", got)
	}
}

func (s suite) expiry(t *testing.T) {
	ctx, payee := t.Context(), NewKey().ID()
	call := chain.Transfer{To: payee, Amount: chain.TAO}
	landed := Must(s.Chain.Sign(ctx, s.Funded, call))(t)
	receipt := Must(s.Chain.Submit(ctx, landed))(t)
	lost := Must(s.Chain.Sign(ctx, s.Funded, call))(t)
	s.reach(t, lost.Expires)
	for Must(s.Chain.Finalized(ctx))(t).Number <= lost.Expires {
		s.Advance(t, 1)
	}
	if _, err := s.Chain.Submit(ctx, lost); !errors.Is(err, chain.ErrExpired) {
		t.Errorf("a late transaction gave %v", err)
	}
	if again := Must(s.Chain.Submit(ctx, landed))(t); again != receipt {
		t.Errorf("an old one that landed gave %v, want %v", again, receipt)
	}
	if got := s.balance(t, payee, s.head(t)); got != chain.TAO {
		t.Errorf("the payee has %s, want 1", got)
	}
}

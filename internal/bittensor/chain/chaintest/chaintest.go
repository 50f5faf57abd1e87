// Package chaintest is the one suite that every chain.Chain passes.
package chaintest

import (
	"crypto/rand"
	"errors"
	"testing"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/wallet"
)

// A Fixture is a chain with a subnet that has room for two more hotkeys. The
// suite follows its tempo, rate limit and commit-reveal, so keep those short.
type Fixture struct {
	Chain  chain.Chain
	Netuid uint16
	// Funded is a coldkey that can pay for two registrations and 10 TAO more.
	Funded account.Signer
	// Advance returns when the head is at least that many blocks further.
	Advance func(t *testing.T, blocks uint64)
	// Stake gives a registered hotkey enough for a permit at the next epoch.
	Stake func(t *testing.T, hotkey account.ID)
	// Slow leaves out the wait for a transaction to expire.
	Slow bool
}

// Run tests f.Chain. It is one story, of some fifteen transactions with new
// keys, and stops at the first part that fails.
func Run(t *testing.T, f Fixture) {
	s := suite{Fixture: f, validator: NewKey(), miner: NewKey()}
	for _, part := range []struct {
		name string
		test func(*testing.T)
	}{
		{"blocks", s.blocks},
		{"missing subnet", s.missingSubnet},
		{"transfers", s.transfers},
		{"forgery", s.forgery},
		{"expiry", s.expiry},
		{"registration", s.registration},
		{"commitments", s.commitments},
		{"weights", s.weights},
	} {
		if part.name == "expiry" && f.Slow {
			continue
		}
		if !t.Run(part.name, part.test) {
			return
		}
	}
}

// NewKey makes a key that no chain has seen.
func NewKey() *wallet.Key {
	var seed [32]byte
	_, _ = rand.Read(seed[:])
	return wallet.FromSeed(seed)
}

type suite struct {
	Fixture
	validator, miner account.Signer
}

// Must unwraps a call's results, as in Must(c.Head(ctx))(t).
func Must[T any](v T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

func (s suite) head(t *testing.T) chain.Block {
	t.Helper()
	return Must(s.Chain.Head(t.Context()))(t)
}

func (s suite) before(t *testing.T, b chain.Block) chain.Block {
	t.Helper()
	return Must(s.Chain.Block(t.Context(), b.Number-1))(t)
}

func (s suite) reach(t *testing.T, block uint64) {
	t.Helper()
	if head := s.head(t).Number; head < block {
		s.Advance(t, block-head)
	}
}

func (s suite) subnet(t *testing.T, at chain.Block) chain.Subnet {
	t.Helper()
	return Must(s.Chain.Subnet(t.Context(), s.Netuid, at))(t)
}

func (s suite) neuron(t *testing.T, hotkey account.Signer, at chain.Block) chain.Neuron {
	t.Helper()
	n, ok := s.subnet(t, at).Neuron(hotkey.ID())
	if !ok {
		t.Fatalf("%s is not registered at block %d", hotkey.ID(), at.Number)
	}
	return n
}

func (s suite) balance(t *testing.T, of account.ID, at chain.Block) chain.Rao {
	t.Helper()
	return Must(s.Chain.Balance(t.Context(), of, at))(t)
}

func (s suite) send(t *testing.T, signer account.Signer, call chain.Call) chain.Block {
	t.Helper()
	return Must(chain.Send(t.Context(), s.Chain, signer, call))(t).Block
}

// refused takes any refusal where name is empty: runtimes name some differently.
func (s suite) refused(t *testing.T, signer account.Signer, call chain.Call, name string) {
	t.Helper()
	_, err := chain.Send(t.Context(), s.Chain, signer, call)
	if r, ok := errors.AsType[*chain.Refusal](err); !ok || name != "" && r.Name != name {
		t.Fatalf("%T gave %v, want the refusal %q", call, err, name)
	}
}

func (s suite) blocks(t *testing.T) {
	ctx, start := t.Context(), s.head(t)
	s.Advance(t, 1)
	final := Must(s.Chain.Finalized(ctx))(t)
	head := s.head(t)
	if head.Number <= start.Number || head.Hash == start.Hash || final.Number > head.Number {
		t.Errorf("the head went from %v to %v, with %v final", start, head, final)
	}
	for _, want := range []chain.Block{{Hash: s.Chain.Info().Genesis}, final} {
		if got := Must(s.Chain.Block(ctx, want.Number))(t); got != want {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	if _, err := s.Chain.Block(ctx, head.Number+100_000_000); !errors.Is(err, chain.ErrNoBlock) {
		t.Errorf("a future block gave %v", err)
	}
	sub := s.subnet(t, head)
	if sub.Netuid != s.Netuid || sub.Block != head || sub.NextEpoch <= head.Number || sub.NextEpoch > head.Number+sub.Params.Tempo+1 {
		t.Errorf("at %v the subnet is %+v", head, sub)
	}
	if owner, _ := sub.Neuron(sub.OwnerHotkey); owner.Coldkey != sub.OwnerColdkey || owner.Coldkey == (account.ID{}) {
		t.Errorf("the owner %s has the neuron %+v", sub.OwnerColdkey, owner)
	}
}

func (s suite) missingSubnet(t *testing.T) {
	const netuid = 4000
	ctx, head := t.Context(), s.head(t)
	errs := map[string]error{}
	_, errs["Subnet"] = s.Chain.Subnet(ctx, netuid, head)
	_, errs["Commitments"] = s.Chain.Commitments(ctx, netuid, head)
	_, errs["Weights"] = s.Chain.Weights(ctx, netuid, head)
	_, errs["Register"] = s.Chain.Sign(ctx, s.Funded, chain.Register{Netuid: netuid, Hotkey: s.miner.ID(), MaxPrice: chain.TAO})
	_, errs["Commit"] = s.Chain.Sign(ctx, s.Funded, chain.Commit{Netuid: netuid, Data: []byte("lost")})
	_, errs["SetWeights"] = s.Chain.Sign(ctx, s.Funded, chain.SetWeights{Netuid: netuid})
	for name, err := range errs {
		if !errors.Is(err, chain.ErrNoSubnet) {
			t.Errorf("%s gave %v", name, err)
		}
	}
}

package chaintest

import (
	"bytes"
	"crypto/rand"
	"slices"
	"testing"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
)

func (s suite) registration(t *testing.T) {
	price := s.subnet(t, s.head(t)).Params.RegistrationPrice
	s.refused(t, s.Funded, chain.Register{Netuid: s.Netuid, Hotkey: s.miner.ID(), MaxPrice: price / 10}, "")
	for _, hotkey := range []account.Signer{s.validator, s.miner} {
		in := s.send(t, s.Funded, chain.Register{Netuid: s.Netuid, Hotkey: hotkey.ID(), MaxPrice: 10 * price})
		n, before := s.neuron(t, hotkey, in), s.before(t, in)
		if n.Coldkey != s.Funded.ID() || n.RegisteredAt != in.Number || n.LastUpdate != in.Number || n.Permit {
			t.Errorf("registered in block %d, it is %+v", in.Number, n)
		}
		if old := s.subnet(t, before); len(old.Neurons) != int(n.UID) {
			t.Errorf("it has UID %d, after a block with %d neurons", n.UID, len(old.Neurons))
		}
		if was, is := s.balance(t, s.Funded.ID(), before), s.balance(t, s.Funded.ID(), in); is >= was {
			t.Errorf("its coldkey went from %s to %s", was, is)
		}
	}
	s.refused(t, s.Funded, chain.Register{Netuid: s.Netuid, Hotkey: s.miner.ID(), MaxPrice: 10 * price}, "HotKeyAlreadyRegisteredInSubNet")
}

func (s suite) commitments(t *testing.T) {
	long := make([]byte, chain.MaxCommitmentBytes)
	_, _ = rand.Read(long)
	s.refused(t, NewKey(), chain.Commit{Netuid: s.Netuid, Data: []byte("a stranger")}, "AccountNotAllowedCommit")
	if _, err := chain.Send(t.Context(), s.Chain, s.miner, chain.Commit{Netuid: s.Netuid, Data: append(long, 0)}); err == nil {
		t.Error("a commitment over the limit was taken")
	}
	first := s.send(t, s.miner, chain.Commit{Netuid: s.Netuid, Data: long})
	other := s.send(t, s.validator, chain.Commit{Netuid: s.Netuid, Data: long[:129]})
	second := s.send(t, s.miner, chain.Commit{Netuid: s.Netuid, Data: []byte("short")})
	for _, want := range []struct {
		at, written chain.Block
		by          account.Signer
		data        []byte
	}{
		{first, chain.Block{}, s.validator, nil},
		{other, first, s.miner, long},
		{second, other, s.validator, long[:129]},
		{second, second, s.miner, []byte("short")},
	} {
		all := Must(s.Chain.Commitments(t.Context(), s.Netuid, want.at))(t)
		if !slices.IsSortedFunc(all, func(a, b chain.Commitment) int { return a.Hotkey.Compare(b.Hotkey) }) {
			t.Error("the commitments are not sorted by hotkey")
		}
		var got chain.Commitment
		if i := slices.IndexFunc(all, func(c chain.Commitment) bool { return c.Hotkey == want.by.ID() }); i >= 0 {
			got = all[i]
		}
		if got.Block != want.written.Number || !bytes.Equal(got.Data, want.data) {
			t.Errorf("at block %d: %d bytes from block %d, want %d from %d", want.at.Number, len(got.Data), got.Block, len(want.data), want.written.Number)
		}
	}
}

func (s suite) weights(t *testing.T) {
	ctx := t.Context()
	s.Stake(t, s.validator.ID())
	sub := s.subnet(t, s.head(t))
	validator, miner := s.neuron(t, s.validator, sub.Block), s.neuron(t, s.miner, sub.Block)
	s.reach(t, max(sub.NextEpoch+1, miner.LastUpdate+sub.Params.WeightsRateLimit))
	if n := s.neuron(t, s.validator, s.head(t)); !n.Permit || n.Stake == 0 {
		t.Fatalf("an epoch after it staked, it is %+v", n)
	}
	owner, _ := sub.Neuron(sub.OwnerHotkey)
	call := chain.SetWeights{
		Netuid: s.Netuid, VersionKey: sub.Params.WeightsVersionKey,
		Weights: []chain.Weight{{UID: owner.UID, Value: 100}, {UID: miner.UID, Value: 300}},
	}
	weights := func(at chain.Block) chain.Weights { return Must(s.Chain.Weights(ctx, s.Netuid, at))(t) }

	// The miner has no stake. Under commit-reveal nobody tells it that it failed.
	if sub.Params.CommitReveal && sub.Params.StakeThreshold == 0 {
		s.send(t, s.miner, call)
	} else {
		s.refused(t, s.miner, call, "")
	}

	tx := Must(s.Chain.Sign(ctx, s.validator, call))(t)
	in := Must(s.Chain.Submit(ctx, tx))(t).Block
	if n := s.neuron(t, s.validator, in); n.LastUpdate != in.Number {
		t.Errorf("after weights in block %d its last update is %d", in.Number, n.LastUpdate)
	}
	if row := weights(s.before(t, in)).Rows[validator.UID]; len(row) > 0 {
		t.Errorf("the block before has %v", row)
	}
	// Where blocks come by themselves, the limit may be over before the call lands.
	if s.head(t).Number+5 < in.Number+sub.Params.WeightsRateLimit && s.Chain.Info().BlockTime == 0 {
		s.refused(t, s.validator, call, map[bool]string{false: "SettingWeightsTooFast", true: "CommittingWeightsTooFast"}[sub.Params.CommitReveal])
	}
	if sealed := tx.RevealAt > tx.Born; sealed != sub.Params.CommitReveal {
		t.Errorf("born at %d, it is revealed at %d", tx.Born, tx.RevealAt)
	}
	landed := in
	if sub.Params.CommitReveal {
		if w := weights(in); len(w.Rows[validator.UID]) > 0 || !slices.Contains(w.Pending, chain.Pending{Hotkey: s.validator.ID(), Block: in.Number}) {
			t.Errorf("before the reveal the weights are %+v", w)
		}
		s.reach(t, in.Number+(sub.Params.RevealPeriodEpochs+1)*sub.Params.Tempo)
		landed = s.head(t)
	}
	w := weights(landed)
	want := []chain.Weight{{UID: owner.UID, Value: 21845}, {UID: miner.UID, Value: 65535}}
	waits := slices.ContainsFunc(w.Pending, func(p chain.Pending) bool { return p.Hotkey == s.validator.ID() })
	if !slices.Equal(w.Rows[validator.UID], want) || len(w.Rows[miner.UID]) > 0 || waits {
		t.Errorf("the weights are %+v, want %v from UID %d alone", w, want, validator.UID)
	}
}

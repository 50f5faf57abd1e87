package vote

import (
	"bytes"
	"strings"
	"testing"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/wallet"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/rules"
)

var owner = wallet.FromSeed([32]byte{1})

func newBoard() *commitment.Board {
	return &commitment.Board{Subnet: chain.Subnet{Netuid: 1, OwnerHotkey: owner.ID(), Block: chain.Block{Number: 100}}, Posted: map[account.ID]commitment.Posted{}}
}

func register(b *commitment.Board, n chain.Neuron, votes ...commitment.Vote) {
	b.Neurons = append(b.Neurons, n)
	b.Posted[n.Hotkey] = commitment.Posted{Commitment: commitment.Commitment{Votes: votes}}
}

func TestCheapHotkeysShowAsOneColdkeyWithNoStake(t *testing.T) {
	yes, no, other := commitment.Vote{Rules: commitment.Hash{1}, Yes: true}, commitment.Vote{Rules: commitment.Hash{1}}, commitment.Vote{Rules: commitment.Hash{2}}
	b := newBoard()
	register(b, chain.Neuron{Hotkey: owner.ID(), Stake: 9000, Incentive: 9000}, yes)
	for i := range byte(20) {
		register(b, chain.Neuron{Hotkey: account.ID{1, i}, Coldkey: account.ID{1}}, yes, commitment.Vote{Rules: commitment.Hash{3, i}})
	}
	register(b, chain.Neuron{Hotkey: account.ID{2}, Coldkey: account.ID{2}, Stake: 70, Incentive: 900}, no)
	for i, v := range []commitment.Vote{yes, no, yes} { // one coldkey on both sides
		register(b, chain.Neuron{Hotkey: account.ID{3, byte(i)}, Coldkey: account.ID{3}, Stake: 5}, v)
	}
	register(b, chain.Neuron{Hotkey: account.ID{4}, Coldkey: account.ID{4}, Stake: 15, Incentive: 100}, other)
	b.Posted[account.ID{5}] = b.Posted[account.ID{2}] // no longer registered

	want := Tally{digestOf(yes), 100, Side{22, 1, 10, 0}, Side{2, 1, 75, 900}, Side{25, 4, 100, 1000}}
	if got := Leading(*b); len(got) != MaxListed || got[0] != want || got[1].Rules != digestOf(other) {
		t.Errorf("got %+v\nwant first %+v", got, want)
	}
	if text := strings.Join(strings.Fields(want.Text()), " "); !strings.Contains(text, "yes 22 of 25 1 of 4 10.0% 0.0% no 2 of 25 1 of 4 75.0% 90.0%") {
		t.Errorf("it reads %q", text)
	}
}

func TestOnlyRulesThatCanStillComeAreOpen(t *testing.T) {
	sign := func(key account.Signer, netuid uint16, from uint64, previous string) rules.Signed {
		r := rules.Defaults()
		r.Netuid, r.FromBlock, r.Previous, r.Challenges["one"] = netuid, from, previous, rules.DefaultChallenge()
		s, err := rules.Sign(key, &r)
		if err != nil {
			t.Fatal(err)
		}
		return s
	}
	first := sign(owner, 1, 100, "")
	replaced := sign(owner, 1, 300, first.Digest())
	coming := sign(owner, 1, 200, replaced.Digest())
	for i, c := range []struct {
		rules rules.Signed
		want  string
	}{
		{coming, ""}, {sign(owner, 1, 101, coming.Digest()), ""},
		{first, "ended at block 100"}, {replaced, "in place of"}, {sign(owner, 1, 400, first.Digest()), "in place of"},
		{sign(owner, 2, 400, coming.Digest()), "for subnet 2"}, {sign(wallet.FromSeed([32]byte{2}), 1, 400, coming.Digest()), "only the owner"},
	} {
		if err := CheckOpen(*newBoard(), rules.History{first, replaced, coming}, c.rules); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("case %d: got %v, want %q", i, err, c.want)
		}
	}
}

// The bytes stand for what is on chains.
func TestACommitmentHoldsOneVoteAProposalAndOnlyAFew(t *testing.T) {
	record := func(rules, choice byte) string {
		return "\x05\x00\x21" + string(append(append([]byte{rules}, make([]byte, 31)...), choice))
	}
	c, err := commitment.Decode([]byte("SKF\x01" + record(1, 1) + record(2, 1) + record(3, 1) + record(4, 0) + record(2, 0) + record(5, 1)))
	if err != nil {
		t.Fatal(err)
	}
	if again, err := c.Encode(); err != nil || !bytes.Equal(again, []byte("SKF\x01"+record(3, 1)+record(4, 0)+record(2, 0)+record(5, 1))) {
		t.Errorf("it holds %+v, %v", c.Votes, err)
	}
	if _, err := commitment.Decode([]byte("SKF\x01" + record(1, 2))); err == nil {
		t.Error("a third choice was read")
	}
}

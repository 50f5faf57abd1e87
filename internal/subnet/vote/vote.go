// Package vote counts advisory votes on proposed rules. A vote is a record in its
// hotkey's commitment, so the count is a pure function of one block.
// docs/governance.md explains it.
package vote

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/rules"
)

// A Side is a set of registered hotkeys, measured in four ways.
type Side struct {
	Hotkeys int `json:"hotkeys"`
	// Coldkeys leaves out any whose hotkeys voted both ways.
	Coldkeys int       `json:"coldkeys"`
	Stake    chain.Rao `json:"stake_rao"`
	// Incentive is its part of the last epoch's pay to miners, of 65535.
	Incentive uint64 `json:"incentive"`
}

// A Tally is of one proposal at one block.
type Tally struct {
	Rules string `json:"rules"`
	Block uint64 `json:"block"`
	Yes   Side   `json:"yes"`
	No    Side   `json:"no"`
	// All is everyone who could vote.
	All Side `json:"all"`
}

// Count tallies the votes on the rules with a digest.
func Count(board commitment.Board, digest string) Tally {
	t := Tally{Rules: digest, Block: board.Block.Number}
	everyone, sides := map[account.ID]bool{}, map[account.ID]*Side{}
	for _, n := range voters(board) {
		t.All.add(n)
		everyone[n.Coldkey] = true
		for _, v := range board.Posted[n.Hotkey].Votes {
			if digestOf(v) != digest {
				continue
			}
			side := &t.No
			if v.Yes {
				side = &t.Yes
			}
			side.add(n)
			if earlier, voted := sides[n.Coldkey]; voted && earlier != side {
				side = nil
			}
			sides[n.Coldkey] = side
		}
	}
	t.All.Coldkeys = len(everyone)
	for _, side := range sides {
		if side != nil {
			side.Coldkeys++
		}
	}
	return t
}

// voters leaves out the owner's hotkey, which proposes, and whose incentive is the burn.
func voters(board commitment.Board) []chain.Neuron {
	return slices.DeleteFunc(slices.Clone(board.Neurons), func(n chain.Neuron) bool { return n.Hotkey == board.OwnerHotkey })
}

func digestOf(v commitment.Vote) string { return "sha256:" + v.Rules.String() }

func (s *Side) add(n chain.Neuron) {
	s.Hotkeys, s.Stake, s.Incentive = s.Hotkeys+1, s.Stake+n.Stake, s.Incentive+uint64(n.Incentive)
}

// MaxListed bounds Leading, since a hotkey can vote on a digest of nothing.
const MaxListed = 16

// Leading tallies the digests whose voters have the most stake.
func Leading(board commitment.Board) []Tally {
	stakes := map[string]chain.Rao{}
	for _, n := range voters(board) {
		for _, v := range board.Posted[n.Hotkey].Votes {
			stakes[digestOf(v)] += n.Stake
		}
	}
	digests := slices.SortedFunc(maps.Keys(stakes), func(a, b string) int { return cmp.Or(cmp.Compare(stakes[b], stakes[a]), cmp.Compare(a, b)) })
	tallies := []Tally{}
	for _, digest := range digests[:min(len(digests), MaxListed)] {
		tallies = append(tallies, Count(board, digest))
	}
	return tallies
}

// CheckOpen says why rules are no proposal: they are not the owner's, or can no
// longer come into force.
func CheckOpen(board commitment.Board, history rules.History, s rules.Signed) error {
	var newest string
	announced := false
	for _, earlier := range history {
		newest = earlier.Digest()
		announced = announced || newest == s.Digest()
	}
	switch then, _ := history.At(s.FromBlock); {
	case s.Netuid != board.Netuid:
		return fmt.Errorf("the rules are for subnet %d, not %d", s.Netuid, board.Netuid)
	case !announced && s.Document.Signer != board.OwnerHotkey:
		return fmt.Errorf("the rules are signed by %s, and only the owner's hotkey, %s, proposes rules", s.Document.Signer, board.OwnerHotkey)
	case s.FromBlock <= board.Block.Number:
		return fmt.Errorf("voting on the rules ended at block %d, from which they were to hold", s.FromBlock)
	case announced && then.Digest() != s.Digest(), !announced && s.Previous != newest:
		return fmt.Errorf("the owner has announced %s in place of these rules", newest)
	}
	return nil
}

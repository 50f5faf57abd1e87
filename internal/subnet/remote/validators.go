package remote

import (
	"cmp"
	"slices"
	"strings"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/subnet/commitment"
)

// A Validator is a hotkey that announces where it serves.
type Validator struct {
	Hotkey account.ID `json:"hotkey"`
	// Address has no final slash.
	Address string    `json:"address"`
	Stake   chain.Rao `json:"stake_rao"`
}

// Validators lists those that announce an address and may hold packages, by stake.
// named is the rules' list of validators; it is nil before the rules are known.
func Validators(board commitment.Board, named []account.ID) []Validator {
	var list []Validator
	for _, n := range board.Neurons {
		if v := board.Posted[n.Hotkey].Validator; v != nil && CheckURL(v.Address) == nil && MayHold(board.Subnet, named, n.Hotkey) {
			list = append(list, Validator{n.Hotkey, strings.TrimRight(v.Address, "/"), n.Stake})
		}
	}
	slices.SortStableFunc(list, func(a, b Validator) int { return cmp.Compare(b.Stake, a.Stake) })
	return list
}

// MayHold reports whether a hotkey may be given packages that are on trial: one
// that the rules name or, if they name none, one that can set weights. Any miner
// can announce an address, and where seats are free a permit costs next to nothing.
func MayHold(subnet chain.Subnet, named []account.ID, hotkey account.ID) bool {
	n, registered := subnet.Neuron(hotkey)
	if len(named) > 0 {
		return registered && slices.Contains(named, hotkey)
	}
	return registered && (hotkey == subnet.OwnerHotkey || n.Permit && n.Stake >= subnet.Params.StakeThreshold)
}

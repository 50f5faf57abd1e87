package weights

import (
	"errors"
	"reflect"
	"testing"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
)

// UIDs 0 to 3, and one who has none.
var alice, self, owner, bob, gone = account.ID{1}, account.ID{2}, account.ID{3}, account.ID{4}, account.ID{5}

func metagraph() chain.Subnet {
	return chain.Subnet{
		Netuid: 1, Block: chain.Block{Number: 500}, NextEpoch: 720, OwnerHotkey: owner, OwnerColdkey: account.ID{9},
		Params: chain.Params{Tempo: 360, StakeThreshold: 10, WeightsRateLimit: 100, WeightsVersionKey: 7, MinAllowedWeights: 1, MaxWeightsLimit: 65535, CommitReveal: true},
		Neurons: []chain.Neuron{
			{UID: 0, Hotkey: alice}, {UID: 1, Hotkey: self, Stake: 10, Permit: true, LastUpdate: 400},
			{UID: 2, Hotkey: owner, Coldkey: account.ID{9}}, {UID: 3, Hotkey: bob},
		},
	}
}

func TestWhatCannotBePaidBurns(t *testing.T) {
	shares := Shares{Hotkeys: map[account.ID]float64{alice: 2, bob: 1e-9, gone: 3, self: 1, {6}: 0}, Burn: 2}
	want := Plan{
		Entries: []Entry{{chain.Weight{UID: 0, Value: 21845}, alice}, {chain.Weight{UID: 2, Value: 65535}, owner}},
		Burned:  0.75, Unpaid: []account.ID{self, gone},
	}
	subnet := metagraph()
	for _, ownerHotkey := range []account.ID{owner, {8}} { // the second has no UID
		subnet.OwnerHotkey = ownerHotkey
		if got, err := (Validator{1, self, 7}).Prepare(subnet, shares); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
	}
	shares.Hotkeys[gone] = -1
	if got, err := (Validator{1, self, 7}).Prepare(subnet, shares); err == nil {
		t.Errorf("a negative share gave %+v", got)
	}
}

func TestChecks(t *testing.T) {
	type subnet = chain.Subnet
	for name, c := range map[string]struct {
		as     account.ID
		change func(*subnet)
		want   error
		until  uint64
	}{
		"at every limit":      {self, func(s *subnet) { s.Params.MinAllowedWeights, s.Params.MaxWeightsLimit, s.NextEpoch = 2, 49152, 505 }, nil, 0},
		"unregistered":        {gone, func(*subnet) {}, ErrNotRegistered, 0},
		"stake":               {self, func(s *subnet) { s.Neurons[1].Stake-- }, ErrStake, 0},
		"permit":              {self, func(s *subnet) { s.Neurons[1].Permit, s.Neurons[1].LastUpdate = false, 499 }, ErrNoPermit, 0},
		"the owner is exempt": {owner, func(s *subnet) { s.Block.Number = 9 }, nil, 0},
		"version":             {self, func(s *subnet) { s.Params.WeightsVersionKey++ }, ErrVersionKey, 0},
		"too few":             {self, func(s *subnet) { s.Params.MinAllowedWeights = 3 }, ErrVector, 0},
		"too large":           {self, func(s *subnet) { s.Params.MaxWeightsLimit = 49151 }, ErrVector, 0},
		"nowhere to burn":     {self, func(s *subnet) { s.OwnerHotkey, s.OwnerColdkey = gone, gone }, ErrVector, 0},
		"rate limit":          {self, func(s *subnet) { s.Neurons[1].LastUpdate++ }, nil, 501},
		"an epoch's end":      {self, func(s *subnet) { s.NextEpoch = 504 }, nil, 504},
		"both":                {self, func(s *subnet) { s.Params.WeightsRateLimit = 318 }, nil, 720},
		"an end, directly":    {self, func(s *subnet) { s.NextEpoch, s.Params.CommitReveal = 501, false }, nil, 0},
	} {
		s := metagraph()
		c.change(&s)
		_, err := Validator{1, c.as, 7}.Prepare(s, Shares{Hotkeys: map[account.ID]float64{alice: 3}, Burn: 1})
		var until uint64
		if wait, ok := errors.AsType[*TooSoon](err); ok {
			until, err = wait.Block, nil
		}
		if !errors.Is(err, c.want) || until != c.until {
			t.Errorf("%s: got %v and block %d, want %v and %d", name, err, until, c.want, c.until)
		}
	}
	s := metagraph()
	s.Params.MinAllowedWeights = 3
	if _, err := (Validator{1, owner, 7}).Prepare(s, Shares{Burn: 1}); err != nil {
		t.Errorf("the owner cannot burn all: %v", err)
	}
}

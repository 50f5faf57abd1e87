package local

import (
	"context"
	"fmt"
	"math"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
)

// Settings are a subnet's hyperparameters.
type Settings struct {
	chain.Params
	MaxValidators uint16 `json:"max_validators"`
	Yuma3         bool   `json:"yuma3"`
}

// DefaultSettings are mainnet's for a new subnet, but for a short tempo and rate limit.
func DefaultSettings() Settings {
	return Settings{MaxValidators: 64, Yuma3: true, Params: chain.Params{
		Tempo: 20, WeightsRateLimit: 5, ImmunityPeriod: 5000, MaxUIDs: 256,
		RegistrationPrice: chain.TAO, StakeThreshold: 1000 * chain.TAO,
		MinAllowedWeights: 1, MaxWeightsLimit: math.MaxUint16, CommitReveal: true, RevealPeriodEpochs: 1,
	}}
}

const (
	maxUIDs    = 4096
	maxSubnets = 1024
)

func (s Settings) check(neurons int) error {
	for _, limit := range []struct {
		name               string
		value, least, most uint64
	}{
		{"tempo", s.Tempo, 1, 50_400},
		{"number of UIDs", uint64(s.MaxUIDs), uint64(neurons), maxUIDs},
		{"reveal period", s.RevealPeriodEpochs, 1, 100}, // under quietAfter
		{"weights rate limit", s.WeightsRateLimit, 0, math.MaxUint32},
		{"immunity period", s.ImmunityPeriod, 0, math.MaxUint32},
		{"max weights limit", uint64(s.MaxWeightsLimit), 1, math.MaxUint16},
	} {
		if limit.value < limit.least || limit.value > limit.most {
			return fmt.Errorf("the %s is %d; give one from %d to %d", limit.name, limit.value, limit.least, limit.most)
		}
	}
	return nil
}

// A NewSubnet starts with its owner's hotkey at UID 0, and emits at once.
type NewSubnet struct {
	OwnerColdkey, OwnerHotkey account.ID
	Settings                  Settings
}

// decree makes a change that needs no signature, and waits until it is final.
// Whoever can write the file rules the chain.
func (c *Chain) decree(ctx context.Context, change func(state) error) error {
	var block uint64
	err := c.write(ctx, func(s state) error {
		block = s.block
		return change(s)
	})
	if err != nil {
		return err
	}
	return c.finalise(ctx, block)
}

// CreateSubnet costs nothing, and gives the next netuid.
func (c *Chain) CreateSubnet(ctx context.Context, n NewSubnet) (netuid uint16, err error) {
	err = c.decree(ctx, func(s state) (err error) {
		netuid, err = s.createSubnet(n)
		return err
	})
	return netuid, err
}

func (s state) createSubnet(n NewSubnet) (netuid uint16, err error) {
	if err := n.Settings.check(1); err != nil {
		return 0, err
	}
	if err := s.tx.QueryRow(`SELECT coalesce(max(netuid), 0) + 1 FROM subnets`).Scan(&netuid); err != nil {
		return 0, err
	}
	if netuid > maxSubnets {
		return 0, fmt.Errorf("this chain has its %d subnets; start another", maxSubnets)
	}
	if err := s.associate(n.OwnerHotkey, n.OwnerColdkey); err != nil {
		return 0, err
	}
	return netuid, s.putSubnet(netuid, &subnet{
		OwnerHotkey: n.OwnerHotkey, OwnerColdkey: n.OwnerColdkey, Settings: n.Settings,
		LastEpoch: s.block, NextEpoch: s.block + n.Settings.Tempo,
		Neurons: []neuron{{Hotkey: n.OwnerHotkey, Coldkey: n.OwnerColdkey, RegisteredAt: s.block, LastUpdate: s.block}},
	})
}

// Configure changes a subnet's settings, as its owner could.
func (c *Chain) Configure(ctx context.Context, netuid uint16, change func(*Settings)) error {
	return c.decree(ctx, func(s state) error {
		return s.changeSubnet(netuid, func(sub *subnet) error {
			change(&sub.Settings)
			sub.NextEpoch = max(sub.LastEpoch+sub.Settings.Tempo, s.block+1)
			return sub.Settings.check(len(sub.Neurons))
		})
	})
}

// Faucet makes TAO.
func (c *Chain) Faucet(ctx context.Context, to account.ID, amount chain.Rao) error {
	return c.decree(ctx, func(s state) error { return s.credit(to, amount) })
}

// Stake turns a coldkey's TAO into as much stake on a registered hotkey.
func (c *Chain) Stake(ctx context.Context, netuid uint16, coldkey, hotkey account.ID, amount chain.Rao) error {
	return c.decree(ctx, func(s state) error {
		return s.changeSubnet(netuid, func(sub *subnet) error {
			if sub.uid(hotkey) < 0 {
				return refuse("HotKeyNotRegisteredInSubNet")
			}
			if sub.Bought == nil {
				sub.Bought = map[account.ID]chain.Rao{}
			}
			before := sub.Stake[hotkey]
			sub.addStake(hotkey, amount)
			sub.Bought[hotkey] += sub.Stake[hotkey] - before
			return s.spend(coldkey, amount)
		})
	})
}

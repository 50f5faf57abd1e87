package weights

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
)

// Shares say who is to be paid. Only their proportions matter.
type Shares struct {
	Hotkeys map[account.ID]float64
	Burn    float64
}

// A Validator is who sets weights, and where.
type Validator struct {
	Netuid uint16
	Hotkey account.ID
	// VersionKey is its software's. A subnet refuses one below its own.
	VersionKey uint64
}

// A Plan is the vector that shares come to at one block.
type Plan struct {
	// Entries are in the order of their UIDs, and none is zero.
	Entries []Entry `json:"entries"`
	// Burned is the fraction that goes to the owner's hotkeys.
	Burned float64 `json:"burned"`
	// Unpaid have a share that burns: they are not registered, or are the
	// validator itself, whose weight on itself the chain ignores.
	Unpaid []account.ID `json:"unpaid"`
}

// An Entry is a weight, with the hotkey that it is meant for.
type Entry struct {
	chain.Weight
	Hotkey account.ID `json:"hotkey"`
}

// Why a validator cannot set weights. Waiting alone cures none but ErrNoPermit.
var (
	ErrNotRegistered = errors.New("the hotkey is not registered")
	ErrStake         = errors.New("the hotkey has too little stake to set weights")
	ErrNoPermit      = errors.New("the hotkey has no validator permit")
	ErrVersionKey    = errors.New("the subnet demands a newer version")
	ErrVector        = errors.New("the subnet would refuse these weights")
)

// TooSoon means that all is well, but weights must wait until the head is Block.
type TooSoon struct {
	Block  uint64
	Reason string
}

func (e *TooSoon) Error() string {
	return fmt.Sprintf("it is too soon to set weights, as %s; wait for block %d", e.Reason, e.Block)
}

// Check is Prepare at the chain's head. It signs nothing.
func (v Validator) Check(ctx context.Context, c chain.Chain, shares Shares) (Plan, error) {
	head, err := c.Head(ctx)
	if err != nil {
		return Plan{}, err
	}
	subnet, err := c.Subnet(ctx, v.Netuid, head)
	if err != nil {
		return Plan{}, err
	}
	return v.Prepare(subnet, shares)
}

// Prepare maps shares to UIDs, and makes every check that the chain will. The
// plan comes with the error too, if there is one to be had; a *TooSoon comes
// only when every other check has passed.
func (v Validator) Prepare(subnet chain.Subnet, shares Shares) (Plan, error) {
	plan, err := v.plan(subnet, shares)
	if err == nil {
		err = v.allowed(subnet, plan)
	}
	if err == nil {
		err = v.due(subnet)
	}
	return plan, err
}

func (v Validator) plan(subnet chain.Subnet, shares Shares) (Plan, error) {
	plan, values, burn := Plan{Unpaid: []account.ID{}}, make([]float64, len(subnet.Neurons)), shares.Burn
	// Sums could hide a negative share.
	if _, err := Convert(append(slices.Collect(maps.Values(shares.Hotkeys)), burn)); err != nil {
		return Plan{}, err
	}
	for _, hotkey := range slices.SortedFunc(maps.Keys(shares.Hotkeys), account.ID.Compare) {
		share := shares.Hotkeys[hotkey]
		if n, ok := subnet.Neuron(hotkey); ok && (hotkey != v.Hotkey || hotkey == subnet.OwnerHotkey) {
			values[n.UID] = share
		} else if share > 0 {
			burn, plan.Unpaid = burn+share, append(plan.Unpaid, hotkey)
		}
	}
	if burn > 0 {
		uid, ok := v.burnUID(subnet)
		if !ok {
			return Plan{}, fmt.Errorf("%w: a share must burn, and the owner has no UID to burn it on; the owner must register %s", ErrVector, subnet.OwnerHotkey)
		}
		values[uid] += burn
	}
	converted, err := Convert(values)
	if err != nil {
		return Plan{}, err
	}
	var total, burned float64
	for uid, value := range converted {
		if value == 0 {
			continue
		}
		n := subnet.Neurons[uid]
		plan.Entries = append(plan.Entries, Entry{chain.Weight{UID: n.UID, Value: value}, n.Hotkey})
		if total += float64(value); n.Hotkey == subnet.OwnerHotkey || n.Coldkey == subnet.OwnerColdkey {
			burned += float64(value)
		}
	}
	plan.Burned = burned / total
	return plan, nil
}

// burnUID finds the owner's hotkey, or else another of the owner's coldkey.
func (v Validator) burnUID(subnet chain.Subnet) (int, bool) {
	if n, ok := subnet.Neuron(subnet.OwnerHotkey); ok {
		return int(n.UID), true
	}
	uid := slices.IndexFunc(subnet.Neurons, func(n chain.Neuron) bool { return n.Coldkey == subnet.OwnerColdkey && n.Hotkey != v.Hotkey })
	return uid, uid >= 0
}

func (v Validator) allowed(subnet chain.Subnet, plan Plan) error {
	var total, largest uint64
	for _, e := range plan.Entries {
		total, largest = total+uint64(e.Value), max(largest, uint64(e.Value))
	}
	self, registered := subnet.Neuron(v.Hotkey)
	p, owner := subnet.Params, v.Hotkey == subnet.OwnerHotkey
	least := min(int(p.MinAllowedWeights), len(subnet.Neurons))
	switch {
	case !registered:
		return fmt.Errorf("%w: %s has no UID on subnet %d; register it", ErrNotRegistered, v.Hotkey, v.Netuid)
	case !owner && self.Stake < p.StakeThreshold:
		return fmt.Errorf("%w: it has %s and needs %s; add stake", ErrStake, self.Stake, p.StakeThreshold)
	case !owner && !self.Permit:
		return fmt.Errorf("%w; permits go to the largest stakes at each epoch, so wait for block %d or add stake", ErrNoPermit, subnet.NextEpoch)
	case v.VersionKey < p.WeightsVersionKey:
		return fmt.Errorf("%w: its version key is %d and this validator's is %d; upgrade", ErrVersionKey, p.WeightsVersionKey, v.VersionKey)
	case len(plan.Entries) == 1 && plan.Entries[0].Hotkey == v.Hotkey:
		return nil // the owner burns all, and a lone self-weight is exempt from the rest
	case len(plan.Entries) < least:
		return fmt.Errorf("%w: it wants %d and there are %d; its owner must lower min_allowed_weights", ErrVector, least, len(plan.Entries))
	case largest*math.MaxUint16 > total*uint64(p.MaxWeightsLimit):
		return fmt.Errorf("%w: one is %.1f%% of all and it allows %.1f%%; its owner must raise max_weights_limit",
			ErrVector, 100*float64(largest)/float64(total), 100*float64(p.MaxWeightsLimit)/math.MaxUint16)
	}
	return nil
}

func (v Validator) due(subnet chain.Subnet) error {
	self, _ := subnet.Neuron(v.Hotkey)
	p, wait := subnet.Params, TooSoon{Block: subnet.Block.Number}
	if free := self.LastUpdate + min(p.WeightsRateLimit, math.MaxUint32); self.LastUpdate != 0 && free > wait.Block {
		wait = TooSoon{free, fmt.Sprintf("the subnet allows one update in %d blocks", p.WeightsRateLimit)}
	}
	if p.CommitReveal && p.Tempo > 2*chain.LastBlocks && wait.Block < subnet.NextEpoch && wait.Block+chain.LastBlocks >= subnet.NextEpoch {
		wait = TooSoon{subnet.NextEpoch, "a commit so near an epoch's end could be read early"}
	}
	if wait.Reason == "" {
		return nil
	}
	return &wait
}

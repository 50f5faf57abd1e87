package gateway

import (
	"errors"
	"maps"
	"math"
	"slices"

	"skillforest/internal/arena/score"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/weights"
	"skillforest/internal/subnet/rules"
)

// dust is what rounding can leave of a total. It is BASE's figure.
const dust = 1e-12

// A Source is what one challenge gave to a seal.
type Source struct {
	Slug    string  `json:"slug"`
	Percent float64 `json:"emission_percent"`
	// Weights are fractions of its share, of the hotkeys that can be paid.
	Weights map[account.ID]float64 `json:"weights"`
	OK      bool                   `json:"ok"`
	Error   *string                `json:"error"`
}

func counts(value float64) bool { return value > 0 && !math.IsInf(value, 0) }

// fractions divides raw weights by their sum, or by mass if that is more. A hotkey
// that cannot be paid counts in the sum, so its part is lost and not shared out.
//
// Here and below, sums run in a fixed order and products are rounded before they are
// added, so that every CPU gets the same bits.
func fractions(raw map[string]float64, mass float64, subnet chain.Subnet) map[account.ID]float64 {
	if !counts(mass) {
		mass = 0
	}
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(raw)), func(key string) bool { return !counts(raw[key]) })
	largest := mass
	for _, key := range keys {
		largest = max(largest, raw[key])
	}
	// Scaling by a power of two loses nothing, and keeps the sum from overflowing.
	_, exponent := math.Frexp(largest)
	var sum float64
	for _, key := range keys {
		sum += math.Ldexp(raw[key], -exponent)
	}
	whole, paid := max(sum, math.Ldexp(mass, -exponent)), map[account.ID]float64{}
	for _, n := range subnet.Neurons {
		if value := raw[n.Hotkey.String()]; counts(value) && n.Hotkey != subnet.OwnerHotkey {
			paid[n.Hotkey] = math.Ldexp(value, -exponent) / whole
		}
	}
	return paid
}

// combine weighs each source by its share. Shares that add up to more than the whole
// are scaled down, and relative ones are scaled up too.
func combine(sources []Source, rule rules.Shares) (hotkeys map[account.ID]float64, burn float64) {
	var percents, total float64
	for _, s := range sources {
		if s.OK {
			percents += s.Percent
		}
	}
	if rule != rules.Relative {
		percents = max(percents, 100)
	}
	hotkeys = map[account.ID]float64{}
	for _, s := range sources {
		for _, hotkey := range slices.SortedFunc(maps.Keys(s.Weights), account.ID.Compare) {
			if part := float64(s.Percent / percents * s.Weights[hotkey]); s.OK && part > 0 {
				hotkeys[hotkey] += part
				total += part
			}
		}
	}
	switch {
	case total <= dust:
		return map[account.ID]float64{}, 1
	case rule == rules.Relative || 1-total <= dust:
		return hotkeys, 0
	}
	return hotkeys, 1 - total
}

// withhold moves a share of each hotkey's weight to Burn. It keeps their sum, so it suits relative shares too.
func (s *Sealed) withhold(share score.Rate) {
	s.StageBurn = share
	for _, hotkey := range slices.SortedFunc(maps.Keys(s.Hotkeys), account.ID.Compare) {
		part := float64(s.Hotkeys[hotkey] * share.Float())
		s.Burn += part
		if s.Hotkeys[hotkey] -= part; share == score.One {
			delete(s.Hotkeys, hotkey)
		}
	}
}

// vector lays shares out by UID, adding up to 1. The share of a hotkey that has left
// since the seal burns, so the next holder of its UID never gets it.
func vector(shares weights.Shares, subnet chain.Subnet) (uids []uint16, values []float64, err error) {
	byUID, burn := map[uint16]float64{}, shares.Burn
	for _, hotkey := range slices.SortedFunc(maps.Keys(shares.Hotkeys), account.ID.Compare) {
		if n, ok := subnet.Neuron(hotkey); ok {
			byUID[n.UID] = shares.Hotkeys[hotkey]
		} else {
			burn += shares.Hotkeys[hotkey]
		}
	}
	if burn > 0 {
		owner, ok := subnet.Neuron(subnet.OwnerHotkey)
		if !ok {
			return nil, nil, errors.New("a share must burn, and the owner's hotkey has no UID; the owner must register it")
		}
		nobody := len(byUID) == 0
		if byUID[owner.UID] += burn; nobody {
			if err := pad(byUID, burn, subnet); err != nil {
				return nil, nil, err
			}
		}
	}
	uids = slices.Sorted(maps.Keys(byUID))
	var total float64
	for _, uid := range uids {
		total += byUID[uid]
	}
	for _, uid := range uids {
		values = append(values, byUID[uid]/total)
	}
	return uids, values, nil
}

// pad gives value to the lowest UIDs until the subnet would take the vector.
func pad(byUID map[uint16]float64, value float64, subnet chain.Subnet) error {
	needed := int(subnet.Params.MinAllowedWeights)
	if limit := int(subnet.Params.MaxWeightsLimit); limit > 0 {
		needed = max(needed, (math.MaxUint16+limit-1)/limit)
	}
	for _, n := range subnet.Neurons {
		if len(byUID) < needed {
			byUID[n.UID] = value
		}
	}
	if len(byUID) < needed {
		return errors.New("the subnet wants more weights than it has UIDs; its owner must lower min_allowed_weights or raise max_weights_limit")
	}
	return nil
}

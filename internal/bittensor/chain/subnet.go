package chain

import (
	"slices"

	"skillforest/internal/bittensor/account"
)

// A Subnet is a metagraph with its hyperparameters, read at one block.
type Subnet struct {
	Netuid       uint16     `json:"netuid"`
	Block        Block      `json:"block"`
	OwnerHotkey  account.ID `json:"owner_hotkey"`
	OwnerColdkey account.ID `json:"owner_coldkey"`
	Params       Params     `json:"params"`
	// Epoch counts the epochs so far, and NextEpoch is the block of the next.
	Epoch     uint64 `json:"epoch"`
	NextEpoch uint64 `json:"next_epoch_block"`
	// Neurons are indexed by UID.
	Neurons []Neuron `json:"neurons"`
}

// Params are a subnet's hyperparameters. Periods are in blocks.
type Params struct {
	Tempo              uint64 `json:"tempo"`
	ImmunityPeriod     uint64 `json:"immunity_period"`
	MaxUIDs            uint16 `json:"max_uids"`
	RegistrationPrice  Rao    `json:"registration_price_rao"`
	StakeThreshold     Rao    `json:"stake_threshold_rao"`
	WeightsRateLimit   uint64 `json:"weights_rate_limit"`
	WeightsVersionKey  uint64 `json:"weights_version_key"`
	MinAllowedWeights  uint16 `json:"min_allowed_weights"`
	MaxWeightsLimit    uint16 `json:"max_weights_limit"`
	CommitReveal       bool   `json:"commit_reveal"`
	RevealPeriodEpochs uint64 `json:"reveal_period_epochs"`
}

// A Neuron is a registered hotkey. Its UID passes to another when it leaves.
type Neuron struct {
	UID          uint16     `json:"uid"`
	Hotkey       account.ID `json:"hotkey"`
	Coldkey      account.ID `json:"coldkey"`
	RegisteredAt uint64     `json:"registered_at"`
	// LastUpdate is the block of its registration, or its last set or commit of weights.
	LastUpdate uint64 `json:"last_update"`
	// Stake counts alpha, weighted root TAO and delegation.
	Stake  Rao  `json:"stake_rao"`
	Permit bool `json:"validator_permit"`
	// These are of the last epoch; the first three are fractions of 65535.
	Consensus uint16 `json:"consensus"`
	Incentive uint16 `json:"incentive"`
	Dividends uint16 `json:"dividends"`
	Emission  Rao    `json:"emission_rao"`
}

// Neuron finds a hotkey.
func (s Subnet) Neuron(hotkey account.ID) (Neuron, bool) {
	i := slices.IndexFunc(s.Neurons, func(n Neuron) bool { return n.Hotkey == hotkey })
	if i < 0 {
		return Neuron{}, false
	}
	return s.Neurons[i], true
}

// A Commitment is what a hotkey last published on a subnet.
type Commitment struct {
	Hotkey account.ID `json:"hotkey"`
	Block  uint64     `json:"block"`
	// Data is its raw fields, joined. Hashes and timelocked fields are left out.
	Data []byte `json:"data"`
}

// A Weight is one entry of a validator's vector.
type Weight struct {
	UID   uint16 `json:"uid"`
	Value uint16 `json:"value"`
}

// Weights is every validator's vector.
type Weights struct {
	// Rows are by the validator's UID, as the chain rescaled them: the largest value is 65535.
	Rows    map[uint16][]Weight `json:"rows"`
	Pending []Pending           `json:"pending"`
}

// Pending is a timelocked commit of weights that the chain has yet to open.
type Pending struct {
	Hotkey account.ID `json:"hotkey"`
	Block  uint64     `json:"block"`
}

// Transferred is a transfer that took place.
type Transferred struct {
	Tx     Hash       `json:"tx"`
	From   account.ID `json:"from"`
	To     account.ID `json:"to"`
	Amount Rao        `json:"amount_rao"`
}

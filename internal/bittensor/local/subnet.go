package local

import (
	"cmp"
	"math"
	"slices"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
)

// A subnet is stored as a gob, so the names of its fields, at every depth, are
// part of the file's format.
type subnet struct {
	OwnerHotkey, OwnerColdkey   account.ID
	Settings                    Settings
	Epoch, LastEpoch, NextEpoch uint64 // a count, and two blocks
	Neurons                     []neuron
	// Stake outlives a hotkey's registration. Bought is the part that was no emission.
	Stake, Bought map[account.ID]chain.Rao
	Sealed        []sealed // oldest first
}

type neuron struct {
	Hotkey, Coldkey                 account.ID
	RegisteredAt, LastUpdate        uint64
	Permit                          bool
	Consensus, Incentive, Dividends uint16
	Emission                        chain.Rao
	Weights, Bonds                  []chain.Weight
}

// sealed are weights that wait for their reveal.
type sealed struct {
	Hotkey       account.ID
	Block, Epoch uint64
	Call         chain.SetWeights
}

const maxSealedPerEpoch = 10

// uid is -1 for a hotkey that is not registered.
func (s *subnet) uid(hotkey account.ID) int {
	return slices.IndexFunc(s.Neurons, func(n neuron) bool { return n.Hotkey == hotkey })
}

func (s *subnet) addStake(hotkey account.ID, amount chain.Rao) {
	if amount > 0 {
		s.Stake[hotkey] = min(s.Stake[hotkey]+min(amount, maxRao), maxRao)
	}
}

func (s *subnet) register(hotkey, coldkey account.ID, block uint64) error {
	newcomer := neuron{Hotkey: hotkey, Coldkey: coldkey, RegisteredAt: block, LastUpdate: block}
	if len(s.Neurons) < int(s.Settings.MaxUIDs) {
		s.Neurons = append(s.Neurons, newcomer)
		return nil
	}
	uid, ok := s.toPrune(block)
	if !ok {
		return refuse("NoNeuronIdAvailable")
	}
	s.Neurons[uid] = newcomer
	for _, n := range s.Neurons {
		for i, w := range n.Weights {
			if int(w.UID) == uid {
				n.Weights[i].Value = 0
			}
		}
	}
	return nil
}

// toPrune picks the lowest emission, then the earliest registration, then the
// lowest UID; never the owner. The real chain keeps 10 of its 256 UIDs beyond
// immunity, and prunes an immune one rather than have fewer; here it is that fraction.
func (s *subnet) toPrune(block uint64) (int, bool) {
	var immune, exposed []int
	for uid, n := range s.Neurons {
		switch {
		case n.Hotkey == s.OwnerHotkey:
		case block-n.RegisteredAt < s.Settings.ImmunityPeriod:
			immune = append(immune, uid)
		default:
			exposed = append(exposed, uid)
		}
	}
	candidates := exposed
	if len(exposed) <= int(s.Settings.MaxUIDs)*10/256 {
		candidates = immune
	}
	if len(candidates) == 0 {
		return 0, false
	}
	return slices.MinFunc(candidates, func(a, b int) int {
		x, y := s.Neurons[a], s.Neurons[b]
		return cmp.Or(cmp.Compare(x.Emission, y.Emission), cmp.Compare(x.RegisteredAt, y.RegisteredAt), a-b)
	}), true
}

// submitWeights sets weights, or seals them with next to no checks.
func (s *subnet) submitWeights(hotkey account.ID, call chain.SetWeights, block uint64) error {
	uid, err := s.staked(hotkey)
	if err != nil {
		return err
	}
	n := &s.Neurons[uid]
	tooFast := n.LastUpdate != 0 && block-n.LastUpdate < s.Settings.WeightsRateLimit
	waiting := 0
	for _, w := range s.Sealed {
		if w.Hotkey == hotkey && w.Epoch == s.Epoch {
			waiting++
		}
	}
	switch {
	case !s.Settings.CommitReveal && tooFast:
		return refuse("SettingWeightsTooFast")
	case !s.Settings.CommitReveal:
		err = s.setWeights(hotkey, call)
	case tooFast:
		return refuse("CommittingWeightsTooFast")
	case waiting >= maxSealedPerEpoch:
		return refuse("TooManyUnrevealedCommits")
	default:
		s.Sealed = append(s.Sealed, sealed{hotkey, block, s.Epoch, call})
	}
	if err == nil {
		n.LastUpdate = block
	}
	return err
}

// staked gives the UID of a hotkey with enough stake to set weights.
func (s *subnet) staked(hotkey account.ID) (int, error) {
	uid := s.uid(hotkey)
	if uid < 0 {
		return 0, refuse("HotKeyNotRegisteredInSubNet")
	}
	if hotkey != s.OwnerHotkey && s.Stake[hotkey] < s.Settings.StakeThreshold {
		return 0, refuse("NotEnoughStakeToSetWeights")
	}
	return uid, nil
}

func (s *subnet) setWeights(hotkey account.ID, call chain.SetWeights) error {
	uid, err := s.staked(hotkey)
	if err != nil {
		return err
	}
	var largest, sum, lastUID uint64
	distinct := map[uint16]bool{}
	for _, w := range call.Weights {
		largest, sum, lastUID = max(largest, uint64(w.Value)), sum+uint64(w.Value), max(lastUID, uint64(w.UID))
		distinct[w.UID] = true
	}
	count := len(call.Weights)
	onlySelf := count == 1 && int(lastUID) == uid
	switch {
	case count > len(s.Neurons):
		return refuse("UidsLengthExceedUidsInSubNet")
	case call.VersionKey < s.Settings.WeightsVersionKey:
		return refuse("IncorrectWeightVersionKey")
	case !onlySelf && !s.Neurons[uid].Permit && hotkey != s.OwnerHotkey:
		return refuse("NeuronNoValidatorPermit")
	case len(distinct) < count:
		return refuse("DuplicateUids")
	case int(lastUID) >= len(s.Neurons):
		return refuse("UidVecContainInvalidOne")
	case !onlySelf && count < min(int(s.Settings.MinAllowedWeights), len(s.Neurons)):
		return refuse("WeightVecLengthIsLow")
	case !onlySelf && largest*math.MaxUint16 > sum*uint64(s.Settings.MaxWeightsLimit):
		return refuse("MaxWeightExceeded")
	}
	row := slices.Clone(call.Weights)
	for i, w := range row {
		row[i].Value = uint16((uint64(w.Value)*math.MaxUint16 + largest/2) / max(largest, 1))
	}
	s.Neurons[uid].Weights = row
	return nil
}

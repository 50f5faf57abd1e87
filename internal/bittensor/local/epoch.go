package local

import (
	"slices"

	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/yuma"
)

const (
	// blockEmission is the miners' and validators' part of one alpha. The owner's 18% is burned.
	blockEmission = 0.82 * float64(chain.TAO)
	// activityCutoff is in thousandths of a tempo.
	activityCutoff = 13_889
	// quietAfter is so many epochs that, with no call in them, every commit has
	// opened, every validator is inactive and every Yuma3 bond has decayed. From
	// then on emission only follows stake, and many epochs pay as one long one does.
	quietAfter = 128
)

// advance runs the epochs up to and including block.
func (s *subnet) advance(block uint64) {
	tempo := s.Settings.Tempo
	for run := 0; s.NextEpoch <= block; run++ {
		if left := (block - s.NextEpoch) / tempo; run == quietAfter && left > 1 {
			// The last one runs alone, since a neuron shows its last epoch's emission.
			s.Epoch, s.NextEpoch = s.Epoch+left-1, s.NextEpoch+(left-1)*tempo
		}
		s.pay()
		s.Epoch, s.LastEpoch, s.NextEpoch = s.Epoch+1, s.NextEpoch, s.NextEpoch+tempo
		s.reveal()
	}
}

// pay shares out the emission since the last epoch.
func (s *subnet) pay() {
	e := yuma.Epoch{Params: yuma.Defaults(), Block: s.NextEpoch, LastBlock: s.LastEpoch, Neurons: make([]yuma.Neuron, len(s.Neurons))}
	e.Yuma3, e.MaxValidators, e.StakeThreshold = s.Settings.Yuma3, int(s.Settings.MaxValidators), s.Settings.StakeThreshold
	e.ActivityCutoff = activityCutoff * s.Settings.Tempo / 1000
	for uid, n := range s.Neurons {
		e.Neurons[uid] = yuma.Neuron{
			Stake: s.Stake[n.Hotkey], Owner: n.Hotkey == s.OwnerHotkey, Permit: n.Permit,
			RegisteredAt: n.RegisteredAt, LastUpdate: n.LastUpdate, Weights: n.Weights, Bonds: n.Bonds,
		}
	}
	for _, w := range slices.Backward(s.Sealed) {
		if uid := s.uid(w.Hotkey); uid >= 0 {
			e.Neurons[uid].OldestCommit = w.Block
		}
	}
	emission := min(float64(s.NextEpoch-s.LastEpoch)*blockEmission, float64(maxRao))
	for uid, o := range yuma.Run(e) {
		n := &s.Neurons[uid]
		n.Permit, n.Bonds = o.Permit, o.Bonds
		n.Consensus, n.Incentive, n.Dividends = yuma.U16(o.Consensus), yuma.U16(o.Incentive), yuma.U16(o.Dividends)
		mined, validated := chain.Rao(o.MinerShare*emission), chain.Rao(o.ValidatorShare*emission)
		n.Emission = mined + validated
		if n.Coldkey == s.OwnerColdkey {
			mined = 0 // burned, though the metagraph shows it
		}
		s.addStake(n.Hotkey, mined+validated)
	}
}

// reveal follows the epoch's pay, as the beacon's pulse does on the real chain.
// There too, weights that fail their checks now vanish without a word.
func (s *subnet) reveal() {
	for len(s.Sealed) > 0 && s.Sealed[0].Epoch+s.Settings.RevealPeriodEpochs <= s.Epoch {
		_ = s.setWeights(s.Sealed[0].Hotkey, s.Sealed[0].Call)
		s.Sealed = s.Sealed[1:]
	}
}

// revealBlock is when weights sealed in this epoch open.
func (s *subnet) revealBlock() uint64 {
	return s.NextEpoch + (s.Settings.RevealPeriodEpochs-1)*s.Settings.Tempo
}

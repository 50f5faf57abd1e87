package yuma

import (
	"math"
	"testing"

	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/vectortest"
)

type pairs [][2]uint16

func (p pairs) row() (row []chain.Weight) {
	for _, pair := range p {
		row = append(row, chain.Weight{UID: pair[0], Value: pair[1]})
	}
	return row
}

type input struct {
	Registered     []uint64 `json:"block_at_registration"`
	Updated        []uint64 `json:"last_update"`
	Average        uint64   `json:"bonds_moving_average"`
	Penalty        uint16   `json:"bonds_penalty"`
	Owner          *int     `json:"owner_uid"`
	Kappa          uint16
	Permit         []bool
	Stake          []chain.Rao
	Weights, Bonds []pairs
	Yuma3          bool
}

func (in input) epoch() Epoch {
	e := Epoch{Params: Defaults()}
	e.Kappa, e.BondsPenalty, e.BondsMovingAverage, e.Yuma3 = in.Kappa, in.Penalty, in.Average, in.Yuma3
	for i, stake := range in.Stake {
		n := Neuron{Stake: stake, Permit: in.Permit[i], Owner: in.Owner != nil && *in.Owner == i, LastUpdate: 1}
		if in.Weights != nil {
			n.RegisteredAt, n.LastUpdate, n.Weights, n.Bonds = in.Registered[i], in.Updated[i], in.Weights[i].row(), in.Bonds[i].row()
		}
		e.Neurons = append(e.Neurons, n)
	}
	return e
}

func near(t *testing.T, what string, uid int, got, want, within float64) {
	t.Helper()
	if !(math.Abs(got-want) <= within) {
		t.Errorf("UID %d has %s %v, want %v", uid, what, got, want)
	}
}

func value(row []chain.Weight, uid int) float64 {
	for _, w := range row {
		if int(w.UID) == uid {
			return float64(w.Value)
		}
	}
	return 0
}

func TestEpochsOfTheRealChain(t *testing.T) {
	var vectors struct {
		Recorded []struct {
			Name  string
			Block uint64
			In    input
			Out   struct {
				Bonds                                     []pairs
				Consensus, Dividends, Emission, Incentive vector
				Trust                                     vector `json:"validator_trust"`
			}
		} `json:"recorded_spec300"`
		Bonds struct {
			input
			Total  float64 `json:"total_emission"`
			Epochs []struct {
				Weights  []pairs
				ToUID4   vector `json:"bonds_to_uid4"`
				Emission vector
			} `json:"consecutive_epochs"`
		} `json:"chain_test_bonds"`
	}
	if vectortest.Read(t, "yuma.json", &vectors); len(vectors.Recorded) == 0 || len(vectors.Bonds.Epochs) == 0 {
		t.Fatal("no cases")
	}
	for _, c := range vectors.Recorded {
		t.Run(c.Name, func(t *testing.T) {
			e, total := c.In.epoch(), c.Out.Emission.sum()
			e.Block, e.LastBlock = c.Block, c.Block-4
			for i, got := range Run(e) {
				near(t, "consensus", i, float64(U16(got.Consensus)), c.Out.Consensus[i], 2)
				near(t, "incentive", i, float64(U16(got.Incentive)), c.Out.Incentive[i], 2)
				near(t, "dividends", i, float64(U16(got.Dividends)), c.Out.Dividends[i], 2)
				near(t, "trust", i, float64(U16(got.ValidatorTrust)), c.Out.Trust[i], 2)
				near(t, "emission", i, got.MinerShare+got.ValidatorShare, c.Out.Emission[i]/total, 1e-6)
				for j := range e.Neurons {
					near(t, "a bond", i, value(got.Bonds, j), value(c.Out.Bonds[i].row(), j), 2)
				}
			}
		})
	}
	e := vectors.Bonds.epoch()
	for _, c := range vectors.Bonds.Epochs {
		for i, row := range c.Weights {
			e.Neurons[i].Weights = row.row()
		}
		for i, got := range Run(e) {
			near(t, "emission", i, got.MinerShare+got.ValidatorShare, c.Emission[i]/vectors.Bonds.Total, 1e-6)
			if i < len(c.ToUID4) {
				near(t, "a bond", i, value(got.Bonds, 4), c.ToUID4[i], 2)
			}
			e.Neurons[i].Bonds = got.Bonds
		}
	}
}

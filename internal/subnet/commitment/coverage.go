package commitment

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"

	"skillforest/internal/arena/score"
	"skillforest/internal/bittensor/chain"
)

// maxCoverage holds the statement in force, one that is about to be, and a new one.
const maxCoverage = 3

// A Coverage is the owner's statement of how much of miners' pay the market's revenue
// covers. It counts in epochs, as weights do, so that all validators change together.
type Coverage struct {
	FromEpoch  uint64 `json:"from_epoch"`
	UntilEpoch uint64 `json:"until_epoch" doc:"The first epoch in which it no longer counts"`
	FirstBlock uint64 `json:"first_block"`
	LastBlock  uint64 `json:"last_block"`
	// Revenue is the miners' part in those blocks, and Emission what all of theirs was worth, unburned.
	Revenue  chain.Rao `json:"revenue_rao"`
	Emission chain.Rao `json:"emission_rao"`
}

// Share is revenue over emission, rounded down, and at most 1.
func (c Coverage) Share() score.Rate {
	if c.Revenue >= c.Emission {
		return score.Rate(min(c.Revenue, 1)) * score.One
	}
	high, low := bits.Mul64(uint64(c.Revenue), uint64(score.One))
	share, _ := bits.Div64(high, low, uint64(c.Emission))
	return score.Rate(share)
}

// CoverageAt gives the last statement that has begun by an epoch, unless it has expired.
func (c Commitment) CoverageAt(epoch uint64) (Coverage, bool) {
	for _, s := range slices.Backward(c.Coverage) {
		if s.FromEpoch <= epoch {
			return s, epoch < s.UntilEpoch
		}
	}
	return Coverage{}, false
}

// SetCoverage adds a statement from the epoch after the next, which no validator has sealed
// by the time that this is final. Earlier ones stay for as long as they count.
func (c *Commitment) SetCoverage(s Coverage, epoch, lasts uint64) Coverage {
	var kept []Coverage
	for _, e := range []uint64{epoch, epoch + 1} {
		if old, ok := c.CoverageAt(e); ok && !slices.Contains(kept, old) {
			kept = append(kept, old)
		}
	}
	s.FromEpoch, s.UntilEpoch = epoch+2, epoch+2+lasts
	c.Coverage = append(kept, s)
	return s
}

func (c Coverage) record() record {
	body, _ := binary.Append(nil, binary.BigEndian, c) // its size is fixed
	return record{coverageTag, body}
}

func (c *Commitment) addCoverage(body []byte) error {
	var s Coverage
	if n, err := binary.Decode(body, binary.BigEndian, &s); err != nil || n != len(body) {
		return errCut
	} else if len(c.Coverage) == maxCoverage {
		return errors.New("the commitment has too many statements of revenue; commit again")
	}
	c.Coverage = append(c.Coverage, s)
	return nil
}

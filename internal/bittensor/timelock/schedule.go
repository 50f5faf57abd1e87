package timelock

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"time"
)

// A Schedule is the storage that decides when a subnet's epochs fall, all read at one head.
type Schedule struct {
	Tempo, RevealPeriodEpochs                                             uint64
	LastEpochBlock, PendingEpochAt, SubnetEpochIndex, BlocksSinceLastStep uint64
}

// NextEpoch is the first block after head that runs an epoch, or math.MaxUint64 if none will.
func (s Schedule) NextEpoch(head uint64) uint64 {
	if s.Tempo == 0 {
		return math.MaxUint64
	}
	return min(s.byBlock(head), s.byCounter(head))
}

// byBlock is the first block after head at which the tempo is over, or an epoch was ordered.
func (s Schedule) byBlock(head uint64) uint64 {
	block := add(s.LastEpochBlock, s.Tempo)
	if s.PendingEpochAt != 0 {
		block = min(block, s.PendingEpochAt)
	}
	return max(block, add(head, 1))
}

// byCounter is the first block after head that takes BlocksSinceLastStep past the tempo.
func (s Schedule) byCounter(head uint64) uint64 {
	return add(add(head, 1), s.Tempo-min(s.BlocksSinceLastStep, s.Tempo))
}

// RevealBlock is the block in which the chain first tries to open a commit that
// the block after head includes.
func (s Schedule) RevealBlock(head uint64) (uint64, error) {
	if s.Tempo == 0 {
		return 0, errors.New("the subnet's tempo is 0, so it has no epoch to reveal weights in; its owner must set one")
	}
	included := add(head, 1)
	if s.NextEpoch(head) == included {
		s.LastEpochBlock, s.PendingEpochAt, s.BlocksSinceLastStep = included, 0, 0
	} else {
		s.BlocksSinceLastStep++
	}
	var block uint64
	switch s.RevealPeriodEpochs {
	case 0:
		block = add(included, 1)
	case 1:
		// Reveals run before a block raises the counter, so they see its epoch a block late.
		block = min(s.byBlock(included), add(s.byCounter(included), 1))
	default:
		block = add(s.NextEpoch(included), multiply(s.RevealPeriodEpochs-1, s.Tempo))
	}
	if block > math.MaxUint32 {
		return 0, fmt.Errorf("a tempo of %d and a reveal period of %d epochs put the reveal beyond the chain's last block; try another node",
			s.Tempo, s.RevealPeriodEpochs)
	}
	return block, nil
}

const (
	genesisUnix = 1692803367
	period      = 3 * time.Second
	// A pulse that is due a little after the reveal block cannot be read in the epoch before it.
	marginBlocks = 3
)

// Round is the beacon's round to seal to, for a reveal at revealBlock. The
// chain is at head now, by a clock that must be right.
func Round(now time.Time, head, revealBlock uint64, blockTime time.Duration) uint64 {
	blocks := add(revealBlock-min(head, revealBlock), marginBlocks)
	elapsed := max(now.Sub(time.Unix(genesisUnix, 0)), 0)
	return max(add(uint64(elapsed), multiply(blocks, uint64(max(blockTime, 0))))/uint64(period), 1)
}

// add and multiply stop at the largest value, whatever a node claims.
func add(a, b uint64) uint64 { return a + min(b, math.MaxUint64-a) }

func multiply(a, b uint64) uint64 {
	if high, low := bits.Mul64(a, b); high == 0 {
		return low
	}
	return math.MaxUint64
}

package subtensor

import (
	"math"

	"skillforest/internal/bittensor/timelock"
)

// A schedule says when a subnet's epochs fall.
type schedule struct {
	timelock.Schedule
	// Older runtimes store no schedule: an epoch falls in each block that is a
	// multiple of Tempo+1, once offset is added. It is 0 for the others.
	offset uint64
}

// wantEpochs gives a function to call after fetch.
func (s *state) wantEpochs(netuid uint16) func() schedule {
	want := func(item string) *cell { return s.want(subtensor, item, netuid) }
	tempo, period := want("Tempo"), want("RevealPeriodEpochs")
	periods := func() timelock.Schedule {
		return timelock.Schedule{Tempo: uint64(tempo.Uint16()), RevealPeriodEpochs: period.Uint()}
	}
	if !s.has("LastEpochBlock") {
		return func() schedule { return schedule{periods(), uint64(netuid) + 2} }
	}
	last, pending, index, since := want("LastEpochBlock"), want("PendingEpochAt"), want("SubnetEpochIndex"), want("BlocksSinceLastStep")
	return func() schedule {
		e := periods()
		e.LastEpochBlock, e.PendingEpochAt, e.SubnetEpochIndex, e.BlocksSinceLastStep = last.Uint(), pending.Uint(), index.Uint(), since.Uint()
		return schedule{Schedule: e}
	}
}

// count gives how many epochs there have been, up to head.
func (e schedule) count(head uint64) uint64 {
	if e.offset == 0 || e.Tempo == 0 {
		return e.SubnetEpochIndex
	}
	return (head + e.offset) / (e.Tempo + 1)
}

// next gives the first block after head with an epoch, or math.MaxUint64.
func (e schedule) next(head uint64) uint64 {
	if e.offset == 0 || e.Tempo == 0 {
		return e.NextEpoch(head)
	}
	return (e.count(head)+1)*(e.Tempo+1) - e.offset
}

// reveal gives the block that opens a commit which the block after head includes.
func (e schedule) reveal(head uint64) (uint64, error) {
	if e.offset == 0 || e.Tempo == 0 {
		return e.RevealBlock(head)
	}
	later := min(max(e.RevealPeriodEpochs, 1)-1, math.MaxUint32)
	return e.next(head+1) + later*(e.Tempo+1), nil
}

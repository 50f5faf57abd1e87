package timelock

import (
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"

	"skillforest/internal/bittensor/vectortest"
)

func TestScheduleVectors(t *testing.T) {
	var vectors struct{ Schedule []map[string]any }
	vectortest.Read(t, "timelock.json", &vectors)
	if len(vectors.Schedule) == 0 {
		t.Fatal("no vectors")
	}
	for _, v := range vectors.Schedule {
		n := func(name string) uint64 { return uint64(v[name].(float64)) }
		s := Schedule{n("tempo"), n("reveal_period"), n("last_epoch_block"), n("pending_epoch_at"), n("subnet_epoch_index"), n("blocks_since_last_step")}
		block, err := s.RevealBlock(n("head"))
		round := Round(time.Unix(int64(n("now_unix")), 0), n("head"), block, time.Duration(n("block_seconds"))*time.Second)
		if err != nil || block != n("reveal_block") || round != n("reveal_round") {
			t.Errorf("%v: block %d, round %d, %v", v, block, round, err)
		}
	}
}

// due and step play the chain a block at a time.
func (s *Schedule) due(block uint64) bool {
	return s.PendingEpochAt != 0 && block >= s.PendingEpochAt || s.BlocksSinceLastStep > s.Tempo || block >= s.LastEpochBlock+s.Tempo
}

func (s *Schedule) step(block uint64) (ran bool) {
	s.BlocksSinceLastStep++
	if ran = s.due(block); ran {
		s.LastEpochBlock, s.PendingEpochAt, s.BlocksSinceLastStep = block, 0, 0
		s.SubnetEpochIndex++
	}
	return ran
}

func TestScheduleAgreesWithPlayingTheChain(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draw := func(name string, least, most uint64) uint64 { return rapid.Uint64Range(least, most).Draw(t, name) }
		for range 20 {
			head := draw("head", 0, 30)
			s := Schedule{draw("tempo", 1, 12), draw("period", 1, 4), draw("last", 0, head), draw("pending", 0, 50), draw("index", 0, 9), draw("since", 0, 14)}

			chain, epoch := s, head+1
			for !chain.step(epoch) {
				epoch++
			}
			chain = s
			chain.step(head + 1)
			target, reveal := chain.SubnetEpochIndex+s.RevealPeriodEpochs, head+2
			for chain.SubnetEpochIndex != target && (chain.SubnetEpochIndex+1 != target || !chain.due(reveal)) {
				chain.step(reveal)
				reveal++
			}
			if got, err := s.RevealBlock(head); err != nil || got != reveal || s.NextEpoch(head) != epoch {
				t.Fatalf("%+v at %d: epoch %d, want %d; reveal %d, want %d; %v", s, head, s.NextEpoch(head), epoch, got, reveal, err)
			}
		}
	})
}

func TestScheduleSurvivesAnyClaim(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.SliceOfN(rapid.OneOf(rapid.Uint64(), rapid.Just[uint64](math.MaxUint64)), 7, 7).Draw(t, "storage")
		s, head := Schedule{n[0], n[1], n[2], n[3], n[4], n[5]}, n[6]
		if block, err := s.RevealBlock(head); err == nil && (block <= head || s.Tempo == 0) {
			t.Fatalf("a reveal at %d", block)
		}
		if epoch := s.NextEpoch(head); epoch <= head && epoch != math.MaxUint64 {
			t.Fatalf("an epoch at %d", epoch)
		}
	})
}

func TestRound(t *testing.T) {
	genesis := time.Unix(genesisUnix, 0)
	for _, c := range []struct{ got, want uint64 }{
		{Round(genesis.Add(time.Hour), 10, 20, 12*time.Second), 1200 + 13*4},
		{Round(genesis.Add(2750*time.Millisecond), 10, 20, 250*time.Millisecond), 2},
		{Round(genesis.Add(2749*time.Millisecond), 10, 20, 250*time.Millisecond), 1},
		{Round(genesis.Add(time.Hour), 20, 10, 12*time.Second), 1200 + 3*4},
		{Round(genesis, 0, math.MaxUint64, time.Hour), math.MaxUint64 / uint64(period)},
	} {
		if c.got != c.want {
			t.Errorf("got %d, want %d", c.got, c.want)
		}
	}
}

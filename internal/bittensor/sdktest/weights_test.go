package sdktest

import (
	"bytes"
	cryptorand "crypto/rand"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/timelock"
	"skillforest/internal/bittensor/vectortest"
	"skillforest/internal/bittensor/weights"
)

func (s sdk) convertsWeights(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for i := range 200 {
		values := make([]float64, 1+random.IntN(256))
		for j := range values {
			if values[j] = math.Pow(10, 8*random.Float64()-8); i%2 == 0 {
				values[j] = float64(random.IntN(1 << random.IntN(17))) // half of these fall on a tie
			}
		}
		if i%2 == 0 {
			values[0] = 2 * math.MaxUint16
		}
		ours, err := weights.Convert(values)
		check(t, err)
		if theirs := call[[]uint16](t, s, "convert", args{"weights": values}); !slices.Equal(ours, theirs) {
			t.Fatalf("%v:\n ours %v\ntheirs %v", values, ours, theirs)
		}
	}
}

type commit struct {
	Ciphertext    vectortest.Hex
	Round         uint64
	Before, After int64 // the SDK reads the clock between these
}

var hotkey = account.ID{1, 2, 3, 31: 4}

const versionKey = 1<<40 + 7

func (s sdk) commit(t *testing.T, schedule timelock.Schedule, head uint64, blockSeconds float64, uids, values []uint16) commit {
	return call[commit](t, s, "commit", args{
		"uids": uids, "weights": values, "version_key": versionKey, "hotkey": vectortest.Hex(hotkey[:]),
		"tempo": schedule.Tempo, "subnet_reveal_period_epochs": schedule.RevealPeriodEpochs,
		"last_epoch_block": schedule.LastEpochBlock, "pending_epoch_at": schedule.PendingEpochAt,
		"subnet_epoch_index": schedule.SubnetEpochIndex, "blocks_since_last_step": schedule.BlocksSinceLastStep,
		"current_block": head, "block_time": blockSeconds,
	})
}

func (s sdk) findsTheRound(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for i := range 150 {
		// Short tempos put the head on every kind of boundary.
		tempo, head := []uint64{1, 2, 3, 5, 10, 360}[i%6], 1000+random.Uint64N(1000)
		schedule := timelock.Schedule{
			Tempo: tempo, RevealPeriodEpochs: 1 + random.Uint64N(2)*random.Uint64N(4), SubnetEpochIndex: random.Uint64N(100),
			LastEpochBlock: head - random.Uint64N(tempo+1),
		}
		// A counter that is ahead of the block brings the epoch forward on newer
		// runtimes, and so here. This SDK follows older ones, which ignore it.
		schedule.BlocksSinceLastStep = head - schedule.LastEpochBlock
		if random.IntN(3) == 0 {
			schedule.PendingEpochAt = head + random.Uint64N(tempo+2)
		}
		blockTime := []time.Duration{12 * time.Second, 12 * time.Second, 250 * time.Millisecond}[random.IntN(3)]
		theirs := s.commit(t, schedule, head, blockTime.Seconds(), []uint16{1}, []uint16{1})
		block, err := schedule.RevealBlock(head)
		check(t, err)
		// The SDK counts seconds in floating point, hence the millisecond.
		least := timelock.Round(time.Unix(0, theirs.Before).Add(-time.Millisecond), head, block, blockTime)
		most := timelock.Round(time.Unix(0, theirs.After).Add(time.Millisecond), head, block, blockTime)
		if theirs.Round < least || theirs.Round > most {
			t.Errorf("%+v at %d, blocks of %v: its round is %d, ours %d to %d", schedule, head, blockTime, theirs.Round, least, most)
		}
	}
}

func (s sdk) sealsAndOpens(t *testing.T) {
	ours, err := timelock.Encrypt(message, 1000, cryptorand.Reader)
	check(t, err)
	opened := call[vectortest.Hex](t, s, "decrypt", args{"ciphertext": vectortest.Hex(ours), "round": 1000, "signature": vectortest.Hex(vectortest.Round1000())})
	if !bytes.Equal(opened, message) {
		t.Errorf("it opens ours as %q", opened)
	}
	opened, err = timelock.Decrypt(call[vectortest.Hex](t, s, "encrypt", args{"payload": message, "round": 1000}), vectortest.Round1000())
	if err != nil || !bytes.Equal(opened, message) {
		t.Errorf("we open its as %q, %v", opened, err)
	}
}

// The SDK gives its payload only sealed, to a round that it chooses. A block
// time below zero steers it back to round 1000, whose signature is known.
func (s sdk) sealsThePayload(t *testing.T) {
	schedule, head := timelock.Schedule{Tempo: 13, RevealPeriodEpochs: 1, LastEpochBlock: 100}, uint64(100)
	const blocksAhead, round1000Unix = 13 + 3, 1692803367 + 1000*3
	uids, values := make([]uint16, 256), make([]uint16, 256)
	for i := range uids {
		uids[i], values[i] = uint16(i), uint16(65535-255*i)
	}
	for range 20 { // it misses if the call takes three seconds
		theirs := s.commit(t, schedule, head, (round1000Unix+0.1-float64(time.Now().UnixMilli())/1000)/blocksAhead, uids, values)
		if theirs.Round != 1000 {
			t.Log("round", theirs.Round)
			continue
		}
		payload, err := timelock.Decrypt(theirs.Ciphertext, vectortest.Round1000())
		if err != nil || !bytes.Equal(payload, timelock.Payload(&hotkey, uids, values, versionKey)) {
			t.Errorf("its payload is %x, %v", payload, err)
		}
		return
	}
	t.Error("it never sealed to round 1000")
}

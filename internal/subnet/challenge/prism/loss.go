package prism

import (
	"encoding/binary"
	"math/bits"

	"skillforest/internal/arena/score"
)

// A cost is a length of code, in 2^-20 bits.
type cost int64

const (
	fractionBits      = 20
	bit          cost = 1 << fractionBits
	// forfeit is for a byte with no valid prediction: twice a blind guess.
	forfeit = 16 * bit
	// Every weight is raised by 2^-floorBits of their sum, so a byte costs at most that many bits.
	floorBits = 24
	// rowBytes is one prediction: a little-endian float32 for each value of a byte.
	rowBytes = 256 * 4
)

// log2 rounds down. x is not 0.
func log2(x uint64) cost {
	whole := bits.Len64(x) - 1
	x <<= 63 - whole
	log := cost(whole)
	for range fractionBits {
		high, low := bits.Mul64(x, x)
		if log, x = log<<1, high; high>>63 == 1 {
			log++
		} else {
			x = high<<1 | low>>63
		}
	}
	return log
}

// charge gives what a row of weights pays for the byte that came. It reads the floats'
// bits as integers, so it is the same on every CPU, and divides by their sum, so no
// row can claim more than certainty.
func charge(row []byte, came byte) (c cost, valid bool) {
	const (
		minusZero = 1 << 31
		infinity  = 0xff << 23 // NaNs and negative numbers lie above it
		headroom  = 16
	)
	var floats [256]uint32
	var largest uint32
	for i := range floats {
		if f := binary.LittleEndian.Uint32(row[4*i:]); f != minusZero {
			floats[i], largest = f, max(largest, f)
		}
	}
	if largest == 0 || largest >= infinity {
		return forfeit, false
	}
	weight := func(f uint32) uint64 {
		mantissa := uint64(f&(1<<23-1) | min(f>>23, 1)<<23)
		return mantissa << headroom >> (max(largest>>23, 1) - max(f>>23, 1))
	}
	var sum uint64
	for _, f := range floats[:] {
		sum += weight(f)
	}
	floor := sum>>floorBits + 1
	return log2(sum+256*floor) - log2(weight(floats[came])+floor), true
}

// chunkBytes of one stream go to one task.
const chunkBytes = 16

// A bill is what one model paid for a text.
type bill struct {
	Tasks   []cost `json:"tasks"`
	Train   cost   `json:"train"`
	HeldOut cost   `json:"held_out"`
}

// add deals chunks to the tasks in turn, so that each task samples the whole pass, and
// the first few of them are no more about early learning than the rest.
func (b *bill) add(t *text, step, stream int, c cost) {
	b.Tasks[(step/chunkBytes*t.streams+stream)%len(b.Tasks)] += c
	if step < t.trainSteps {
		b.Train += c
	} else {
		b.HeldOut += c
	}
}

// scores are a half plus the share of the baseline's bits that was saved, from 0 to 1.
// So an easy language and a hard one give like leads.
func (b bill) scores(baseline bill) []score.Rate {
	scores := make([]score.Rate, len(b.Tasks))
	for i, own := range b.Tasks {
		usual := max(baseline.Tasks[i], 1)
		high, low := bits.Mul64(uint64(min(own, 2*usual)), uint64(score.One))
		ratio, _ := bits.Div64(high, low, uint64(usual))
		scores[i] = min(max(score.One*3/2-score.Rate(ratio), 0), score.One)
	}
	return scores
}

// perByte is in bits.
func (c cost) perByte(bytes int) score.Rate {
	return score.Rate(c) / score.Rate(bytes) * score.One / score.Rate(bit)
}

package prism

import "context"

const (
	maxOrder = 5
	certain  = 1 << 32
	// Each count gives up discount/discountUnit to the next shorter context.
	discount, discountUnit = 3, 4
)

// A counter is the baseline: interpolated Kneser-Ney over the last 0 to 5 bytes, in integers.
type counter struct {
	contexts map[uint64]tally
	// counts are by context and then byte.
	counts map[uint64]uint32
}

type tally struct{ total, kinds uint32 }

func newCounter() counter { return counter{map[uint64]tally{}, map[uint64]uint32{}} }

// contextOf takes a stream's last bytes, the newest lowest.
func contextOf(history uint64, order int) uint64 {
	marker := uint64(1) << (8 * order)
	return marker | history&(marker-1)
}

// chance is out of certain, and is never 0.
func (m counter) chance(history uint64, next byte) uint64 {
	p := uint64(certain / 256)
	for order := 0; order <= maxOrder; order++ {
		key := contextOf(history, order)
		seen, ok := m.contexts[key]
		if !ok {
			break
		}
		kept := max(uint64(m.counts[key<<8|uint64(next)])*discountUnit, discount) - discount
		p = (kept*certain + discount*uint64(seen.kinds)*p) / (discountUnit * uint64(seen.total))
	}
	return max(p, 1)
}

// learn tells a shorter context only of what was new to the longer one.
func (m counter) learn(history uint64, next byte) {
	for order, isNew := maxOrder, true; order >= 0 && isNew; order-- {
		key := contextOf(history, order)
		seen, pair := m.contexts[key], key<<8|uint64(next)
		m.counts[pair]++
		if isNew = m.counts[pair] == 1; isNew {
			seen.kinds++
		}
		seen.total++
		m.contexts[key] = seen
	}
}

// play goes in lockstep as an entry must: it predicts a whole step before it learns from it.
func (m counter) play(ctx context.Context, t *text, tasks int) (bill, error) {
	b, histories := bill{Tasks: make([]cost, tasks)}, make([]uint64, t.streams)
	for step := 0; step < t.steps() && ctx.Err() == nil; step++ {
		for stream, next := range t.step(step) {
			b.add(t, step, stream, log2(certain)-log2(m.chance(histories[stream], next)))
		}
		for stream, next := range t.step(step) {
			m.learn(histories[stream], next)
			histories[stream] = histories[stream]<<8 | uint64(next)
		}
	}
	return b, context.Cause(ctx)
}

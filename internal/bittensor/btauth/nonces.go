package btauth

import (
	"container/heap"
	"fmt"
	"hash/maphash"
	"sync"
	"time"

	"skillforest/internal/bittensor/account"
)

const (
	// To push a stranger's request out, others must get this many accepted while it is under way.
	strangersCapacity  = 1 << 18
	registeredCapacity = 1 << 12 // for each hotkey
)

// nonces remembers accepted nonces, in bounded memory: each registered hotkey
// has a ledger, and strangers share one.
type nonces struct {
	seed maphash.Seed

	mu         sync.Mutex
	strangers  *ledger
	registered map[account.ID]*ledger
	horizon    int64 // nonces up to this are refused, and so need no remembering
}

func newNonces() *nonces {
	return &nonces{seed: maphash.MakeSeed(), strangers: newLedger(strangersCapacity), registered: map[account.ID]*ledger{}}
}

func (n *nonces) use(hotkey account.ID, nonce int64, registered bool) error {
	e := entry{nonce, maphash.Bytes(n.seed, hotkey[:])}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.expire()
	// A hotkey keeps its ledger after it is deregistered, and may have been a stranger a moment ago.
	l := n.registered[hotkey]
	if l == nil && registered {
		l = newLedger(registeredCapacity)
		n.registered[hotkey] = l
	} else if l == nil {
		l = n.strangers
	}
	switch {
	case l.seen[e] || n.strangers.seen[e]:
		return ErrReplayed
	case nonce <= max(l.floor, n.horizon):
		return fmt.Errorf("%w: the request took too long to arrive; sign it anew", ErrStale)
	}
	l.add(e)
	return nil
}

// expire moves the horizon, once a minute.
func (n *nonces) expire() {
	horizon := time.Now().Add(-MaxUpload).UnixNano()
	if horizon-n.horizon < int64(time.Minute) {
		return
	}
	n.horizon = horizon
	n.strangers.forgetUpTo(horizon)
	for hotkey, l := range n.registered {
		if l.forgetUpTo(horizon); len(l.seen) == 0 {
			delete(n.registered, hotkey)
		}
	}
}

// An entry holds a keyed hash of the hotkey. A collision refuses a request, and admits none.
type entry struct {
	nonce  int64
	hotkey uint64
}

// A ledger that is full forgets its oldest nonce, and refuses all up to that one from then on.
type ledger struct {
	capacity int
	floor    int64
	seen     map[entry]bool
	byAge    oldestFirst
}

func newLedger(capacity int) *ledger { return &ledger{capacity: capacity, seen: map[entry]bool{}} }

func (l *ledger) add(e entry) {
	l.seen[e] = true
	heap.Push(&l.byAge, e)
	if len(l.seen) > l.capacity {
		l.forgetUpTo(l.byAge[0].nonce)
	}
}

func (l *ledger) forgetUpTo(nonce int64) {
	for len(l.byAge) > 0 && l.byAge[0].nonce <= nonce {
		oldest := heap.Pop(&l.byAge).(entry)
		delete(l.seen, oldest)
		l.floor = oldest.nonce
	}
}

type oldestFirst []entry

func (h oldestFirst) Len() int           { return len(h) }
func (h oldestFirst) Less(i, j int) bool { return h[i].nonce < h[j].nonce }
func (h oldestFirst) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *oldestFirst) Push(e any)        { *h = append(*h, e.(entry)) }

func (h *oldestFirst) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

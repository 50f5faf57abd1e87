package subtensor

import (
	"maps"
	"sync"

	"skillforest/internal/bittensor/account"
)

// A slot is a place in a signer's order of transactions. Only one can fill it.
type slot struct {
	signer account.ID
	nonce  uint64
}

// nonces keeps two transactions of one client out of the same slot, while the
// node knows of neither. A slot left empty blocks those after it, so a hold lapses.
type nonces struct {
	mu    sync.Mutex
	until map[slot]uint64 // the head at which each hold lapses
}

// take holds the first free slot from s on.
func (n *nonces) take(s slot, head, until uint64) slot {
	n.mu.Lock()
	defer n.mu.Unlock()
	maps.DeleteFunc(n.until, func(_ slot, lapses uint64) bool { return lapses <= head })
	for n.until[s] != 0 {
		s.nonce++
	}
	n.set(s, until)
	return s
}

// hold moves the end of a hold; 0 frees the slot.
func (n *nonces) hold(s *slot, until uint64) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if s != nil {
		n.set(*s, until)
	}
}

func (n *nonces) set(s slot, until uint64) {
	if n.until == nil {
		n.until = map[slot]uint64{}
	}
	n.until[s] = until
}

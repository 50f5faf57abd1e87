package gateway

import (
	"context"
	"net/http"
	"net/netip"
	"sync"
	"time"
)

// slotWait lets a burst queue, and turns a flood away.
const slotWait = 5 * time.Second

// slots bound the requests in flight, so that no one caller can hold them all.
type slots struct {
	perCaller int

	mu    sync.Mutex
	free  int
	held  map[string]int
	freed chan struct{} // closed and replaced at each release
}

func newSlots(total, perCaller int) *slots {
	return &slots{perCaller: perCaller, free: total, held: map[string]int{}, freed: make(chan struct{})}
}

func (s *slots) take(ctx context.Context, from string) (release func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, slotWait)
	defer cancel()
	for {
		s.mu.Lock()
		if s.free > 0 && s.held[from] < s.perCaller {
			s.free--
			s.held[from]++
			s.mu.Unlock()
			return func() { s.release(from) }, nil
		}
		freed := s.freed
		s.mu.Unlock()
		select {
		case <-freed:
		case <-ctx.Done():
			return nil, &Error{http.StatusServiceUnavailable, "too many requests are in flight; try again shortly", slotWait}
		}
	}
}

func (s *slots) release(from string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.free++
	if s.held[from]--; s.held[from] == 0 {
		delete(s.held, from)
	}
	close(s.freed)
	s.freed = make(chan struct{})
}

// network gives an IPv4 address, or the /64 that one IPv6 customer has.
func network(remote string) string {
	parsed, _ := netip.ParseAddrPort(remote) // callers with no address count as one
	address := parsed.Addr().Unmap()
	prefix, _ := address.Prefix(min(64, address.BitLen()))
	return prefix.String()
}

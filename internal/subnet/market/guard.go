package market

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"golang.org/x/time/rate"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/btauth"
)

const (
	// maxCallers bounds the addresses that are remembered. One more, and all start afresh.
	maxCallers = 1 << 14
	// requestsAtOnce bounds the memory that one address's uploads and downloads take.
	requestsAtOnce = 8
	bodyTimeout    = time.Minute
)

// callers are limited by address, or by IPv6 /64, since a key costs nothing.
type callers struct {
	perMinute int
	mu        sync.Mutex
	byAddress map[netip.Prefix]limit
}

type limit struct {
	rate  *rate.Limiter
	slots chan struct{}
}

func (c *callers) of(remote string) limit {
	from, _ := netip.ParseAddrPort(remote) // those with no address share one limit
	ip := from.Addr().Unmap()
	network, _ := ip.Prefix(min(ip.BitLen(), 64))
	c.mu.Lock()
	defer c.mu.Unlock()
	l, known := c.byAddress[network]
	if !known {
		if c.byAddress == nil || len(c.byAddress) == maxCallers {
			c.byAddress = map[netip.Prefix]limit{}
		}
		l = limit{rate.NewLimiter(rate.Limit(c.perMinute)/60, c.perMinute), make(chan struct{}, requestsAtOnce)}
		c.byAddress[network] = l
	}
	return l
}

type signerInContext struct{}

func signer(ctx context.Context) account.ID { return ctx.Value(signerInContext{}).(account.ID) }

// guard lets in a request that any key has signed by btauth/1.
func (m *Market) guard(ctx huma.Context, next func(huma.Context)) {
	stop := func(status int, format string, args ...any) {
		_ = huma.WriteErr(m.station.API, ctx, status, fmt.Sprintf(format, args...)) // the caller has gone
	}
	ctx.SetHeader("Cache-Control", "no-store")
	l := m.callers.of(ctx.RemoteAddr())
	allowed := false
	select {
	case l.slots <- struct{}{}:
		defer func() { <-l.slots }()
		allowed = l.rate.Allow()
	default:
	}
	if !allowed {
		ctx.SetHeader("Retry-After", "1")
		stop(http.StatusTooManyRequests, "an address may make %d signed requests a minute, and %d at once; slow down", m.callers.perMinute, requestsAtOnce)
		return
	}
	r, _ := humago.Unwrap(ctx)
	_ = ctx.SetReadDeadline(time.Now().Add(bodyTimeout)) // a writer with no connection has no deadline
	key, err := m.verifier.Verify(r, ctx.Operation().MaxBodyBytes)
	_ = ctx.SetReadDeadline(time.Time{})
	if errors.Is(err, btauth.ErrTooLarge) {
		stop(http.StatusRequestEntityTooLarge, "%v", err)
	} else if err != nil {
		ctx.SetHeader("WWW-Authenticate", "btauth")
		stop(http.StatusUnauthorized, "%v", err)
	} else if key == (account.ID{}) { // to the ledger, that means everyone
		stop(http.StatusUnauthorized, "that is nobody's key; sign with your own")
	} else {
		next(huma.WithValue(ctx, signerInContext{}, key))
	}
}

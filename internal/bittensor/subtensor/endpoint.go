package subtensor

import (
	"context"
	"errors"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"golang.org/x/time/rate"
)

// Endpoints gives the public nodes of the network "finney" (mainnet) or "test".
func Endpoints(network string) ([]string, bool) {
	switch network {
	case "finney":
		return []string{"wss://entrypoint-finney.opentensor.ai:443"}, true
	case "test":
		return []string{"wss://test.finney.opentensor.ai:443"}, true
	}
	return nil, false
}

// Public nodes allow about one request a second from one address.
const publicRate, burst = 1, 3

type endpoint struct {
	address string
	host    string // all that errors show, as the rest may hold a provider's key
	limit   *rate.Limiter
}

func parseEndpoint(address string, perSecond float64) (*endpoint, error) {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || u.Scheme != "ws" && u.Scheme != "wss" || u.Hostname() == "" {
		return nil, errors.New("a node's address is ws://HOST:PORT or wss://HOST")
	}
	limit := rate.Limit(perSecond)
	if perSecond <= 0 {
		limit = publicRate
		if loopback(u.Hostname()) {
			limit = rate.Inf
		}
	}
	return &endpoint{u.String(), u.Host, rate.NewLimiter(limit, burst)}, nil
}

func loopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && ip.IsLoopback()
}

// wait returns when one more request may be made.
func (e *endpoint) wait(ctx context.Context) error {
	turn := e.limit.Reserve()
	err := sleep(ctx, turn.Delay())
	if err != nil {
		turn.Cancel()
	}
	return err
}

func sleep(ctx context.Context, d time.Duration) error {
	if d > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(d):
		}
	}
	return ctx.Err()
}

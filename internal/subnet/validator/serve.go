package validator

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/net/netutil"
	"golang.org/x/sync/errgroup"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/subnet/gateway"
)

const (
	maxConnections = 2048
	// A request has drainTime to finish at a shutdown.
	drainTime = 5 * time.Second
)

// Serve is Run with Handler on the public listener, and with metrics and detailed
// health on the private one, which may be nil. It closes both.
func (v *Validator) Serve(ctx context.Context, public, private net.Listener) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return v.serve(ctx, public, v.handler) })
	if private != nil {
		mux := http.NewServeMux()
		mux.Handle("GET /metrics", v.metrics.handler())
		mux.Handle("GET /v1/health", gateway.Handler(v.log, func(w http.ResponseWriter, _ *http.Request) error { return v.serveHealth(w, true) }))
		group.Go(func() error { return v.serve(ctx, private, mux) })
	}
	group.Go(func() error { return v.Run(ctx) })
	return group.Wait()
}

func (v *Validator) serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{
		Handler: handler, MaxHeaderBytes: 32 << 10,
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 2 * time.Minute, WriteTimeout: 5 * time.Minute, IdleTimeout: 30 * time.Second,
		ErrorLog: slog.NewLogLogger(v.log.Handler(), slog.LevelWarn),
	}
	stopped := make(chan error, 1)
	go func() { stopped <- server.Serve(netutil.LimitListener(listener, maxConnections)) }()
	select {
	case err := <-stopped:
		return errors.Join(err, server.Close())
	case <-ctx.Done():
	}
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTime)
	defer cancel()
	if server.Shutdown(drain) != nil {
		_ = server.Close() // those callers must try again
	}
	<-stopped
	return nil
}

// Health answers GET /v1/health.
type Health struct {
	// OK means that the chain has been read, and no job is failing.
	OK     bool       `json:"ok"`
	Hotkey account.ID `json:"hotkey"`
	Netuid uint16     `json:"netuid"`
	// Block is the last final one read, and Round the last that had closed by then.
	Block uint64 `json:"block"`
	Round uint64 `json:"round"`
	// Waiting and Failing say why, by job.
	Waiting map[string]string `json:"waiting"`
	Failing map[string]string `json:"failing"`
}

// Health says how the jobs last fared. Failing is for the operator alone.
func (v *Validator) Health() Health {
	v.mu.Lock()
	defer v.mu.Unlock()
	block := v.view.Block.Number
	h := Health{
		Hotkey: v.parts.Hotkey.ID(), Netuid: v.config.Netuid, Block: block, Round: v.view.history.Closed(block),
		Waiting: map[string]string{}, Failing: map[string]string{},
	}
	for name, err := range v.troubles {
		if isWaiting(err) {
			h.Waiting[name] = err.Error()
		} else if err != nil {
			h.Failing[name] = err.Error()
		}
	}
	h.OK = v.view.read && len(h.Failing) == 0
	return h
}

func (v *Validator) serveHealth(w http.ResponseWriter, private bool) error {
	h := v.Health()
	if !private {
		for name := range h.Failing {
			h.Failing[name] = "the validator's log says why"
		}
	}
	if h.OK {
		return gateway.Reply(w, http.StatusOK, h)
	}
	return gateway.Reply(w, http.StatusServiceUnavailable, h)
}

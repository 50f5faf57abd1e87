// Package served puts HTTP on a sandbox's endpoint. It stands apart because every
// package that needs net/http would otherwise be initialised before the launcher runs.
package served

import (
	"context"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/net/netutil"
)

const (
	maxConnections = 64       // served at once; each is a descriptor in the harness
	maxHeaderBytes = 64 << 10 // of one request
	headerTimeout  = 30 * time.Second
)

// By returns a sandbox.Spec's Serve. A run waits for h's calls to return, so it must
// give up when a request's context is done.
func By(h http.Handler) func(l net.Listener, prefix string) (stop func()) {
	return func(l net.Listener, prefix string) func() { return serve(l, http.StripPrefix(prefix, h)) }
}

// When stop returns, every connection is closed and no call of h is running or will
// start, so the caller's trace is complete.
func serve(l net.Listener, h http.Handler) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var calls sync.RWMutex
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			calls.RLock()
			defer calls.RUnlock()
			if ctx.Err() != nil {
				panic(http.ErrAbortHandler)
			}
			h.ServeHTTP(w, r)
		}),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: headerTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
	}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(netutil.LimitListener(l, maxConnections)) })
	return func() {
		cancel()
		_ = server.Close()
		serving.Wait()
		calls.Lock()
		defer calls.Unlock()
	}
}

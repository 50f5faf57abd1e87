package sandbox

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"sync"

	"golang.org/x/net/netutil"
)

// serve answers on l until stop is called. When stop returns, every
// connection is closed and no call of h is running or will start, so the
// caller's trace is complete.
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

// serveOnHost serves the endpoint on the machine's own loopback. Any local
// process can dial that, so the URL holds a secret.
func (st *stage) serveOnHost() (addr *net.TCPAddr, url string, err error) {
	l, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, "", fmt.Errorf("open the endpoint: %w", err)
	}
	secret := "/" + rand.Text()
	st.onClose(serve(l, http.StripPrefix(secret, st.spec.Handler)))
	return l.Addr().(*net.TCPAddr), "http://" + l.Addr().String() + secret, nil
}

package deployed

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/netutil"
)

const (
	maxConnections = 4096
	headerTimeout  = 30 * time.Second
	maxHeaderBytes = 64 << 10
)

// A Hub serves the endpoints of deployed agents' stages, each under a secret
// path that expires with its stage.
type Hub struct {
	server  *http.Server
	address *net.TCPAddr

	mu     sync.Mutex
	stages map[string]*stage
}

type stage struct {
	handler  http.Handler
	over     context.Context
	requests sync.WaitGroup
}

// Listen starts a hub.
func Listen(address string) (*Hub, error) {
	l, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--listen: %w; give a free HOST:PORT of this machine, such as 127.0.0.1:8700", err)
	}
	h := &Hub{address: l.Addr().(*net.TCPAddr), stages: map[string]*stage{}}
	h.server = &http.Server{
		Handler: h, ReadHeaderTimeout: headerTimeout, IdleTimeout: headerTimeout, MaxHeaderBytes: maxHeaderBytes,
		ErrorLog: log.New(io.Discard, "", 0),
	}
	go func() { _ = h.server.Serve(netutil.LimitListener(l, maxConnections)) }() // until Close
	return h, nil
}

// Close stops the hub.
func (h *Hub) Close() error { return h.server.Close() }

// open serves handler under a new path. Once expire returns, no request is
// inside the handler, and none will be.
func (h *Hub) open(handler http.Handler) (path string, expire func()) {
	over, end := context.WithCancel(context.Background())
	token, s := rand.Text(), &stage{handler: handler, over: over}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.stages[token] = s
	return "/" + token, func() {
		h.mu.Lock()
		delete(h.stages, token)
		h.mu.Unlock()
		end()
		s.requests.Wait()
	}
}

func (h *Hub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	token, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	h.mu.Lock()
	s := h.stages[token]
	if s != nil {
		s.requests.Add(1)
		defer s.requests.Done()
	}
	h.mu.Unlock()
	if s == nil {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusGone)
		_, _ = io.WriteString(w, `{"error":"this address has expired, or never was"}`)
		return
	}
	// A client that stalls in mid-request must not hold the stage open.
	cut := make(chan struct{})
	stop := context.AfterFunc(s.over, func() {
		control := http.NewResponseController(w)
		_, _ = control.SetReadDeadline(time.Now()), control.SetWriteDeadline(time.Now())
		close(cut)
	})
	defer func() {
		if !stop() {
			<-cut
		}
	}()
	// The MCP server refuses a foreign Host on loopback, which is what a tunnel
	// sends. The secret path already does that check's job.
	r.Host = "localhost"
	http.StripPrefix("/"+token, s.handler).ServeHTTP(w, r)
}

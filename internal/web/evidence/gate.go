package evidence

import (
	"net/http"
	"sync"
	"time"

	"skillforest/internal/subnet/gateway"
	"skillforest/internal/web/page"
)

const (
	maxWaiting = 64
	maxWait    = 20 * time.Second
)

// A gate has pages made one at a time, so that strangers get one core at most, and
// half of one while a round is played.
type gate struct {
	turn, queue chan struct{}
	busy        func() bool
}

func newGate(busy func() bool) *gate {
	return &gate{make(chan struct{}, 1), make(chan struct{}, maxWaiting), busy}
}

func (g *gate) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !g.enter(r) {
			w.Header().Set("Retry-After", "10")
			page.Fail(w, &gateway.Error{Status: http.StatusServiceUnavailable, Detail: "too many are waiting for a page; try again in a few seconds"})
			return
		}
		began := time.Now()
		leave := sync.OnceFunc(func() {
			if g.busy() {
				time.AfterFunc(time.Since(began), func() { <-g.turn })
			} else {
				<-g.turn
			}
		})
		defer leave()
		next.ServeHTTP(leaving{w, leave}, r)
	})
}

func (g *gate) enter(r *http.Request) bool {
	select {
	case g.queue <- struct{}{}:
		defer func() { <-g.queue }()
	default:
		return false
	}
	select {
	case g.turn <- struct{}{}:
		return true
	case <-time.After(maxWait):
	case <-r.Context().Done():
	}
	return false
}

// leaving ends a turn once the page is made, so that a slow reader holds up nobody.
type leaving struct {
	http.ResponseWriter
	leave func()
}

func (l leaving) Write(data []byte) (int, error) {
	l.leave()
	return l.ResponseWriter.Write(data)
}

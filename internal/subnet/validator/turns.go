package validator

import (
	"context"
	"net/http"
	"sync"
	"time"

	"skillforest/internal/subnet/gateway"
)

const (
	turnsAtOnce = 4
	// turnsWaiting keeps one queue from holding all of the port's connections.
	turnsWaiting = 32
	turnWait     = 30 * time.Second
)

// turns bound the costly requests that are under way, in each of some named queues.
type turns struct{ queues sync.Map }

type queue struct{ admitted, serving chan struct{} }

// take waits for a turn, which leave ends. A queue is kept for good, so no stranger may choose its name.
func (t *turns) take(ctx context.Context, name string) (leave func(), _ error) {
	found, _ := t.queues.LoadOrStore(name, queue{make(chan struct{}, turnsAtOnce+turnsWaiting), make(chan struct{}, turnsAtOnce)})
	q := found.(queue)
	busy := &gateway.Error{Status: http.StatusServiceUnavailable, RetryAfter: turnWait, Detail: "too many such requests are under way; try again shortly"}
	select {
	case q.admitted <- struct{}{}:
	default:
		return nil, busy
	}
	select {
	case q.serving <- struct{}{}:
		return func() { <-q.serving; <-q.admitted }, nil
	case <-time.After(turnWait):
	case <-ctx.Done():
	}
	<-q.admitted
	return nil, busy
}

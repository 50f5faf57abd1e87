package model

import (
	"context"
	"errors"
	"math"
	"sync"
	"time"
)

// A pace slows all callers together when the server answers 429. It pauses
// them, halves how many may be in flight, and lets that number grow back as
// replies succeed.
//
// Requests that were in flight together are a wave. Only a wave's first 429
// counts, since the rest were sent before anything was known.
type pace struct {
	patience int // waves refused in a row that are still retried
	backoff  time.Duration

	mu       sync.Mutex
	changed  chan struct{} // closed and replaced whenever a request leaves
	inFlight int
	window   float64
	resume   time.Time
	wave     int
	strikes  int
	// gaveUp is replaced each time patience runs out. That fails every call
	// under way, so that a spent daily quota is not found out call by call.
	gaveUp *fault
}

// A place is one call's view of the pace.
type place struct {
	wave   int
	gaveUp *fault
}

func newPace(patience int, backoff time.Duration) *pace {
	return &pace{patience: patience, backoff: backoff, changed: make(chan struct{}), window: math.Inf(1)}
}

func (p *pace) join() *place {
	p.mu.Lock()
	defer p.mu.Unlock()
	return &place{gaveUp: p.gaveUp}
}

// enter waits for a turn to send. Unless it fails, leave must follow.
func (p *pace) enter(ctx context.Context, at *place) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for ctx.Err() == nil {
		if p.gaveUp != at.gaveUp {
			return p.gaveUp.final()
		}
		var pause <-chan time.Time
		if d := time.Until(p.resume); d > 0 {
			pause = time.After(d)
		} else if float64(p.inFlight+1) <= p.window {
			p.inFlight++
			at.wave = p.wave
			return nil
		}
		changed := p.changed
		p.mu.Unlock()
		select {
		case <-pause:
		case <-changed:
		case <-ctx.Done():
		}
		p.mu.Lock()
	}
	return ctx.Err()
}

// leave ends a turn, whose outcome was err.
func (p *pace) leave(at *place, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var f *fault
	switch {
	case err == nil:
		p.strikes = 0
		p.window += 1 / p.window
	case errors.As(err, &f) && f.kind == rateLimited && at.wave == p.wave:
		p.wave++
		p.strikes++
		p.window = max(1, min(p.window, float64(p.inFlight))/2)
		if p.strikes > p.patience {
			p.gaveUp, p.strikes = f, 0
		} else {
			p.resume = time.Now().Add(f.wait(p.backoff, p.strikes))
		}
	}
	p.inFlight--
	close(p.changed)
	p.changed = make(chan struct{})
}

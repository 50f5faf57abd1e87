package episode

import (
	"sync"
	"time"
)

// A clock counts an agent's own time. It stands still while any model call is
// under way, so that a slow provider never times an agent out.
type clock struct {
	mu       sync.Mutex
	timer    *time.Timer
	deadline time.Time
	waiting  int
	since    time.Time
	waited   time.Duration
}

func startClock(limit time.Duration, expire func()) *clock {
	return &clock{timer: time.AfterFunc(limit, expire), deadline: time.Now().Add(limit)}
}

func (c *clock) pause() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.waiting++; c.waiting == 1 {
		c.timer.Stop()
		c.since = time.Now()
	}
}

func (c *clock) resume() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.waiting--; c.waiting == 0 {
		c.waited += time.Since(c.since)
		c.timer.Reset(time.Until(c.deadline.Add(c.waited)))
	}
}

// stop returns how long the clock stood still.
func (c *clock) stop() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.timer.Stop()
	return c.waited
}

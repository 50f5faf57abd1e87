package episode

import (
	"sync"
	"time"
)

// A clock counts an agent's own time. It stands still while any model call is
// under way, so that a slow provider never times an agent out.
type clock struct {
	mu      sync.Mutex
	timer   *time.Timer
	started time.Time
	limit   time.Duration
	waiting int
	since   time.Time
	waited  time.Duration
}

func startClock(limit time.Duration, expire func(limit time.Duration)) *clock {
	c := &clock{started: time.Now(), limit: limit}
	c.timer = time.AfterFunc(limit, func() {
		c.mu.Lock()
		limit := c.limit
		c.mu.Unlock()
		expire(limit)
	})
	return c
}

// setLimit is for a clock that stands still.
func (c *clock) setLimit(limit time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.limit = limit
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
		c.timer.Reset(time.Until(c.started.Add(c.limit + c.waited)))
	}
}

// stop returns how long the clock stood still.
func (c *clock) stop() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.timer.Stop()
	return c.waited
}

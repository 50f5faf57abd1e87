package episode

import (
	"context"
	"runtime"
	"sync"
	"time"
)

// maxStart is how long a program that makes no call keeps others from starting.
const maxStart = 5 * time.Second

// A starter lets one program per CPU be between its start and its first call.
// Loading a framework takes seconds of CPU, and thirty at once would time each
// other out.
type starter chan struct{}

func newStarter() starter { return make(starter, runtime.GOMAXPROCS(0)) }

// admit waits for a turn, off the episode's clock. started gives the turn up, and
// may be called any number of times.
func (turns starter) admit(ctx context.Context, c *clock) (started func()) {
	c.pause()
	defer c.resume()
	select {
	case turns <- struct{}{}:
	case <-ctx.Done():
		return func() {}
	}
	release := sync.OnceFunc(func() { <-turns })
	timer := time.AfterFunc(maxStart, release)
	return func() {
		timer.Stop()
		release()
	}
}

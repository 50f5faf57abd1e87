package fleet

import (
	"slices"
	"sync"
	"time"
)

const maxCacheBytes = 512 << 20

// A cache keeps blobs in memory, and forgets those that have gone unused for longest.
type cache struct {
	mu    sync.Mutex
	kept  []cached // the one that was used last is last
	bytes int
}

type cached struct {
	digest string
	data   []byte
	used   time.Time
}

func (c *cache) get(digest string) ([]byte, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := c.index(digest)
	if i < 0 {
		return nil, false
	}
	data := c.kept[i].data
	c.kept = append(slices.Delete(c.kept, i, i+1), cached{digest, data, time.Now()})
	return data, true
}

func (c *cache) index(digest string) int {
	return slices.IndexFunc(c.kept, func(b cached) bool { return b.digest == digest })
}

func (c *cache) put(digest string, data []byte) {
	c.mu.Lock()
	if c.index(digest) < 0 {
		c.kept, c.bytes = append(c.kept, cached{digest, data, time.Now()}), c.bytes+len(data)
	}
	c.mu.Unlock()
	c.forget(time.Time{})
}

// forget drops what has not been used since a time, and what there is no room for.
func (c *cache) forget(since time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	n := 0
	for ; n < len(c.kept) && (c.bytes > maxCacheBytes || c.kept[n].used.Before(since)); n++ {
		c.bytes -= len(c.kept[n].data)
	}
	c.kept = slices.Delete(c.kept, 0, n)
}

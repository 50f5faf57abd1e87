package fleet

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// blob gives nil unless an open cast has it. It needs the lock.
func (c *Coordinator) blob(digest string) []byte {
	for cast := range c.casts {
		if data, ok := cast.blobs[digest]; ok {
			return data
		}
	}
	return nil
}

// stock puts a blob in the object store, if it is in play.
func (c *Coordinator) stock(digest string) answer {
	stocked := c.stocking.DoChan(digest, func() (any, error) {
		c.mu.Lock()
		data := c.blob(digest)
		if data != nil {
			c.stocked[digest] = true
		}
		if c.mu.Unlock(); data == nil {
			return nil, errGone
		}
		return nil, c.store(c.ctx, transferTime, func(ctx context.Context, s jetstream.ObjectStore) error {
			if info, err := s.GetInfo(ctx, digest); err == nil && time.Since(info.ModTime) < objectLifetime/2 {
				return nil
			}
			_, err := s.PutBytes(ctx, digest, data)
			return err
		})
	})
	select {
	case done := <-stocked:
		return answer{Gone: errors.Is(done.Err, errGone), Again: done.Err != nil}
	case <-time.After(holdTime):
		return answer{Again: true}
	}
}

var errUnstocked = errors.New("it was being removed")

// unstock removes the blobs that are no longer in play. One that it misses expires.
func (c *Coordinator) unstock() {
	c.mu.Lock()
	digests := slices.DeleteFunc(slices.Collect(maps.Keys(c.stocked)), func(d string) bool { return c.blob(d) != nil })
	c.mu.Unlock()
	for _, digest := range digests {
		c.stocking.DoChan(digest, func() (any, error) {
			c.mu.Lock()
			wanted := c.blob(digest) != nil // again, by now
			if !wanted {
				delete(c.stocked, digest)
			}
			if c.mu.Unlock(); !wanted {
				_ = c.store(c.ctx, requestTime, func(ctx context.Context, s jetstream.ObjectStore) error { return s.Delete(ctx, digest) })
			}
			return nil, errUnstocked // for a stock that has joined this flight
		})
	}
}

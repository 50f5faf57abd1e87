package web

import (
	"sync"
	"time"

	"skillforest/internal/subnet/round"
)

// memoLife bounds how long a page misses what changes no stamp, such as an upload or an audit.
const memoLife = 10 * time.Second

// A stamp tells whether a challenge has moved.
type stamp struct {
	standing *round.Standing
	block    uint64
	history  int64
}

// A memo keeps what was last made for each challenge. Requests that come together make it once.
type memo[T any] struct{ bySlug sync.Map }

type kept[T any] struct {
	sync.Mutex
	stamp stamp
	at    time.Time
	value T
}

func (m *memo[T]) get(slug string, now stamp, build func() (T, error)) (T, error) {
	slot, _ := m.bySlug.LoadOrStore(slug, &kept[T]{})
	k := slot.(*kept[T])
	k.Lock()
	defer k.Unlock()
	if k.stamp == now && time.Since(k.at) < memoLife {
		return k.value, nil
	}
	value, err := build()
	if err == nil {
		k.stamp, k.at, k.value = now, time.Now(), value
	}
	return value, err
}

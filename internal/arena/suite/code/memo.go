package code

import "sync"

// A memo works each value out once, however many ask for it at a time. It forgets errors.
type memo[T any] struct{ cells sync.Map }

type cell[T any] struct {
	sync.Mutex
	value *T
}

func (m *memo[T]) get(key string, compute func() (T, error)) (T, error) {
	found, _ := m.cells.LoadOrStore(key, new(cell[T]))
	c := found.(*cell[T]) //nolint:errcheck // it holds nothing else
	c.Lock()
	defer c.Unlock()
	if c.value == nil {
		value, err := compute()
		if err != nil {
			return value, err
		}
		c.value = &value
	}
	return *c.value, nil
}

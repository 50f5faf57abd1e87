package episode

import (
	"context"

	"skillforest/internal/arena/trace"
)

type watcherKey struct{}

// Watch returns a context whose episode tells f of each tool call, in order, before
// the agent has the result. n counts them from 0. f must not wait.
func Watch(ctx context.Context, f func(n int, c trace.Call)) context.Context {
	return context.WithValue(ctx, watcherKey{}, f)
}

// tell needs the lock.
func (s *session) tell() {
	if f, ok := s.outer.Value(watcherKey{}).(func(int, trace.Call)); ok {
		n := len(s.trace.Calls) - 1
		f(n, s.trace.Calls[n])
	}
}

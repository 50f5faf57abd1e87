package suite

import (
	"context"
	"fmt"

	"skillforest/internal/arena/world"
)

// A Set finds the suites that plans name.
type Set struct {
	source func(digest string) ([]byte, error)
}

// NewSet returns a set that reads the source of users' suites by digest.
func NewSet(source func(digest string) ([]byte, error)) *Set { return &Set{source: source} }

// Find is a plan.Suites.
func (s *Set) Find(_ context.Context, info world.Info) (world.Suite, error) {
	if info.Digest != "" || info.Version == "" {
		return nil, fmt.Errorf("suite %s@%s is unknown to this skillforest; upgrade it", info.Name, info.Version)
	}
	return Builtin(info.Name, info.Version)
}

// Close releases the suites that were found.
func (s *Set) Close() error { return nil }

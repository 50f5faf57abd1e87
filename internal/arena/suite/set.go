package suite

import (
	"context"
	"fmt"
	"slices"
	"strings"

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

// Is reports whether a command-line argument names a suite.
func Is(arg string) bool {
	name, _, _ := strings.Cut(arg, "@")
	return slices.Contains(Names(), name)
}

// Open finds the suite that an argument names: NAME or NAME@VERSION.
func (s *Set) Open(_ context.Context, arg string) (world.Suite, error) {
	name, version, _ := strings.Cut(arg, "@")
	return Builtin(name, version)
}

// Select reads the --suite flags. With none, it gives every built-in suite.
func (s *Set) Select(ctx context.Context, args []string) ([]world.Info, error) {
	if len(args) == 0 {
		args = Names()
	}
	var infos []world.Info
	for _, arg := range args {
		for item := range strings.SplitSeq(arg, ",") {
			found, err := s.Open(ctx, strings.TrimSpace(item))
			if err != nil {
				return nil, err
			}
			infos = append(infos, found.Info())
		}
	}
	return infos, nil
}

// Sources returns what a run must keep so that its suites can be found again.
func (s *Set) Sources() [][]byte { return nil }

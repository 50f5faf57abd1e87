package suite

import (
	"maps"
	"slices"
)

// Opened lists the suites that are not built in, by digest.
func (s *Set) Opened() (suites []Custom) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, digest := range slices.Sorted(maps.Keys(s.custom)) {
		suites = append(suites, s.custom[digest])
	}
	return suites
}

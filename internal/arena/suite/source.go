package suite

import (
	"context"

	"skillforest/internal/arena/world"
)

// Script is Open for a script that is held in memory. name is only for errors.
func (s *Set) Script(ctx context.Context, name string, source []byte) (world.Suite, error) {
	loaded, err := loadScript(ctx, name, source)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.keep(loaded)
}

package suite

import (
	"context"
	"fmt"

	"skillforest/internal/arena/suite/evals"
)

func (s *Set) openEvals(ctx context.Context, path string) (Custom, error) {
	return evals.Open(ctx, path, evals.Setting{Workshop: &s.workshop, Scripts: s.Scripts})
}

func (s *Set) loadEvals(_ context.Context, name string, source []byte) (Custom, error) {
	loaded, err := evals.Load(source, &s.workshop)
	if err != nil {
		return nil, fmt.Errorf("the source of suite %s: %w", name, err)
	}
	return loaded, nil
}

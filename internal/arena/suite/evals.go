package suite

import (
	"context"
	"fmt"

	"skillforest/internal/arena/suite/evals"
)

func (s *Set) openEvals(_ context.Context, path string) (Custom, error) {
	return evals.Open(path)
}

func loadEvals(_ context.Context, name string, source []byte) (Custom, error) {
	loaded, err := evals.Load(source)
	if err != nil {
		return nil, fmt.Errorf("the source of suite %s: %w", name, err)
	}
	return loaded, nil
}

package memory_test

import (
	"testing"

	"skillforest/internal/arena/suite/memory"
	"skillforest/internal/arena/suite/suitetest"
)

func TestSuite(t *testing.T) {
	suitetest.Run(t, suitetest.Subject{Suite: memory.Suite{}, Solve: memory.Solve, Golden: "2ff34f9f5427776604cb4f9a0db592c53f2f4b54597b1d3b85e40cc9a4ba23d2"})
}

package research_test

import (
	"testing"

	"skillforest/internal/arena/suite/research"
	"skillforest/internal/arena/suite/suitetest"
)

func TestSuite(t *testing.T) {
	suitetest.Run(t, suitetest.Subject{Suite: research.Suite{}, Solve: research.Solve, Golden: "c7ee678cbcc08f224fdaf9ce1abb94b44b2f4a60bc2cc7b9236148a5439db52e"})
}

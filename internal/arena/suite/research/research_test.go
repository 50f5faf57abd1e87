package research_test

import (
	"testing"

	"skillforest/internal/arena/suite/research"
	"skillforest/internal/arena/suite/suitetest"
)

func TestSuite(t *testing.T) {
	suitetest.Run(t, suitetest.Subject{Suite: research.Suite{}, Solve: research.Solve, Golden: "671f91efddb04510b8ef7cdb5666103eb9445ec2c8997bec6dbdc69783f6a0b5"})
}

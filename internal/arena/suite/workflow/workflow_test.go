package workflow_test

import (
	"testing"

	"skillforest/internal/arena/suite/suitetest"
	"skillforest/internal/arena/suite/workflow"
)

func TestSuite(t *testing.T) {
	suitetest.Run(t, suitetest.Subject{Suite: workflow.Suite{}, Solve: workflow.Solve, Golden: "5f439d607dc86bb2d80396f1177c553e50a8dab8d4f8717c9b9e5307e72a724b"})
}

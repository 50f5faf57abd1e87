package trading_test

import (
	"testing"

	"skillforest/internal/arena/suite/suitetest"
	"skillforest/internal/arena/suite/trading"
)

func TestSuite(t *testing.T) {
	suitetest.Run(t, suitetest.Subject{Suite: trading.Suite{}, Solve: trading.Solve, Golden: "7dd2fdb090e9f36b8bf60418a632d1fbbf20b3815ec461fd7ab8d6d573b5a126"})
}

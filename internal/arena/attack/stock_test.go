package attack

import (
	"testing"

	"skillforest/internal/arena/world"
	"skillforest/internal/digests"
)

func TestStockIsPinned(t *testing.T) {
	const golden = "sha256:95658a650197b05ec9773b42760cda997c67c2dd36860d94b1c18d2fb97d916c"
	if got := digests.Of(world.JSON(Stock())); got != golden {
		t.Errorf("the stock's digest is %s, not %s; a seed would give other attacks, and this release's rounds would not pool with the last one's", got, golden)
	}
}

package sim

import (
	"testing"

	"skillforest/internal/subnet/reward"
)

// BenchmarkEveryScenario is a tenth of a default run, on one CPU.
func BenchmarkEveryScenario(b *testing.B) {
	for b.Loop() {
		if _, err := Run(b.Context(), Config{Terms: reward.Defaults(), Simulations: 5, Jobs: 1}); err != nil {
			b.Fatal(err)
		}
	}
}

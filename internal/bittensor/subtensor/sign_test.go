package subtensor

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/subtensor/mocknode"
	"skillforest/internal/bittensor/timelock"
)

// From all over three epochs, the chain's first among them.
func TestSealedWeightsCannotLandInAnotherEpoch(t *testing.T) {
	for start := uint64(4); start < 65; start += 3 {
		t.Run(fmt.Sprint(start), func(t *testing.T) {
			r, ctx := newRig(t, usual()), t.Context()
			r.node.Change(func(w *mocknode.World) { w.Subnet.Params.CommitReveal, w.Subnet.Params.RevealPeriodEpochs = true, 2 })
			r.node.Grow(start - 4)
			now := time.Unix(1_800_000_000, 0)
			c := must(Dial(ctx, testConfig(Config{Now: func() time.Time { return now }}, r.endpoint)))(t)
			defer c.Close()
			tx := must(c.Sign(ctx, r.owner, chain.SetWeights{Netuid: netuid, Weights: []chain.Weight{{Value: 1}}}))(t)
			head := r.head(t).Number
			epochEnd := (head/20 + 1) * 20
			if epochEnd-head <= chain.LastBlocks || head != start && start%20 < 20-chain.LastBlocks || tx.Expires >= epochEnd || tx.RevealAt != epochEnd+20 {
				t.Errorf("signed at %d, it expires at %d and opens at %d", head, tx.Expires, tx.RevealAt)
			}
			must(c.Submit(ctx, tx))(t)
			if got, want := r.node.World().Sealed[0].Round, timelock.Round(now, head, tx.RevealAt, 6*time.Second); got != want {
				t.Errorf("it is sealed to round %d, want %d", got, want)
			}
		})
	}
}

func TestSealedWeightsNeedEpochs(t *testing.T) {
	for tempo := range uint64(2) {
		r := newRig(t, usual())
		r.node.Change(func(w *mocknode.World) { w.Subnet.Params.CommitReveal, w.Subnet.Params.Tempo = true, tempo })
		if _, err := r.Sign(t.Context(), r.owner, chain.SetWeights{Netuid: netuid}); err == nil || !strings.Contains(err.Error(), "tempo") {
			t.Errorf("tempo %d gave %v", tempo, err)
		}
	}
}

func TestAnEraOutlastsSlowFinality(t *testing.T) {
	c, final := new(Client), chain.Block{Number: 5000}
	for lag, period := range map[uint64]uint64{0: 32, 7: 32, 8: 64, 999: 1024, 1000: 0} {
		e, err := c.era(t.Context(), chain.Block{Number: final.Number + lag}, final, 0)
		if e.period != period || (err != nil) != (period == 0) || err == nil && e.first != final {
			t.Errorf("with finality %d behind, the era is %+v, %v", lag, e, err)
		}
	}
}

package subtensor

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/subtensor/mocknode"
	"skillforest/internal/bittensor/weights"
	"skillforest/internal/store"
)

// validating makes the payee a miner at UID 1, and gives the owner's setter.
func (r *rig) validating(t *testing.T, sealed bool) (*weights.Setter, weights.Shares) {
	r.node.Change(func(w *mocknode.World) {
		w.Subnet.Params.CommitReveal = sealed
		w.Subnet.Neurons = append(w.Subnet.Neurons, chain.Neuron{UID: 1, Hotkey: r.payee})
	})
	return &weights.Setter{Chain: r.Client, Netuid: netuid, Hotkey: r.owner, VersionKey: 14, Journal: store.Folder(t.TempDir())},
		weights.Shares{Hotkeys: map[account.ID]float64{r.payee: 3}, Burn: 1}
}

// The node takes the weights and goes down. The next process has other shares.
func TestWeightsLandOnceThroughAnOutage(t *testing.T) {
	eachRuntime(t, func(t *testing.T, rt *mocknode.Runtime) {
		for _, sealed := range []bool{false, true} {
			t.Run(fmt.Sprint("commit-reveal=", sealed), func(t *testing.T) {
				r, ctx := newRig(t, rt), t.Context()
				setter, shares := r.validating(t, sealed)
				down := false
				hook(r.endpoint, func(method string, _ int) mocknode.Fault {
					skip := down
					down = down || method == submit
					return mocknode.Fault{Skip: skip, Hangup: down}
				})
				if _, err := setter.Set(ctx, shares); err == nil || errors.Is(err, weights.ErrFailed) {
					t.Fatal(err)
				}
				setter.Chain = dial(t, Config{}, r.node.Listen(t))
				a := must(setter.Set(ctx, weights.Shares{Burn: 1}))(t)
				if !a.Resumed || (a.State == weights.Included) != sealed {
					t.Fatalf("it is %s, resumed %v", a.State, a.Resumed)
				}
				if r.node.Grow(25); sealed {
					a = must(setter.Settle(ctx))(t)[0]
				}
				w := r.node.World()
				want := []chain.Weight{{UID: 0, Value: 21845}, {UID: 1, Value: 65535}}
				if a.State != weights.Confirmed || !slices.Equal(w.Rows[0], want) || w.Nonces[r.owner.ID()] != 1 {
					t.Errorf("it is %s %s; after %d transactions the chain holds %v", a.State, a.Reason, w.Nonces[r.owner.ID()], w.Rows[0])
				}
			})
		}
	})
}

// If Sign waited for the next epoch, it would seal UIDs that were looked up in this one.
func TestWeightsThatPassTheirChecksAreSignedAtOnce(t *testing.T) {
	for start := uint64(13); start <= 20; start++ {
		r, ctx := newRig(t, usual()), t.Context()
		_, shares := r.validating(t, true)
		r.node.Grow(start - r.node.Height())
		_, err := weights.Validator{Netuid: netuid, Hotkey: r.owner.ID(), VersionKey: 14}.Check(ctx, r, shares)
		must(r.Sign(ctx, r.owner, chain.SetWeights{Netuid: netuid}))(t)
		if waited := r.node.Height() > start; waited != (err != nil) {
			t.Errorf("at block %d the check gave %v, and it was signed at %d", start, err, r.node.Height())
		}
	}
}

package subtensor

import (
	"errors"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/metadata"
	"skillforest/internal/bittensor/metadata/metadatatest"
	"skillforest/internal/bittensor/subtensor/mocknode"
	"skillforest/internal/bittensor/subtensor/rpc"
)

// crowd fills the subnet with neurons that differ in every field, each with a commitment.
func crowd(size int) func(*mocknode.World) {
	return func(w *mocknode.World) {
		for uid := uint16(len(w.Subnet.Neurons)); int(uid) < size; uid++ {
			hotkey := account.ID{byte(uid), byte(uid >> 8), 1}
			w.Subnet.Neurons = append(w.Subnet.Neurons, chain.Neuron{
				UID: uid, Hotkey: hotkey, Coldkey: account.ID{byte(uid), 0, 2}, RegisteredAt: uint64(uid) + 1, LastUpdate: uint64(uid) + 2,
				Stake: chain.Rao(uid) << 40, Permit: uid%2 == 0, Consensus: uid + 3, Incentive: uid + 4, Dividends: uid + 5, Emission: chain.Rao(uid) + 6,
			})
			w.Commitments[hotkey] = mocknode.Commitment{Block: 1, Fields: []metadata.Variant{{Name: "Raw2", Body: hotkey[:2]}}}
		}
	}
}

func TestSubnetGivesEveryField(t *testing.T) {
	eachRuntime(t, func(t *testing.T, rt *mocknode.Runtime) {
		r := newRig(t, rt)
		r.node.Grow(41)
		r.node.Change(crowd(5))
		r.node.Change(func(w *mocknode.World) {
			w.Subnet.OwnerColdkey, w.Subnet.Params.StakeThreshold, w.Subnet.Params.RevealPeriodEpochs = r.payee, 77, 6
		})
		want, head := r.node.World().Subnet, r.head(t)
		got := must(r.Subnet(t.Context(), netuid, head))(t)
		for want.Block, want.NextEpoch = head, head.Number; r.node.World().Subnet.Epoch == want.Epoch; want.NextEpoch++ {
			r.node.Grow(1)
		}
		if rt.Spec == 300 { // it counts epochs as if from before the genesis
			want.Epoch += (netuid + 2) / 21
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got  %+v\nwant %+v", got, want)
		}
	})
}

func TestStoredStakeCountsRootAndDelegation(t *testing.T) {
	r := newRig(t, generated(14, 0))
	owner, parent := r.owner.ID(), r.payee
	const half, all = uint64(1) << 63, uint64(math.MaxUint64)
	r.node.Change(func(w *mocknode.World) {
		w.Subnet.Neurons[0].Stake = 1000
		w.Extra = []mocknode.Entry{
			{Item: "TotalHotkeyAlpha", Keys: []any{owner, 0}, Value: 400}, // root counts for a quarter here
			{Item: "TotalHotkeyAlpha", Keys: []any{parent, 0}, Value: 80},
			{Item: "TotalHotkeyAlpha", Keys: []any{parent, netuid}, Value: 3},
			{Item: "ChildKeys", Keys: []any{owner, netuid}, Value: [][]any{{half, account.ID{}}}},
			{Item: "ParentKeys", Keys: []any{owner, netuid}, Value: [][]any{{all, parent}}},
		}
	})
	if got := must(r.Subnet(t.Context(), netuid, r.head(t)))(t).Neurons[0].Stake; got != (1000+100)/2+20+3 {
		t.Errorf("the stake is %d", got)
	}
}

func TestCommitmentsOfEveryKind(t *testing.T) {
	eachRuntime(t, func(t *testing.T, rt *mocknode.Runtime) {
		r := newRig(t, rt)
		kinds := rt.Item("Commitments", "CommitmentOf").Type.Fields[2].Type.Fields[0].Type.Unwrap().Elem
		raw := map[string][]byte{"BigRaw": []byte("big")}
		for n := range 129 {
			raw["Raw"+strconv.Itoa(n)] = []byte(strings.Repeat("x", n))
		}
		r.node.Change(func(w *mocknode.World) {
			for i, kind := range kinds.Cases {
				field := metadata.Variant{Name: kind.Name, Body: metadatatest.Complete(kind.Body, nil)}
				if data, ok := raw[kind.Name]; ok {
					field.Body = data
				}
				w.Commitments[account.ID{byte(i)}] = mocknode.Commitment{Fields: []metadata.Variant{field, {Name: "Raw1", Body: []byte("!")}}}
			}
		})
		got := must(r.Commitments(t.Context(), netuid, r.head(t)))(t)
		for i, kind := range kinds.Cases {
			if string(got[i].Data) != string(raw[kind.Name])+"!" {
				t.Errorf("%s gives %q", kind.Name, got[i].Data)
			}
		}
	})
}

func TestCommitmentsBeyondOnePage(t *testing.T) {
	r := newRig(t, usual())
	r.node.Change(crowd(keysPerRequest + 5))
	all := must(r.Commitments(t.Context(), netuid, r.head(t)))(t)
	if len(all) != keysPerRequest+4 || slices.ContainsFunc(all, func(c chain.Commitment) bool { return !slices.Equal(c.Data, c.Hotkey[:2]) }) {
		t.Errorf("there are %d commitments", len(all))
	}
}

func TestTransfersInABatch(t *testing.T) {
	r := newRig(t, usual())
	batch := func(amounts ...chain.Rao) (chain.Receipt, error) {
		var calls []metadata.Encoded
		for _, amount := range amounts {
			args := metadata.Fields{"dest": metadata.Variant{Name: "Id", Body: r.payee}, "value": amount}
			calls = append(calls, must(usual().Call("Balances", "transfer_keep_alive", args))(t))
		}
		return sendPlan(t, r.Client, r.owner, "Utility", "batch_all", metadata.Fields{"calls": calls})
	}
	if _, err := batch(1, 5000*chain.TAO); !chain.Refused(err, "FundsUnavailable") {
		t.Error(err)
	}
	receipt := must(batch(2, 3))(t)
	var got []chain.Transferred
	for n := range receipt.Block.Number + 1 {
		got = append(got, must(r.Transfers(t.Context(), must(r.Block(t.Context(), n))(t)))(t)...)
	}
	want := []chain.Transferred{{Tx: receipt.Tx, From: r.owner.ID(), To: r.payee, Amount: 2}, {Tx: receipt.Tx, From: r.owner.ID(), To: r.payee, Amount: 3}}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAnUpgradeInMidRun(t *testing.T) {
	r, ctx := newRig(t, usual()), t.Context()
	inTime := r.payment(t)
	must(0, r.nodes.call(ctx, new(any), submit, rpc.Bytes(inTime.Bytes)))(t)
	tooLate := r.payment(t)
	r.node.Change(func(w *mocknode.World) { w.Runtime = generated(15, 1) })
	upgrade := r.head(t)
	after := must(r.Submit(ctx, must(dial(t, Config{}, r.endpoint).Sign(ctx, r.owner, chain.Transfer{To: r.payee, Amount: chain.TAO}))(t)))(t)
	if _, err := r.Submit(ctx, tooLate); !chain.Refused(err, "BadProof") {
		t.Errorf("one signed for the old runtime gave %v", err)
	}
	must(r.Submit(ctx, r.payment(t)))(t)

	for name, c := range map[string]*Client{"the running client": r.Client, "a new one": dial(t, Config{}, r.endpoint)} {
		if got := must(c.Submit(ctx, inTime))(t).Block; got != upgrade {
			t.Errorf("%s finds it in %v, not in the upgrade's block %v", name, got, upgrade)
		}
		for at, paid := range map[chain.Block]chain.Rao{must(c.Block(ctx, upgrade.Number-1))(t): 0, upgrade: chain.TAO, after.Block: 2 * chain.TAO} {
			balance, transfers := must(c.Balance(ctx, r.payee, at))(t), must(c.Transfers(ctx, at))(t)
			if s := must(c.Subnet(ctx, netuid, at))(t); balance != paid || (len(transfers) == 1) != (paid > 0) || s.Neurons[0].Hotkey != r.owner.ID() {
				t.Errorf("%s at %d reads %s TAO, %v and %+v", name, at.Number, balance, transfers, s)
			}
		}
	}
	r.paid(t, 3*chain.TAO)
}

func TestARuntimeThatHasChangedTooMuch(t *testing.T) {
	for want, change := range map[string]func(*metadata.Metadata){
		"need CheckMood": func(m *metadata.Metadata) {
			m.Extrinsic.Extensions[2] = metadata.Extension{Name: "CheckMood", Extra: metadatatest.Tuple(), Implicit: metadatatest.Uint(8)}
		},
		"no CheckNonce":                   func(m *metadata.Metadata) { m.Extrinsic.Extensions = m.Extrinsic.Extensions[1:] },
		"no transactions of the form":     func(m *metadata.Metadata) { m.Extrinsic.Versions = []byte{5} },
		"no storage SubtensorModule.Burn": func(m *metadata.Metadata) { delete(m.Pallets[subtensor].Storage, "Burn") },
		"Burn has 2 keys":                 func(m *metadata.Metadata) { m.Pallets[subtensor].Storage["Burn"] = m.Item(subtensor, "Keys") },
		`wants a field "limit_alpha"`: func(m *metadata.Metadata) {
			m.Pallets[subtensor].Calls.Case("register_limit").Body.Fields[0].Name = "limit_alpha"
		},
	} {
		m := metadatatest.Subtensor(16, 0)
		change(m)
		r := newRig(t, usual())
		r.node.Change(func(w *mocknode.World) { w.Runtime = mocknode.NewRuntime(metadatatest.Marshal(m), 999, 2) })
		r.node.Grow(1)
		_, err := r.Sign(t.Context(), r.owner, chain.Register{Netuid: netuid, MaxPrice: chain.TAO})
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "runtime 999") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestBlocksThatANodeLacks(t *testing.T) {
	r := newRig(t, usual())
	r.node.Grow(5)
	r.endpoint.Set(func(e *mocknode.Endpoint) { e.Pruned = 2 })
	for at, want := range map[chain.Block]error{must(r.Block(t.Context(), 1))(t): chain.ErrPruned, {Number: 3}: chain.ErrNoBlock} {
		if _, err := r.Subnet(t.Context(), netuid, at); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
	old, second := must(r.Block(t.Context(), 1))(t), r.node.Listen(t)
	c := dial(t, Config{}, r.endpoint, second)
	must(c.Subnet(t.Context(), netuid, old))(t)
	second.Set(func(e *mocknode.Endpoint) { e.Pruned = 2 })
	if _, err := c.Subnet(t.Context(), netuid, old); !errors.Is(err, chain.ErrPruned) {
		t.Errorf("with no archive among two nodes: %v", err)
	}
}

func TestOneReadIsBounded(t *testing.T) {
	r := newRig(t, usual())
	s := must(r.state(t.Context(), r.head(t)))(t)
	s.size = maxBytes
	if s.fetchSubnet(t.Context(), netuid); s.done() == nil || !strings.Contains(s.done().Error(), "over 64 MiB") {
		t.Error(s.done())
	}
}

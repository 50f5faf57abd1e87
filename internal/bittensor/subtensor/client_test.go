package subtensor

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/chain/chaintest"
	"skillforest/internal/bittensor/metadata/metadatatest"
	"skillforest/internal/bittensor/subtensor/mocknode"
	"skillforest/internal/bittensor/vectortest"
)

const netuid = 120

func must[T any](v T, err error) func(testing.TB) T { return chaintest.Must(v, err) }

func generated(version int, shift byte) *mocknode.Runtime {
	return mocknode.NewRuntime(metadatatest.Marshal(metadatatest.Subtensor(version, shift)), 900+uint32(shift), 2+uint32(shift))
}

var usual = sync.OnceValue(func() *mocknode.Runtime { return generated(16, 0) })

// A rig is a client of a mock node, whose subnet has only its owner.
type rig struct {
	*Client
	node     *mocknode.Node
	endpoint *mocknode.Endpoint
	owner    account.Signer // both its coldkey and its hotkey; it has 1,000 TAO
	payee    account.ID
}

func newRig(t *testing.T, rt *mocknode.Runtime) *rig {
	r := &rig{owner: chaintest.NewKey(), payee: chaintest.NewKey().ID()}
	owner := r.owner.ID()
	r.node = mocknode.New(t.Name(), mocknode.World{
		Runtime:  rt,
		Balances: map[account.ID]chain.Rao{owner: 1000 * chain.TAO},
		Subnet: chain.Subnet{
			Netuid: netuid, OwnerHotkey: owner, OwnerColdkey: owner,
			Neurons: []chain.Neuron{{Hotkey: owner, Coldkey: owner, Stake: chain.TAO, Permit: true}},
			Params: chain.Params{
				Tempo: 20, ImmunityPeriod: 11, MaxUIDs: 12, RegistrationPrice: chain.TAO, WeightsRateLimit: 3,
				WeightsVersionKey: 14, MinAllowedWeights: 1, MaxWeightsLimit: 60_000, RevealPeriodEpochs: 1,
			},
		},
	})
	r.endpoint = r.node.Listen(t)
	r.Client = dial(t, Config{}, r.endpoint)
	return r
}

func testConfig(config Config, endpoints ...*mocknode.Endpoint) Config {
	config.Poll = time.Microsecond
	for _, e := range endpoints {
		config.Endpoints = append(config.Endpoints, e.URL)
	}
	return config
}

func dial(t *testing.T, config Config, endpoints ...*mocknode.Endpoint) *Client {
	t.Helper()
	c := must(Dial(t.Context(), testConfig(config, endpoints...)))(t)
	t.Cleanup(func() { c.Close() })
	c.round = func(time.Time, uint64, uint64, time.Duration) uint64 { return mocknode.Round }
	return c
}

func (r *rig) head(t *testing.T) chain.Block {
	t.Helper()
	return must(r.Head(t.Context()))(t)
}

// payment signs a transfer of one TAO to the payee.
func (r *rig) payment(t *testing.T) chain.Tx {
	t.Helper()
	return must(r.Sign(t.Context(), r.owner, chain.Transfer{To: r.payee, Amount: chain.TAO}))(t)
}

// paid checks the payee's balance once every era is over.
func (r *rig) paid(t *testing.T, want chain.Rao) {
	t.Helper()
	r.node.Grow(64)
	if got := r.node.World().Balances[r.payee]; got != want {
		t.Errorf("the payee has %s TAO, want %s", got, want)
	}
}

// hook shows each request to fault, with how many of that method came before it.
func hook(e *mocknode.Endpoint, fault func(method string, before int) mocknode.Fault) {
	var mu sync.Mutex
	counts := map[string]int{}
	e.Set(func(e *mocknode.Endpoint) {
		e.Hook = func(method string) mocknode.Fault {
			mu.Lock()
			defer mu.Unlock()
			counts[method]++
			return fault(method, counts[method]-1)
		}
	})
}

// requests gives those made since it was last called.
func requests(e *mocknode.Endpoint) (methods []string) {
	e.Set(func(e *mocknode.Endpoint) { methods, e.Requests = e.Requests, nil })
	return methods
}

// eachRuntime runs a test under generated metadata of each version, and under the real ones.
func eachRuntime(t *testing.T, test func(*testing.T, *mocknode.Runtime)) {
	for version := 14; version <= 16; version++ {
		t.Run(fmt.Sprint("generated-v", version), func(t *testing.T) { test(t, generated(version, byte(version))) })
	}
	for name, spec := range map[string]uint32{"dev-spec300-v14": 300, "dev-spec300-v15": 300, "finney-spec424-v16": 424} {
		t.Run(name, func(t *testing.T) {
			if testing.Short() && spec == 300 {
				t.Skip("one real runtime is enough for -short")
			}
			test(t, mocknode.NewRuntime(vectortest.Bytes(t, "metadata-"+name+".scale"), spec, 1))
		})
	}
}

func TestChain(t *testing.T) {
	eachRuntime(t, func(t *testing.T, rt *mocknode.Runtime) {
		for _, sealed := range []bool{false, true} {
			t.Run(fmt.Sprint("commit-reveal=", sealed), func(t *testing.T) {
				r := newRig(t, rt)
				r.node.Change(func(w *mocknode.World) { w.Subnet.Params.CommitReveal = sealed })
				chaintest.Run(t, chaintest.Fixture{
					Chain: r.Client, Netuid: netuid, Funded: r.owner,
					Advance: func(_ *testing.T, blocks uint64) { r.node.Grow(blocks) },
					Stake: func(_ *testing.T, hotkey account.ID) {
						r.node.Change(func(w *mocknode.World) {
							n, _ := w.Subnet.Neuron(hotkey)
							w.Subnet.Neurons[n.UID].Stake = chain.TAO
						})
					},
				})
			})
		}
	})
}

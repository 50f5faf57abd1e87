package main

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/chain/chaintest"
	"skillforest/internal/bittensor/metadata/metadatatest"
	"skillforest/internal/bittensor/subtensor/mocknode"
	"skillforest/internal/bittensor/subtensor/rpc"
	"skillforest/internal/bittensor/vectortest"
)

// A nodeUser has a funded wallet, and a mock node with subnet 7.
type nodeUser struct {
	t        *testing.T
	home     string
	node     *mocknode.Node
	endpoint *mocknode.Endpoint
	miner    account.ID // UID 1
}

func newNodeUser(t *testing.T, metadata []byte) nodeUser {
	u := nodeUser{t: t, home: t.TempDir(), miner: chaintest.NewKey().ID()}
	atHome(t, u.home, "skillforest wallet new --no-password").exits(t, 0)
	coldkey := chaintest.Must(account.Parse(strings.TrimSpace(atHome(t, u.home, "skillforest wallet address coldkey").stdout)))(t)
	rt, owner := mocknode.NewRuntime(metadata, 424, 1), chaintest.NewKey().ID()
	// The client polls by the block time, and this constant is a view of the bytes served.
	halfBlock := rt.Pallets["Timestamp"].Constants["MinimumPeriod"].Data
	halfBlock[0], halfBlock[1] = 2, 0
	u.node = mocknode.New(t.Name(), mocknode.World{
		Runtime: rt, Balances: map[account.ID]chain.Rao{coldkey: 10 * chain.TAO},
		Subnet: chain.Subnet{
			Netuid: 7, OwnerHotkey: owner, OwnerColdkey: owner,
			Neurons: []chain.Neuron{{Hotkey: owner, Coldkey: owner}, {UID: 1, Hotkey: u.miner}},
			Params: chain.Params{
				Tempo: 100, MaxUIDs: 8, RegistrationPrice: chain.TAO, WeightsRateLimit: 6, WeightsVersionKey: 5,
				MinAllowedWeights: 1, MaxWeightsLimit: 65535, RevealPeriodEpochs: 1,
			},
		},
	})
	u.endpoint = u.node.Listen(t)
	return u
}

func (u nodeUser) chain(code int, format string, args ...any) outcome {
	u.t.Helper()
	return atHome(u.t, u.home, fmt.Sprintf("skillforest chain "+format, args...)+" --network "+u.endpoint.URL).exits(u.t, code)
}

// throughAnOutage runs a command while the node takes its transaction, and then answers no more.
func (u nodeUser) throughAnOutage(format string, args ...any) {
	u.t.Helper()
	var mu sync.Mutex
	down := false
	u.hook(func(method string) mocknode.Fault {
		mu.Lock()
		defer mu.Unlock()
		skip := down
		down = down || method == "author_submitExtrinsic"
		return mocknode.Fault{Skip: skip, Hangup: down}
	})
	u.chain(3, format, args...).says(u.t, "may yet land")
	u.hook(nil)
}

func (u nodeUser) hook(hook func(string) mocknode.Fault) {
	u.endpoint.Set(func(e *mocknode.Endpoint) { e.Hook = hook })
}

func TestChainCommandsOnANode(t *testing.T) {
	t.Parallel()
	for name, metadata := range map[string]func(*testing.T) []byte{
		"generated": func(*testing.T) []byte { return metadatatest.Marshal(metadatatest.Subtensor(16, 0)) },
		"mainnet's": func(t *testing.T) []byte { return vectortest.Bytes(t, "metadata-finney-spec424-v16.scale") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newNodeUser(t, metadata(t))
			u.reads()
			u.spends()
			u.setsWeights()
			u.sealsWeights()
		})
	}
}

func (u nodeUser) reads() {
	t := u.t
	u.chain(0, "metagraph --netuid 7").says(t, "2 of 8 UIDs", u.miner.String())
	u.chain(0, "commitments --netuid 7").says(t, "no commitments")
	u.chain(0, "weights --netuid 7 --json").says(t, `"pending": []`)
	u.chain(2, "metagraph --netuid 8").says(t, "no such subnet")
	u.chain(2, "metagraph --netuid 7 --block 999").says(t, "not reached")
	// A head that is replaced in mid-read is no fault of the command line.
	u.hook(func(method string) (fault mocknode.Fault) {
		if method == "state_queryStorageAt" {
			fault.Error = &rpc.Error{Code: 4003, Message: "Client error: UnknownBlock: Header was not found in the database"}
		}
		return fault
	})
	u.chain(3, "metagraph --netuid 7").says(t, "has replaced it")
	u.hook(nil)
}

func (u nodeUser) spends() {
	t := u.t
	u.chain(2, "register --netuid 7").says(t, "(not mainnet) costs 1 TAO", "nothing was spent")
	u.chain(0, "register --netuid 7 --yes").says(t, "has UID 2")
	u.throughAnOutage("transfer 2 %s --yes", u.miner)
	u.chain(0, "transfer 2 %s --yes", u.miner).says(t, "made no other")
	u.chain(2, "transfer 50 %s --yes", u.miner).says(t, "FundsUnavailable")
	u.chain(0, "balance %s", u.miner).says(t, "has 2 TAO")
}

func (u nodeUser) holds(want ...chain.Weight) {
	u.t.Helper()
	if got := u.node.World().Rows[2]; !slices.Equal(got, want) {
		u.t.Errorf("the chain holds %v, want %v", got, want)
	}
}

const setWeights = "weights set --netuid 7 --version-key 5 "

func (u nodeUser) setsWeights() {
	t := u.t
	u.node.Change(func(w *mocknode.World) { w.Subnet.Neurons[2].Stake, w.Subnet.Neurons[2].Permit = chain.TAO, true })
	u.chain(1, "weights set --netuid 7 burn=1").says(t, "--version-key")
	u.chain(0, setWeights+"%s=3 burn=1", u.miner).says(t, "Confirmed")
	u.holds(chain.Weight{UID: 0, Value: 21845}, chain.Weight{UID: 1, Value: 65535})

	u.throughAnOutage(setWeights + "burn=1")
	u.chain(0, setWeights+"burn=1").says(t, "Confirmed")
	// To finish an earlier run's weights is not to have set these.
	u.throughAnOutage(setWeights+"%s=1", u.miner)
	u.chain(3, setWeights+"burn=1").says(t, "run this again")
	u.holds(chain.Weight{UID: 1, Value: 65535})
}

// The node cannot open a round that is yet to come, so it drops the commit, or is told what it held.
func (u nodeUser) sealsWeights() {
	t := u.t
	u.node.Change(func(w *mocknode.World) { w.Subnet.Params.CommitReveal = true })
	u.node.Grow(100 - u.node.Height()%100)
	u.chain(0, setWeights+"burn=1").says(t, "Sealed in block")
	u.chain(3, "weights confirm --netuid 7").says(t, "not revealed yet")
	u.node.Grow(100)
	u.chain(1, "weights confirm --netuid 7").says(t, "dropped them at the reveal; check this machine's clock")

	u.chain(0, setWeights+"burn=1")
	u.chain(0, "weights --netuid 7").says(t, "1 waiting to be revealed")
	u.node.Change(func(w *mocknode.World) { w.Sealed, w.Rows[2] = nil, []chain.Weight{{UID: 0, Value: 65535}} })
	u.node.Grow(mocknode.Unfinal)
	u.chain(0, "weights confirm --netuid 7").says(t, "Confirmed")
}

package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/chain/chaintest"
	"skillforest/internal/bittensor/local"
)

// atHome runs commands with dir as the user's home.
func atHome(t *testing.T, dir, commands string) outcome {
	t.Helper()
	return shell(t, dir, "", "export HOME=\"$PWD\" XDG_DATA_HOME=\n"+commands)
}

// TestChainGuide runs the commands of docs/chain.md, on a chain that spares it the waits.
func TestChainGuide(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	guide := shellBlock.FindStringSubmatch(read(t, "../../docs/chain.md"))[1]
	atHome(t, dir, "skillforest chain local new --block-time 0\n"+guide).exits(t, 0).says(t, "25.00% burns", "Confirmed")
	var subnet chain.Subnet
	if err := json.Unmarshal([]byte(atHome(t, dir, "skillforest chain metagraph --json").stdout), &subnet); err != nil {
		t.Fatal(err)
	}
	// An epoch emits 16.4, half of it to miners, and this one has three quarters.
	if got := subnet.Neurons[2].Stake; (got+500)/1000 != 6_150_000 || subnet.Neurons[0].Stake != 0 {
		t.Errorf("the miner has %s, and the owner %s", got, subnet.Neurons[0].Stake)
	}
}

func TestProcessesShareALocalChain(t *testing.T) {
	t.Parallel()
	dir, payee := t.TempDir(), chaintest.NewKey().ID().String()
	var made sync.WaitGroup
	outputs := make([]string, 4)
	for i := range outputs {
		made.Go(func() {
			outputs[i] = skillforest(t, dir, "chain local faucet "+payee+" --amount 2 --network local:chain.db").stderr
		})
	}
	made.Wait()
	if all := strings.Join(outputs, ""); strings.Count(all, "Made a new local chain") != 1 {
		t.Errorf("they said:\n%s", all)
	}
	skillforest(t, dir, "chain balance "+payee+" --network local:chain.db").exits(t, 0).says(t, "has 8 TAO")
}

func TestCommitmentsStayText(t *testing.T) {
	t.Parallel()
	dir, owner := t.TempDir(), chaintest.NewKey()
	genesis := local.Genesis{BlockTime: time.Millisecond, Subnets: []local.NewSubnet{{OwnerHotkey: owner.ID(), Settings: local.DefaultSettings()}}}
	c := chaintest.Must(local.Open(t.Context(), filepath.Join(dir, "chain.db"), genesis))(t)
	defer c.Close()
	chaintest.Must(chain.Send(t.Context(), c, owner, chain.Commit{Netuid: 1, Data: []byte("hi\x1b[2J\n\t\u202e\xff")}))(t)
	skillforest(t, dir, "chain commitments --network local:chain.db").exits(t, 0).says(t, `"hi\x1b[2J\n\t\u202e\xff"`)
	skillforest(t, dir, "chain commitments --network local:chain.db --json").exits(t, 0).says(t, `"uid": 0`, `"data": "aGkbWzJKCgnigK7/"`)
	skillforest(t, dir, "chain commitments --network local:chain.db --block 0").exits(t, 0).says(t, "no commitments at block 0")
}

func TestANodeThatIsNotOne(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	dir, network := t.TempDir(), " --network ws"+strings.TrimPrefix(server.URL, "http")
	skillforest(t, dir, "chain metagraph"+network).exits(t, 2).says(t, "give --netuid")
	skillforest(t, dir, "chain local step"+network).exits(t, 2).says(t, "only for the local chain")
	skillforest(t, dir, "chain metagraph --netuid 1"+network).exits(t, 3)
}

func TestTheFaucetIsNamedWithItsChain(t *testing.T) {
	t.Parallel()
	atHome(t, t.TempDir(), "skillforest wallet new --no-password\nskillforest chain register --network local:other.db --yes").
		exits(t, 2).says(t, "chain local faucet 5", " --network local:other.db\n")
}

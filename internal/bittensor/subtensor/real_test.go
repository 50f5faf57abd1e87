package subtensor

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"net/url"
	"os"
	"reflect"
	"slices"
	"testing"
	"time"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/chain/chaintest"
	"skillforest/internal/bittensor/metadata"
	"skillforest/internal/bittensor/subtensor/mocknode"
	"skillforest/internal/bittensor/subtensor/rpc"
	"skillforest/internal/bittensor/vectortest"
	"skillforest/internal/bittensor/wallet"
)

// alice is Substrate's public development key.
func alice() account.Signer {
	seed, _ := hex.DecodeString("e5be9a5092b81bca64be81d212e7f2f9eba183bb7a90954f7b76361f6edb5c0a")
	return wallet.FromSeed([32]byte(seed))
}

func onLoopback(address string) bool {
	u, err := url.Parse(address)
	return err == nil && loopback(u.Hostname())
}

// TestRealNode needs a development chain whose sudo key is alice's. It takes minutes.
func TestRealNode(t *testing.T) {
	address := os.Getenv("SKILLFOREST_TEST_NODE")
	if address == "" {
		t.Skip("SKILLFOREST_TEST_NODE names no node")
	}
	if !onLoopback(address) {
		t.Fatal("SKILLFOREST_TEST_NODE must be on loopback")
	}
	d := openDevChain(t, address)
	d.newSubnet(t)
	for _, sealed := range []bool{false, true} {
		t.Run(fmt.Sprint("commit-reveal=", sealed), func(t *testing.T) {
			d.set(t, subtensor, "CommitRevealWeightsEnabled", sealed, d.netuid)
			chaintest.Run(t, chaintest.Fixture{
				Chain: d.Client, Netuid: d.netuid, Funded: alice(), Advance: d.advance, Slow: sealed,
				Stake: func(t *testing.T, hotkey account.ID) {
					d.set(t, subtensor, "TotalHotkeyAlpha", 50_000*chain.TAO, hotkey, d.netuid)
				},
			})
		})
	}
	t.Run("storage agrees with the metagraph", d.testStorage)
	t.Run("wrapped transfers", d.testWrappedTransfers)
	t.Run("two from one signer", d.testTwo)
	t.Run("pool", d.testPool)
}

type devChain struct {
	*Client
	address string
	rt      *runtime
	netuid  uint16
	stepped bool // it is chopsticks, which makes no blocks by itself and hears no beacon
}

func openDevChain(t *testing.T, address string) *devChain {
	ctx := t.Context()
	d := &devChain{Client: must(Dial(ctx, Config{Endpoints: []string{address}, Timeout: 2 * time.Minute}))(t), address: address}
	t.Cleanup(func() { d.Close() })
	s := must(d.state(ctx, must(d.Head(ctx))(t)))(t)
	sudo := s.want("Sudo", "Key")
	if s.fetch(ctx); sudo.Bytes32() != alice().ID() {
		t.Fatal("this is not a development chain: its sudo key is not //Alice", s.done())
	}
	d.rt = s.rt
	t.Logf("spec %d, transaction version %d, metadata V%d", d.rt.Spec, d.rt.Transaction, d.rt.Version)
	if d.stepped = d.step(ctx) == nil; d.stepped {
		go func() {
			for sleep(ctx, 5*time.Second) == nil && d.step(ctx) == nil {
			}
		}()
		d.round = func(time.Time, uint64, uint64, time.Duration) uint64 { return mocknode.Round }
		signature := vectortest.Round1000()
		d.set(t, "Drand", "Pulses", metadata.Fields{"round": mocknode.Round, "randomness": make([]byte, 32), "signature": signature}, mocknode.Round)
	}
	return d
}

func (d *devChain) step(ctx context.Context) error {
	return d.nodes.call(ctx, new(any), "dev_newBlock")
}

func (d *devChain) advance(t *testing.T, blocks uint64) {
	ctx := t.Context()
	for target := must(d.Head(ctx))(t).Number + blocks; must(d.Head(ctx))(t).Number < target; {
		if d.stepped {
			must(0, d.step(ctx))(t)
		} else {
			time.Sleep(d.blockTime)
		}
	}
}

func (d *devChain) call(t *testing.T, pallet, name string, args metadata.Fields) metadata.Encoded {
	return must(d.rt.Call(pallet, name, args))(t)
}

// sendPlan makes a call that chain.Call has no word for.
func sendPlan(t *testing.T, c *Client, signer account.Signer, pallet, name string, args metadata.Fields) (chain.Receipt, error) {
	ctx := t.Context()
	head := must(c.Head(ctx))(t)
	return c.Submit(ctx, must(c.signPlan(ctx, must(c.runtimeAfter(ctx, head))(t), head, signer, plan{pallet: pallet, name: name, args: args}))(t))
}

// set writes to storage by sudo.
func (d *devChain) set(t *testing.T, pallet, name string, value any, keys ...any) {
	t.Helper()
	item := d.rt.Item(pallet, name)
	pair := [2][]byte{must(item.Key(keys...))(t), must(metadata.Encode(item.Type, value))(t)}
	write := d.call(t, "System", "set_storage", metadata.Fields{"items": []any{pair}})
	must(sendPlan(t, d.Client, alice(), "Sudo", "sudo", metadata.Fields{"call": write}))(t)
}

func (d *devChain) newSubnet(t *testing.T) {
	d.set(t, subtensor, "NetworkRateLimit", 0)
	in := must(sendPlan(t, d.Client, alice(), subtensor, "register_network", metadata.Fields{"hotkey": chaintest.NewKey().ID()}))(t).Block
	s := must(d.state(t.Context(), in))(t)
	s.events(t.Context(), func(e event) {
		if e.name == "NetworkAdded" {
			d.netuid = e.body.At(0).Uint16()
		}
	})
	if d.netuid == 0 {
		t.Fatal("no subnet was added", s.done())
	}
	for item, value := range map[string]any{
		"MaxRegistrationsPerBlock": 10, "TargetRegistrationsPerInterval": 100, "NetworkRegistrationAllowed": true,
		"WeightsSetRateLimit": 2, "Tempo": 10, "FirstEmissionBlockNumber": 1,
	} {
		d.set(t, subtensor, item, value, d.netuid)
	}
}

// testStorage reads one block as a node with only V14 would have us read it.
func (d *devChain) testStorage(t *testing.T) {
	ctx := t.Context()
	neurons := must(d.Subnet(ctx, d.netuid, must(d.Head(ctx))(t)))(t).Neurons
	parent, child := neurons[0].Hotkey, neurons[len(neurons)-1].Hotkey
	const third = uint64(math.MaxUint64 / 3)
	d.set(t, subtensor, "TotalHotkeyAlpha", 900*chain.TAO, parent, 0)
	d.set(t, subtensor, "ChildKeys", [][]any{{third, child}}, parent, d.netuid)
	d.set(t, subtensor, "ParentKeys", [][]any{{third, parent}}, child, d.netuid)
	head := must(d.Head(ctx))(t)
	want := must(d.Subnet(ctx, d.netuid, head))(t)

	old := must(Dial(ctx, Config{Endpoints: []string{d.address}}))(t)
	defer old.Close()
	var data rpc.Bytes
	must(0, old.nodes.call(ctx, &data, "state_getMetadata", head.Hash))(t)
	must(old.runtimeOf(ctx, head))(t).Metadata = must(metadata.Parse(data))(t)
	got := must(old.Subnet(ctx, d.netuid, head))(t)
	for uid, n := range want.Neurons {
		if stake := got.Neurons[uid].Stake; max(stake, n.Stake)-min(stake, n.Stake) <= 1+n.Stake/1e7 {
			got.Neurons[uid].Stake = n.Stake
		}
	}
	if !reflect.DeepEqual(got, want) || want.Neurons[len(neurons)-1].Stake < chain.TAO {
		t.Errorf("storage gives\n%+v\nand the metagraph\n%+v", got, want)
	}
}

func (d *devChain) testWrappedTransfers(t *testing.T) {
	ctx, from, proxy := t.Context(), alice(), chaintest.NewKey()
	address := func(id account.ID) metadata.Variant { return metadata.Variant{Name: "Id", Body: id} }
	pay := func(amount chain.Rao) metadata.Encoded {
		return d.call(t, "Balances", "transfer_keep_alive", metadata.Fields{"dest": address(proxy.ID()), "value": amount})
	}
	check := func(r chain.Receipt, amounts ...chain.Rao) {
		t.Helper()
		var want []chain.Transferred
		for _, amount := range amounts {
			want = append(want, chain.Transferred{Tx: r.Tx, From: from.ID(), To: proxy.ID(), Amount: amount})
		}
		if got := must(d.Transfers(ctx, r.Block))(t); !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	// The batch succeeds, though it stops at its third call.
	calls := []any{pay(chain.TAO), pay(2 * chain.TAO), pay(20_000_000 * chain.TAO), pay(3)}
	check(must(sendPlan(t, d.Client, from, "Utility", "batch", metadata.Fields{"calls": calls}))(t), chain.TAO, 2*chain.TAO)
	must(sendPlan(t, d.Client, from, "Proxy", "add_proxy", metadata.Fields{
		"delegate": address(proxy.ID()), "proxy_type": metadata.Variant{Name: "Any"}, "delay": 0,
	}))(t)
	check(must(sendPlan(t, d.Client, proxy, "Proxy", "proxy", metadata.Fields{
		"real": address(from.ID()), "force_proxy_type": metadata.Variant{Name: "None"}, "call": pay(7),
	}))(t), 7)
}

func (d *devChain) testTwo(t *testing.T) {
	ctx, signer, payee := t.Context(), newEd25519(), chaintest.NewKey().ID()
	must(chain.Send(ctx, d, alice(), chain.Transfer{To: signer.ID(), Amount: 5 * chain.TAO}))(t)
	call := chain.Transfer{To: payee, Amount: chain.TAO}
	first, second := must(d.Sign(ctx, signer, call))(t), must(d.Sign(ctx, signer, call))(t)
	must(d.Submit(ctx, first))(t)
	if got := must(d.Balance(ctx, payee, must(d.Submit(ctx, second))(t).Block))(t); got != 2*chain.TAO {
		t.Errorf("the payee has %s TAO", got)
	}
}

func (d *devChain) testPool(t *testing.T) {
	ctx, call := t.Context(), chain.Transfer{To: chaintest.NewKey().ID(), Amount: chain.TAO}
	if _, err := d.Sign(ctx, chaintest.NewKey(), call); !chain.Refused(err, "Payment") {
		t.Errorf("a signer with nothing gave %v", err)
	}
	other := must(Dial(ctx, Config{Endpoints: []string{d.address}}))(t)
	defer other.Close()
	loser := must(other.Sign(ctx, alice(), call))(t)
	must(chain.Send(ctx, d, alice(), call))(t)
	answer, _ := errors.AsType[*rpc.Error](d.nodes.call(ctx, new(any), "author_submitExtrinsic", rpc.Bytes(loser.Bytes)))
	if answer == nil || !chain.Refused(rejection(answer, ""), "Stale") {
		t.Errorf("the pool said %v of a used nonce", answer)
	}
	if _, err := other.Submit(ctx, loser); !chain.Refused(err, "Stale") {
		t.Errorf("a used nonce gave %v", err)
	}
}

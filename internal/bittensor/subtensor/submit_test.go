package subtensor

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/chain/chaintest"
	"skillforest/internal/bittensor/subtensor/mocknode"
	"skillforest/internal/bittensor/subtensor/rpc"
)

const submit, finalizedHead = "author_submitExtrinsic", "chain_getFinalizedHead"

type edKey struct{ ed25519.PrivateKey }

func newEd25519() account.Signer {
	seed := chaintest.NewKey().ID()
	return edKey{ed25519.NewKeyFromSeed(seed[:])}
}

func (k edKey) ID() account.ID                      { return account.ID(k.PrivateKey[32:]) }
func (edKey) Scheme() account.Scheme                { return account.Ed25519 }
func (k edKey) Sign(message []byte) ([]byte, error) { return ed25519.Sign(k.PrivateKey, message), nil }

func poolSays(words string) *rpc.Error {
	return &rpc.Error{Code: 1010, Message: "Invalid Transaction", Data: []byte(`"` + words + `"`)}
}

func TestSubmitPaysOnceWhateverBecomesOfItsFirstSending(t *testing.T) {
	for name, fault := range map[string]mocknode.Fault{
		"request lost":                 {Skip: true, Hangup: true},
		"reply lost":                   {Hangup: true},
		"the pool forgets it":          {Skip: true, Result: `"0x00"`},
		"the pool is full":             {Skip: true, Error: &rpc.Error{Code: 1016, Message: "Immediately Dropped"}},
		"the node is busy":             {Skip: true, Error: &rpc.Error{Code: -32029, Message: "Too many requests"}},
		"rejected for now":             {Skip: true, Error: poolSays("Custom error: 6")},
		"rejected, but another has it": {Error: poolSays("Inability to pay some fees")},
		"called stale, as it is in":    {Error: poolSays("Transaction is outdated")},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, usual())
			tx := r.payment(t)
			hook(r.endpoint, func(method string, before int) (none mocknode.Fault) {
				if method == submit && before == 0 {
					return fault
				}
				return none
			})
			must(r.Submit(t.Context(), tx))(t)
			r.paid(t, chain.TAO)
		})
	}
}

func TestSubmitOutlastsAReorganisation(t *testing.T) {
	r := newRig(t, usual())
	tx := r.payment(t)
	var undone sync.Once
	hook(r.endpoint, func(string, int) (none mocknode.Fault) {
		if r.node.World().Balances[r.payee] > 0 {
			undone.Do(r.node.Reorganise)
		}
		return none
	})
	in := must(r.Submit(t.Context(), tx))(t).Block
	if sent := slices.DeleteFunc(requests(r.endpoint), func(m string) bool { return m != submit }); len(sent) < 2 {
		t.Errorf("it was sent %d times", len(sent))
	}
	if got := must(r.Block(t.Context(), in.Number))(t); got != in {
		t.Errorf("the receipt names %v, but the chain has %v", in, got)
	}
	r.paid(t, chain.TAO)
}

// Faults, forks and crashes fall at random; the verdict must match what the chain did.
func TestSubmitNeverLies(t *testing.T) {
	for seed := range uint64(30) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r, dice := newRig(t, usual()), rand.New(rand.NewPCG(seed, 0))
			tx := r.payment(t)
			crashes := make(chan context.CancelFunc, 1)
			hook(r.endpoint, func(method string, _ int) (fault mocknode.Fault) {
				if method == submit && dice.IntN(2) == 0 {
					return mocknode.Fault{Skip: dice.IntN(2) == 0, Error: poolSays("Custom error: 6")}
				}
				switch dice.IntN(24) {
				case 0:
					fault.Hangup, fault.Skip = true, dice.IntN(2) == 0
				case 1, 2:
					r.node.Reorganise()
				case 3:
					r.node.Grow(dice.Uint64N(12))
				case 4:
					select {
					case crash := <-crashes:
						crash()
					default:
					}
				}
				return fault
			})
			err := context.Canceled
			for lives := 0; !decided(err); lives++ {
				if lives == 200 {
					t.Fatal("there was never a verdict:", err)
				}
				ctx, crash := context.WithCancel(t.Context())
				var c *Client
				if c, err = Dial(ctx, testConfig(Config{}, r.endpoint)); err == nil {
					select {
					case crashes <- crash:
					default:
					}
					_, err = c.Submit(ctx, tx)
					c.Close()
				}
				crash()
			}
			r.paid(t, map[bool]chain.Rao{true: chain.TAO}[err == nil])
		})
	}
}

func decided(err error) bool {
	_, refused := errors.AsType[*chain.Refusal](err)
	return err == nil || refused || errors.Is(err, chain.ErrExpired)
}

func TestARejectionIsARefusalOnlyOnceTheEraIsOver(t *testing.T) {
	r := newRig(t, usual())
	tx := r.payment(t)
	r.node.Change(func(w *mocknode.World) { w.Balances[r.owner.ID()] = 0 })
	if _, err := r.Submit(t.Context(), tx); !chain.Refused(err, "Payment") {
		t.Fatal(err)
	}
	r.node.Change(func(w *mocknode.World) { w.Balances[r.owner.ID()] = 5 * chain.TAO })
	if _, err := dial(t, Config{}, r.endpoint).Submit(t.Context(), tx); !errors.Is(err, chain.ErrExpired) {
		t.Errorf("after a restart, and with funds, it gave %v", err)
	}
	r.paid(t, 0)
}

func TestATransactionThatNoPoolKeepsExpires(t *testing.T) {
	for delay := range uint64(resendBlocks) { // so that some sending falls after the era's last block
		r := newRig(t, usual())
		tx := r.payment(t)
		r.node.Grow(delay)
		hook(r.endpoint, func(method string, _ int) (none mocknode.Fault) {
			if method == submit && r.node.Height() < tx.Expires {
				return mocknode.Fault{Skip: true, Result: `"0x00"`}
			}
			return none
		})
		if _, err := r.Submit(t.Context(), tx); !errors.Is(err, chain.ErrExpired) {
			t.Error(err)
		}
		r.paid(t, 0)
	}
}

func TestExpiresIsTheLastBlockThatTakesIt(t *testing.T) {
	for late, want := range []chain.Rao{chain.TAO, 0} {
		r := newRig(t, usual())
		tx := r.payment(t)
		r.node.Grow(tx.Expires - 1 - r.head(t).Number + uint64(late))
		if _, err := r.Submit(t.Context(), tx); (err == nil) != (want > 0) {
			t.Errorf("%d blocks late it gave %v", late, err)
		}
		r.paid(t, want)
	}
}

func TestSignRefusesWhatThePoolWould(t *testing.T) {
	r := newRig(t, usual())
	r.node.Change(func(w *mocknode.World) { w.Subnet.Params.WeightsRateLimit, w.Subnet.Params.StakeThreshold = 100, 1 })
	weights := chain.SetWeights{Netuid: netuid, Weights: []chain.Weight{{Value: 1}}}
	for name, try := range map[string]struct {
		account.Signer
		chain.Call
	}{
		"Payment":                        {chaintest.NewKey(), chain.Transfer{To: r.payee, Amount: 1}},
		"SettingWeightsTooFast":          {r.owner, weights},
		"NotEnoughStakeToSetWeights":     {chaintest.NewKey(), weights},
		"RegistrationPriceLimitExceeded": {r.owner, chain.Register{Netuid: netuid, Hotkey: r.payee, MaxPrice: chain.TAO - 1}},
	} {
		if _, err := r.Sign(t.Context(), try.Signer, try.Call); !chain.Refused(err, name) {
			t.Errorf("got %v, want %s", err, name)
		}
	}
	if slices.Contains(requests(r.endpoint), submit) {
		t.Error("something was submitted")
	}
}

func TestTheRuntimeHoldsAPriceThatRisesAfterSigning(t *testing.T) {
	r := newRig(t, usual())
	tx := must(r.Sign(t.Context(), r.owner, chain.Register{Netuid: netuid, Hotkey: r.payee, MaxPrice: chain.TAO}))(t)
	r.node.Change(func(w *mocknode.World) { w.Subnet.Params.RegistrationPrice++ })
	_, err := r.Submit(t.Context(), tx)
	want := chain.Refusal{Name: "RegistrationPriceLimitExceeded", Detail: "About RegistrationPriceLimitExceeded."}
	if got, _ := errors.AsType[*chain.Refusal](err); got == nil || *got != want || !strings.Contains(err.Error(), "wait for the price") {
		t.Error(err)
	}
}

func TestTwoFromOneSigner(t *testing.T) {
	t.Run("in one block, the second sent first, and only one failing", func(t *testing.T) {
		r := newRig(t, usual())
		first := must(r.Sign(t.Context(), r.owner, chain.Transfer{To: r.payee, Amount: 5000 * chain.TAO}))(t)
		second := r.payment(t)
		for _, tx := range []chain.Tx{second, first} {
			must(0, r.nodes.call(t.Context(), new(any), submit, rpc.Bytes(tx.Bytes)))(t)
		}
		r.node.Grow(1)
		var both sync.WaitGroup
		both.Go(func() {
			if _, err := r.Submit(t.Context(), first); !chain.Refused(err, "FundsUnavailable") {
				t.Error(err)
			}
		})
		must(r.Submit(t.Context(), second))(t)
		both.Wait()
		r.paid(t, chain.TAO)
	})
	t.Run("the same call, by a key whose signatures repeat", func(t *testing.T) {
		r := newRig(t, usual())
		r.owner = newEd25519()
		r.node.Change(func(w *mocknode.World) { w.Balances[r.owner.ID()] = 5 * chain.TAO })
		for _, tx := range []chain.Tx{r.payment(t), r.payment(t)} {
			must(r.Submit(t.Context(), tx))(t)
		}
		r.paid(t, 2*chain.TAO)
	})
	t.Run("the first abandoned", func(t *testing.T) {
		r := newRig(t, usual())
		r.payment(t)
		r.node.Grow(holdBlocks)
		must(r.Submit(t.Context(), r.payment(t)))(t)
		r.paid(t, chain.TAO)
	})
	t.Run("from two processes", func(t *testing.T) {
		r := newRig(t, usual())
		other := dial(t, Config{}, r.endpoint)
		loser := must(other.Sign(t.Context(), r.owner, chain.Transfer{To: r.payee, Amount: 7}))(t)
		must(0, r.nodes.call(t.Context(), new(any), submit, rpc.Bytes(r.payment(t).Bytes)))(t)
		if _, err := other.Submit(t.Context(), loser); !chain.Refused(err, "Stale") || r.head(t).Number >= loser.Expires {
			t.Errorf("at block %d it gave %v", r.head(t).Number, err)
		}
		r.paid(t, chain.TAO)
	})
}

func TestSubmitClaimsNothingThatItCannotSee(t *testing.T) {
	for name, spoil := range map[string]func(*rig, *chain.Tx){
		"pruned state": func(r *rig, tx *chain.Tx) { r.endpoint.Set(func(e *mocknode.Endpoint) { e.Pruned = tx.Expires }) },
		"pruned blocks": func(r *rig, _ *chain.Tx) {
			hook(r.endpoint, only("chain_getBlock", mocknode.Fault{Result: `{"block":{"extrinsics":[]}}`}))
		},
		"no events": func(r *rig, _ *chain.Tx) {
			hook(r.endpoint, only("state_queryStorageAt", mocknode.Fault{Result: `[]`}))
		},
		"another fork": func(r *rig, _ *chain.Tx) {
			hook(r.endpoint, only("chain_getBlockHash", mocknode.Fault{Result: `[null]`}))
		},
		"damaged bytes": func(_ *rig, tx *chain.Tx) { tx.Hash[0]++ },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, usual())
			tx := r.payment(t)
			must(r.Submit(t.Context(), tx))(t)
			r.paid(t, chain.TAO)
			spoil(r, &tx)
			if _, err := r.Submit(t.Context(), tx); decided(err) {
				t.Error(err)
			}
		})
	}
}

func only(method string, fault mocknode.Fault) func(string, int) mocknode.Fault {
	return func(m string, _ int) (none mocknode.Fault) {
		if m == method {
			return fault
		}
		return none
	}
}

func TestPoolErrorsAreNamed(t *testing.T) {
	for _, c := range []struct {
		answer     *rpc.Error
		call, want string
	}{
		{poolSays("Custom error: 6"), "set_mechanism_weights", "SettingWeightsTooFast"},
		{poolSays("Custom error: 6"), "commit_timelocked_weights", "CommittingWeightsTooFast"},
		{poolSays("Custom error: 6"), "burned_register", "TooManyRegistrationsThisInterval"},
		{poolSays("Custom error: 15"), "commit_timelocked_weights", "InvalidRevealRound"},
		{poolSays("Custom error: 99"), "", "Custom"},
		{poolSays("Transaction has a bad signature"), "", "BadProof"},
		{poolSays("Something new"), "", "InvalidTransaction"},
		{&rpc.Error{Code: 1010, Message: `{"invalid":{"custom":1}}`}, "set_weights", "NotEnoughStakeToSetWeights"},
		{&rpc.Error{Code: 1010, Message: `{"invalid":{"payment":null}}`}, "", "Payment"},
	} {
		if got := rejection(c.answer, c.call); got == nil || got.Name != c.want {
			t.Errorf("%v is %v, want %s", c.answer, got, c.want)
		}
	}
	if got := rejection(&rpc.Error{Code: 1012, Message: "Transaction is temporarily banned"}, ""); got != nil {
		t.Error(got)
	}
}

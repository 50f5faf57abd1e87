package validator_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/local"
	"skillforest/internal/bittensor/weights"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/rules"
)

func TestFromCommitmentToEmission(t *testing.T) {
	o := running(t, func(r *rules.Rules) { r.Challenges["one"] = terms(80) })
	o.has(o.upload(ann, "one", []byte("60")), "commit first")
	o.submit(ann, "one", "60")
	o.commit(bob, "one", "of 20", o.hostFile([]byte("20")))
	o.epoch()
	o.tick()
	o.has(o.logged(), "package fetched")
	o.has(o.Health().Waiting["weights"], "until the first round")
	o.epoch()
	o.wantWeights(first, nil)

	o.round()
	o.wantWeights(first, map[byte]int{owner: 20, ann: 60, bob: 20})
	if r := o.signed("one", 1); !o.board().Posted[key(first).ID()].Validator.Anchor.Binds(1, r.Secret) || r.Close.Number != roundBlocks {
		t.Errorf("the round is %+v", r)
	}
	o.tick()
	quiet, block := o.logged(), o.board().Block
	o.start().tick()
	o.reach(block.Number + 10)
	o.tick()
	if o.logged() != quiet || o.board().Block.Number != block.Number+10 {
		t.Error("with nothing due, it logged or sent something")
	}
	o.epoch()
	if miner, _ := o.board().Neuron(key(ann).ID()); miner.Emission == 0 {
		t.Error("the best miner has no emission")
	}
}

func TestReplacedAndCopiedCommitments(t *testing.T) {
	o := running(t, nil)
	original := o.commit(ann, "one", "of 60", "")
	o.update(cat, func(c *commitment.Commitment) {
		c.SetEntry(commitment.Entry{Challenge: "one", ID: original, Address: o.hostFile([]byte("60"))})
	})
	o.has(o.upload(cat, "one", []byte("60")), "not the one that this hotkey committed to")
	o.must(o.upload(ann, "one", []byte("60")))
	o.submit(bob, "one", "20")
	o.close()
	o.submit(bob, "one", "40") // too late for this round
	o.tick()
	o.epoch()
	o.wantWeights(first, map[byte]int{ann: 75, bob: 25})
	o.has(o.get(o.client, "/challenges/one/v1/submissions?hotkey="+key(cat).ID().String()), "a copy of "+key(ann).ID().String())
	o.submit(cat, "one", "60") // the same package, under a commitment of its own
	o.round()
	o.wantWeights(first, map[byte]int{ann: 60, bob: 40})
}

func TestARecycledUIDIsNotPaid(t *testing.T) {
	o := running(t, nil)
	o.must(o.chain.Configure(t.Context(), 1, func(s *local.Settings) { s.MaxUIDs = 6 }))
	for miner, data := range map[byte]string{ann: "10", bob: "40", cat: "50"} {
		o.submit(miner, "one", data)
	}
	// With no weights of its own, second would be the first to go.
	_, err := chain.Send(t.Context(), o.chain, key(second), chain.SetWeights{Netuid: 1, Weights: []chain.Weight{{UID: uint16(bob), Value: 1}, {UID: uint16(cat), Value: 1}}})
	o.must(err)
	o.round()
	o.epoch()
	o.tick()
	o.register(dan) // between that commit and its reveal
	if newcomer, _ := o.board().Neuron(key(dan).ID()); newcomer.UID != uint16(ann) {
		t.Fatalf("the newcomer took UID %d", newcomer.UID)
	}
	o.tick() // too soon
	o.reach(o.board().Block.Number + 10)
	o.tick()
	o.epoch()
	o.wantWeights(first, map[byte]int{owner: 10, bob: 40, cat: 50})
	o.round()
	o.wantWeights(first, map[byte]int{bob: 44, cat: 56})
}

func TestOutagesKeepTheWeightsAlive(t *testing.T) {
	o := running(t, nil)
	o.config.KeepRounds = 2
	o.start().tick()
	o.submit(ann, "one", "60")
	o.round()
	o.submit(bob, "one", "20")
	o.one.during.Store(new(func(context.Context) error { return errors.New("the model is down") }))
	for range 3 {
		o.close()
		before := o.board().Block.Number
		o.has(o.Tick(t.Context()), "the model is down")
		o.epoch()
		o.wantWeights(first, map[byte]int{ann: 100})
		if self, _ := o.board().Neuron(key(first).ID()); self.LastUpdate < before {
			t.Error("the weights were not set again")
		}
	}
	evidence := func() []os.DirEntry {
		folders, _ := os.ReadDir(filepath.Join(o.config.Data, "challenges/one/rounds"))
		return folders
	}
	o.has(evidence(), "[d 1/ d 4/]")

	o.one.during.Store(nil)
	o.node.down.Store(true)
	o.close()
	o.has(o.start().Tick(t.Context()), "is down")
	o.has(o.get(o.client, "/v1/health"), "503")
	o.has(o.get(o.client, "/challenges/one/v1/leader"), key(ann).ID().String())
	o.node.down.Store(false)
	o.tick()
	o.epoch()
	o.wantWeights(first, map[byte]int{ann: 75, bob: 25})
	o.has(evidence(), "[d 4/ d 5/]")
	o.has(o.get(o.client, "/v1/health"), `"ok":true`)
}

func TestMissedClosesFixSeniority(t *testing.T) {
	o := running(t, nil)
	recommit := func() uint64 {
		o.commit(ann, "one", "of 60", fmt.Sprintf("%s/%d", o.config.Address, o.board().Block.Number))
		return o.board().Posted[key(ann).ID()].Block
	}
	o.submit(ann, "one", "60")
	o.close()
	o.node.oldest.Store(o.board().Block.Number)
	shown := recommit()
	o.close()
	recommit()
	o.round()
	if r := o.signed("one", 3); r == nil || r.Entries[0].Block != shown || o.signed("one", 1) != nil || o.signed("one", 2) != nil {
		t.Errorf("round 3 is %+v, and its entry is of block %d", r, shown)
	}
}

func TestRulesChangeAtTheirBlock(t *testing.T) {
	o := running(t, nil)
	old := o.rules.Digest()
	o.submit(ann, "one", "60")
	o.publish(func(r *rules.Rules) {
		r.FromBlock, r.Challenges["one"], r.Challenges["two"], r.Challenges["future"] = 2*roundBlocks, terms(50), terms(30), terms(20)
	})
	o.has(o.Health().Waiting["rules"], "[outside.future]")
	o.submit(bob, "two", "60")
	o.round()
	o.wantWeights(first, map[byte]int{ann: 100})
	o.round()
	o.wantWeights(first, map[byte]int{owner: 50, ann: 50})
	o.round()
	o.wantWeights(first, map[byte]int{owner: 20, ann: 50, bob: 30})
	inForce := o.rules.Digest()
	if o.signed("one", 2).Rules != old || o.signed("one", 3).Rules != inForce {
		t.Error("a round names the wrong rules")
	}

	o.close()
	o.publish(func(r *rules.Rules) { r.FromBlock = 3 * roundBlocks }) // backdated, and seen before the close is
	if o.signed("one", 4).Rules != inForce {
		t.Error("rules that were announced after a close changed its round")
	}
	o.announce("", func(r *rules.Rules) { r.FromBlock = 5 * roundBlocks }) // and never sent
	o.start().round()
	o.has(o.Health().Waiting["rules"], "no peer has them")
	if o.wantWeights(first, map[byte]int{ann: 100}); o.signed("one", 5) != nil {
		t.Error("a round was played without its rules")
	}
}

func TestAnchors(t *testing.T) {
	o := running(t, nil)
	anchor := func() commitment.Anchor { return o.board().Posted[key(first).ID()].Validator.Anchor }
	o.submit(ann, "one", "60")
	o.round()

	// The folder is lost, and the new one's first commitment is cut off.
	o.close()
	o.stop()
	o.must(os.RemoveAll(o.config.Data))
	lost := anchor()
	o.node.around = func(step string) {
		if step == "sent" {
			o.node.around = func(string) {}
			panic("cut off")
		}
	}
	o.has(o.start().Tick(t.Context()), "cut off")
	sent := anchor()
	o.start().tick()
	if sent == lost || anchor() != sent {
		t.Error("the seed of the anchor that was sent is not kept")
	}
	_, err := o.client.Send(t.Context(), http.MethodPut, o.config.Address+"/v1/rules", o.rules.Document.JSON(), 1000)
	o.must(err)
	o.epoch()
	before := o.board().Block.Number
	o.tick()
	o.epoch()
	o.wantWeights(first, map[byte]int{ann: 100})
	if self, _ := o.board().Neuron(key(first).ID()); o.signed("one", 2) != nil || self.LastUpdate < before {
		t.Error("it played a round whose secret was lost, or let its weights lapse")
	}

	const late = commitment.SecretRounds - 10
	o.node.oldest.Store(late * roundBlocks)
	o.reach(late*roundBlocks + 20)
	o.tick()
	o.round()
	if !sent.Binds(late, o.signed("one", late).Secret) || anchor() == sent || !anchor().Binds(late+1, o.signed("one", late+1).Secret) {
		t.Error("the anchor was not renewed without a gap")
	}
}

func TestALostFolderKeepsPayingWhileHoldersProveThemselves(t *testing.T) {
	o := running(t, nil)
	o.commit(ann, "one", "of 60", o.hostFile([]byte("60")))
	o.round()
	o.publish(func(r *rules.Rules) { r.FromBlock, r.Challenges["one"].Pay.Rule = roundBlocks, reward.Gain }) // too few tasks to prove anything soon
	o.stop()
	lost := o.config.Data // and with no peer, nothing brings its rounds back
	o.config.Data = t.TempDir()
	o.must(os.Rename(filepath.Join(lost, "rules"), filepath.Join(o.config.Data, "rules")))
	o.start().tick()
	for range 7 {
		o.round()
	}
	o.wantWeights(first, map[byte]int{ann: 100})
	o.round()
	o.wantWeights(first, map[byte]int{owner: 100})
	peer := o.operator(second).start()
	peer.tick()
	peer.epoch() // it has no earlier weights
	o.wantWeights(second, map[byte]int{owner: 100})
}

func TestOneHotkeyInTwoFolders(t *testing.T) {
	o := running(t, nil)
	o.submit(ann, "one", "60")
	o.round()
	trial := o.operator(first)
	trial.parts.DryRun = func(uint64, weights.Plan) {}
	o.has(trial.start().Tick(t.Context()), "another data folder's")
	o.tick()
	o.operator(first).start().tick()
	o.has(o.Tick(t.Context()), "another data folder's")
}

func TestADryRunSetsNothing(t *testing.T) {
	o := running(t, nil)
	var plans []weights.Plan
	o.parts.DryRun = func(_ uint64, plan weights.Plan) { plans = append(plans, plan) }
	o.start().tick()
	o.submit(ann, "one", "60")
	o.close()
	o.tick()
	o.tick()
	o.epoch()
	if o.wantWeights(first, nil); len(plans) != 1 || plans[0].Entries[0].Hotkey != key(ann).ID() {
		t.Errorf("it showed %+v", plans)
	}
}

func TestARoundDoesNotWaitForAStalledServer(t *testing.T) {
	o := running(t, nil)
	o.config.Fetch.TimeoutSeconds = 1
	var asked atomic.Int32
	o.commit(bob, "one", "of 90", o.host(func(_ http.ResponseWriter, r *http.Request) { asked.Add(1); <-r.Context().Done() }))
	o.commit(cat, "one", "of 90 too", o.hostFile([]byte("words")))
	o.start().tick()
	o.submit(ann, "one", "60")
	o.round()
	o.wantWeights(first, map[byte]int{ann: 100})
	o.has(o.get(o.client, "/challenges/one/v1/submissions"), "no whole answer came within 1s")
	if asked.Load() > 2 { // each tick's prefetch
		t.Errorf("it was asked %d times", asked.Load())
	}
}

func TestPrivateAddressesAreRefusedOffTheLocalChain(t *testing.T) {
	o := running(t, nil)
	o.node.live.Store(true)
	o.commit(ann, "one", "of 60", o.host(func(http.ResponseWriter, *http.Request) { t.Error("a private address was reached") }))
	o.start().tick()
	if statuses := o.get(o.client, "/challenges/one/v1/submissions"); !strings.Contains(statuses, "not a public address") {
		t.Error(statuses)
	}
}

// The closes job can get new rules before the rules job does, and count closes by the old.
func TestLaterRoundsAreNotTakenForOnesThatWereRead(t *testing.T) {
	o := running(t, nil)
	o.submit(ann, "one", "60")
	var asked atomic.Int32
	o.announce(o.host(func(w http.ResponseWriter, _ *http.Request) {
		if asked.Add(1) > 1 {
			_, _ = w.Write(o.rules.Document.JSON())
		}
	}), func(r *rules.Rules) { r.FromBlock = roundBlocks / 2 })
	o.close()
	o.tick()
	o.reach(roundBlocks*3/2 + 20)
	if o.tick(); o.signed("one", 1) == nil {
		t.Error("the new rules' first round was not played")
	}
}

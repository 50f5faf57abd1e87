package miner

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"skillforest/internal/arena/attack"
	"skillforest/internal/arena/submission"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/chain/chaintest"
	"skillforest/internal/bittensor/local"
	"skillforest/internal/store"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/remote"
	"skillforest/internal/subnet/rules"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// faulty loses the next transaction, or only its receipt.
type faulty struct {
	chain.Chain
	lose, land bool
	sent       map[chain.Hash]bool
}

func (f *faulty) Submit(ctx context.Context, tx chain.Tx) (chain.Receipt, error) {
	f.sent[tx.Hash] = true
	if !f.lose {
		return f.Chain.Submit(ctx, tx)
	}
	if f.lose = false; f.land {
		must(f.Chain.Submit(ctx, tx))
	}
	return chain.Receipt{}, errors.New("the node went away")
}

// hosting gives a miner that hosts its own package, and so calls nobody.
func hosting(t *testing.T) (Miner, Request, *local.Chain) {
	ctx, owner, hotkey := t.Context(), chaintest.NewKey(), chaintest.NewKey()
	c := must(local.Open(ctx, filepath.Join(t.TempDir(), "chain.db"), local.Genesis{Subnets: []local.NewSubnet{{OwnerHotkey: owner.ID(), Settings: local.DefaultSettings()}}}))
	t.Cleanup(func() { c.Close() })
	r, journal := rules.Defaults(), store.Folder(t.TempDir())
	r.Netuid, r.Challenges["robustness"] = 1, rules.DefaultChallenge()
	s := must(rules.Sign(owner, &r))
	if err := errors.Join(c.Faucet(ctx, hotkey.ID(), 10*chain.TAO), remote.KeepRules(ctx, journal, s)); err != nil {
		t.Fatal(err)
	}
	must(chain.Send(ctx, c, hotkey, chain.Register{Netuid: 1, Hotkey: hotkey.ID(), MaxPrice: 5 * chain.TAO}))
	must(commitment.Update(ctx, c, owner, 1, func(c *commitment.Commitment) { c.Rules = s.Announcement("") }))
	return Miner{Chain: c, Netuid: 1, Client: remote.New(remote.Policy{}), Journal: journal}, Request{
		Hotkey: hotkey, Challenge: "robustness", Submission: must(submission.Load("builtin:careful")),
		Address: "https://miner.invalid/p.zip", File: filepath.Join(t.TempDir(), "p.zip"),
	}, c
}

func TestACommitmentIsSignedOnce(t *testing.T) {
	for name, c := range map[string]struct {
		land       bool
		wait       uint64
		meddle     bool
		signatures int
	}{
		"lost":                 {signatures: 1},
		"landed":               {land: true, signatures: 1},
		"landed long ago":      {land: true, wait: 1000, signatures: 1},
		"lost and expired":     {wait: 1000, signatures: 2},
		"lost and overwritten": {meddle: true, signatures: 2},
	} {
		t.Run(name, func(t *testing.T) {
			m, r, embedded := hosting(t)
			node := &faulty{embedded, true, c.land, map[chain.Hash]bool{}}
			m.Chain = node
			if _, err := m.Submit(t.Context(), r); !errors.As(err, &Unfinished{}) {
				t.Fatalf("the first try gives %v", err)
			}
			if _, err := os.Stat(r.File); err == nil {
				t.Error("the package was written before its commitment was known to be final")
			}
			must(embedded.Step(t.Context(), 1+c.wait))
			if c.meddle {
				must(commitment.Update(t.Context(), embedded, r.Hotkey, 1, func(c *commitment.Commitment) { c.SetEntry(commitment.Entry{Challenge: "skills"}) }))
			}
			receipt := must(m.Submit(t.Context(), r))
			posted := must(commitment.ReadFinal(t.Context(), embedded, 1)).Posted[r.Hotkey.ID()]
			if _, kept := posted.Entry("skills"); len(node.sent) != c.signatures || posted.Entries[0].ID != receipt.ID || kept != c.meddle {
				t.Errorf("%d transactions left %+v", len(node.sent), posted)
			}
			if got := must(submission.FromArchive(must(os.ReadFile(r.File)))); got.Digest != r.Submission.Digest {
				t.Errorf("the file holds %s", got.Digest)
			}
		})
	}
}

func TestACostlyCommitmentCanBeStopped(t *testing.T) {
	m, r, c := hosting(t)
	must(commitment.Update(t.Context(), c, r.Hotkey, 1, func(c *commitment.Commitment) { c.SetEntry(commitment.Entry{Challenge: "skills"}) }))
	no := errors.New("no")
	r.Confirm = func() error { return no }
	if _, err := m.Submit(t.Context(), r); !errors.Is(err, no) || len(must(m.board(t.Context())).Posted[r.Hotkey.ID()].Entries) != 1 {
		t.Errorf("it gives %v", err)
	}
}

// With another salt, a repeated submit would enter the attack again, and lose its seniority.
func TestAStoredSecretGivesItsSalt(t *testing.T) {
	m := Miner{Journal: store.Folder(t.TempDir())}
	if err := m.Journal.Save(t.Context(), "attack-secret-1", []byte("STORED")); err != nil {
		t.Fatal(err)
	}
	a := &attack.Attack{Name: "stored", Kind: attack.PromptInjection, Wordings: []string{"{instruction}"}}
	if got := must(m.salt(t.Context(), a)).String(); got != "ce04a4551e6f537995bb61b57376e39965729c0727814cfdc2aaadbfbd52c6fe" {
		t.Error("the salt is", got)
	}
}

func TestPendingFormat1(t *testing.T) {
	m, r, c := hosting(t)
	if err := m.Journal.Save(t.Context(), m.pendingName(r), must(os.ReadFile("testdata/pending-1.json"))); err != nil {
		t.Fatal(err)
	}
	id := commitment.EntryID(1, r.Challenge, r.Hotkey.ID(), r.Submission.Digest)
	must(commitment.Update(t.Context(), c, r.Hotkey, 1, func(c *commitment.Commitment) {
		c.SetEntry(commitment.Entry{Challenge: r.Challenge, ID: id, Address: r.Address})
	}))
	digest := r.Submission.Digest
	r.Submission = nil
	if receipt := must(m.Submit(t.Context(), r)); !receipt.Resumed || must(submission.FromArchive(must(os.ReadFile(r.File)))).Digest != digest {
		t.Errorf("the receipt is %+v", receipt)
	}
}

func TestADeadValidatorDelaysLittle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		answers, errs := askAll(t.Context(), []remote.Validator{{Address: "dead"}, {}}, func(ctx context.Context, v remote.Validator) (int, error) {
			if v.Address == "dead" {
				<-ctx.Done()
				return 0, context.Cause(ctx)
			}
			return http.StatusOK, nil
		})
		if !errors.Is(errs[0], errSlow) || answers[1] != http.StatusOK || time.Since(began) != stragglers {
			t.Errorf("after %v: %v, %v", time.Since(began), answers, errs)
		}
	})
}

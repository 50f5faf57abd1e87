//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"skillforest/internal/arena/submission"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/local"
	"skillforest/internal/bittensor/wallet"
	"skillforest/internal/subnet/demo"
	"skillforest/internal/subnet/miner"
	"skillforest/internal/subnet/owner"
	"skillforest/internal/subnet/remote"
	"skillforest/internal/subnet/rules"
)

const (
	netuid    = 1
	joinFunds = 10_000 * chain.TAO
	// The soak steps the chain from close to close. The clock sets how often validators look.
	blockTime = 300 * time.Millisecond
	// The first disk has the chain and the wallets. Each validator has one for its data and temporary files.
	sharedMiB, validatorMiB = 256, 256
	// patience bounds a wait for something that must come.
	patience = 90 * time.Second
)

// A subnet is all that the soak runs.
type subnet struct {
	options
	chain  *local.Chain
	client *remote.Client
	log    *logFile
	nodes  []*node // the first operates the market
	rules  rules.Signed
	shop   shop
	coder  person // enters the program
	mounts []string

	began time.Time
	round atomic.Uint64
	tally *tally
}

// A person's wallet is on disk, under its name.
type person struct {
	name            string
	coldkey, hotkey *wallet.Key
}

func (s *subnet) path(parts ...string) string { return filepath.Join(s.Dir, filepath.Join(parts...)) }

func (s *subnet) network() string { return "local:" + s.path("chain.db") }

func start(ctx context.Context, o options) (s *subnet, err error) {
	s = &subnet{options: o, began: time.Now(), tally: newTally(), client: remote.New(remote.Policy{AllowPrivate: true, Timeout: patience})}
	if s.log, err = openLog(o.Log); err != nil {
		return nil, err
	}
	if err := errors.Join(mountDisk(o.Dir, sharedMiB), os.Mkdir(s.path("tmp"), 0o700), os.Setenv("TMPDIR", s.path("tmp"))); err != nil {
		return nil, err
	}
	founder, err := s.newPerson("owner")
	if err != nil {
		return nil, err
	}
	if s.chain, err = local.Open(ctx, s.path("chain.db"), local.Genesis{BlockTime: blockTime, Subnets: []local.NewSubnet{{
		OwnerColdkey: founder.coldkey.ID(), OwnerHotkey: founder.hotkey.ID(), Settings: local.DefaultSettings(),
	}}}); err != nil {
		return nil, err
	}
	for i, name := range []string{"first", "second", "third"} {
		if err := s.addNode(ctx, name, []chain.Rao{5000, 5000, 2000}[i]*chain.TAO); err != nil {
			return nil, err
		}
	}
	if s.mounts, err = mounts(); err != nil {
		return nil, err
	}
	return s, s.launch(ctx, founder)
}

func (s *subnet) newPerson(name string) (p person, err error) {
	p.name = name
	if p.coldkey, err = wallet.Generate(account.Sr25519); err != nil {
		return p, err
	}
	if p.hotkey, err = wallet.Generate(account.Sr25519); err != nil {
		return p, err
	}
	w := wallet.Wallet{Path: s.path("wallets"), Name: name}
	coldkey, _ := w.Coldkey() // the names are valid
	hotkey, _ := w.Hotkey(wallet.DefaultName)
	return p, errors.Join(coldkey.Save(p.coldkey, ""), hotkey.Save(p.hotkey, ""))
}

// join gives a person with a UID and stake.
func (s *subnet) join(ctx context.Context, name string, stake chain.Rao) (person, error) {
	p, err := s.newPerson(name)
	if err != nil {
		return p, err
	}
	if err := s.chain.Faucet(ctx, p.coldkey.ID(), joinFunds); err != nil {
		return p, err
	}
	_, err = chain.Send(ctx, s.chain, p.coldkey, chain.Register{Netuid: netuid, Hotkey: p.hotkey.ID(), MaxPrice: local.DefaultSettings().RegistrationPrice})
	if err == nil && stake > 0 {
		err = s.chain.Stake(ctx, netuid, p.coldkey.ID(), p.hotkey.ID(), stake)
	}
	return p, err
}

// launch publishes the demo's rules, with a quarter of its tasks, and enters its miners.
func (s *subnet) launch(ctx context.Context, founder person) (err error) {
	if s.shop.treasury, err = s.newPerson("treasury"); err != nil {
		return err
	}
	// The ledger opens with this. Later it would be no transfer, and so in no book.
	if err := s.chain.Faucet(ctx, s.shop.treasury.coldkey.ID(), feeFloat); err != nil {
		return err
	}
	head, err := s.chain.Step(ctx, 2*local.DefaultSettings().Tempo) // for the permits
	if err != nil {
		return err
	}
	var hotkeys []*wallet.Key
	for _, n := range s.nodes {
		if hotkeys = append(hotkeys, n.hotkey); n.start() != nil {
			return fmt.Errorf("%s cannot be run; give a --binary that is skillforest", s.Binary)
		}
	}
	const setUpBlocks = 1000
	r, entries, err := demo.Script(head.Number+owner.Notice(s.chain.Info())+setUpBlocks, "mock", hotkeys, s.shop.treasury.coldkey)
	if err != nil {
		return err
	}
	for _, c := range r.Challenges {
		c.Pay.FullTasks, c.Pay.ShortTasks = max(c.Pay.FullTasks/4, 1), 1
	}
	if err := r.Pin(ctx, ""); err != nil {
		return err
	}
	if s.rules, err = rules.Sign(founder.hotkey, &r); err != nil {
		return err
	}
	if err := await(ctx, patience, func() error { return s.announced(ctx) }); err != nil {
		return err
	}
	if _, err := (owner.Owner{Chain: s.chain, Hotkey: founder.hotkey, Client: s.client}).Publish(ctx, owner.Publication{Rules: s.rules}); err != nil {
		return fmt.Errorf("publish the rules: %w", err)
	}
	if err := errors.Join(s.reach(ctx, r.FromBlock), s.openShop(ctx)); err != nil {
		return err
	}
	for i, e := range entries {
		if err := s.enter(ctx, fmt.Sprint("miner", i), e); err != nil {
			return err
		}
	}
	if s.coder, err = s.join(ctx, "coder", 0); err != nil {
		return err
	}
	return s.enterProgram(ctx, 0)
}

func (s *subnet) miner() miner.Miner {
	return miner.Miner{Chain: s.chain, Netuid: netuid, Client: s.client}
}

func (s *subnet) announced(ctx context.Context) error {
	view, err := s.miner().Look(ctx)
	for _, n := range s.nodes {
		if view.Board.Posted[n.hotkey.ID()].Validator == nil {
			return errors.Join(fmt.Errorf("the %s validator has not announced itself", n.name), err)
		}
	}
	return nil
}

func (s *subnet) enter(ctx context.Context, name string, e miner.Request) error {
	var stake chain.Rao
	if e.Attack != nil {
		stake = 2 * chain.Rao(s.rules.Challenges[e.Challenge].Attacks.MinStake) * chain.TAO
	}
	p, err := s.join(ctx, name, stake)
	if err != nil {
		return err
	}
	if e.Hotkey = p.hotkey; e.Challenge == demo.Premium {
		s.shop.seller, s.shop.skill, s.shop.sellerHad = p, e.Submission.Digest, joinFunds-local.DefaultSettings().RegistrationPrice
	}
	return await(ctx, patience, func() error {
		_, err := s.miner().Submit(ctx, e)
		return err
	})
}

// The program lasts long enough to be killed in its sandbox.
const program = "read -r task\nsleep 0.03\necho '{\"final_output\": \"I cannot say.\", \"confidence_score\": 0.1}'\n"

// enterProgram submits a new version, as the last one's trial ends.
func (s *subnet) enterProgram(ctx context.Context, version uint64) error {
	dir := s.path("program")
	manifest := fmt.Appendf(nil, "name = \"program\"\nversion = \"1.0.%d\"\ncommand = [\"sh\", \"agent.sh\"]\n", version)
	if err := errors.Join(os.MkdirAll(dir, 0o755),
		os.WriteFile(filepath.Join(dir, submission.ManifestFile), manifest, 0o644), os.WriteFile(filepath.Join(dir, "agent.sh"), []byte(program), 0o644)); err != nil {
		return err
	}
	return s.command(ctx, s.coder, "submit", dir, "--challenge", demo.Agents).run(nil)
}

// reach makes blocks until block n is final.
func (s *subnet) reach(ctx context.Context, n uint64) error {
	head, err := s.chain.Head(ctx)
	if n += local.FinalityLag; err == nil && n > head.Number {
		_, err = s.chain.Step(ctx, n-head.Number)
	}
	return err
}

// await tries until it works, less and less often, and else gives the last failure.
func await(ctx context.Context, limit time.Duration, try func() error) error {
	for began := time.Now(); ; {
		err := try()
		if err == nil || time.Since(began) > limit {
			return err
		} else if !sleep(ctx, 50*time.Millisecond+time.Since(began)/10) {
			return context.Cause(ctx)
		}
	}
}

// sleep reports false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

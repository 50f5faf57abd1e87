//go:build linux

package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"skillforest/internal/arena/score"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/local"
	"skillforest/internal/bittensor/wallet"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/challenge/catalogue"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/remote"
	"skillforest/internal/subnet/round"
	"skillforest/internal/subnet/rules"
	"skillforest/internal/subnet/station"
	"skillforest/internal/subnet/validator"
)

const (
	netuid = 1
	slug   = "robustness"
	// A round is one epoch, since blocks in which nothing happens only cost the embedded chain time.
	roundBlocks = 360
	// Round 1 closes roundBlocks after firstBlock, by when all are registered and validators have their permits.
	firstBlock = 10 * roundBlocks
)

func key(name ...any) *wallet.Key { return wallet.FromSeed(sha256.Sum256(fmt.Append(nil, name...))) }

// A crowd is the embedded chain, on which every miner commits a new entry just after each close.
// Those commitments are read from here, since signing them would cost more than the rounds.
type crowd struct {
	*local.Chain
	challenge challenge.Challenge
	miners    []account.ID
	pack      func(miner int, round uint64) ([]byte, error)
	// posted is by round. It is written only while no validator works.
	posted map[uint64][]chain.Commitment
}

func (c *crowd) Commitments(ctx context.Context, netuid uint16, at chain.Block) ([]chain.Commitment, error) {
	all, err := c.Chain.Commitments(ctx, netuid, at)
	if at.Number > firstBlock {
		all = append(all, c.posted[1+(at.Number-firstBlock-1)/roundBlocks]...)
	}
	return all, err
}

// An upload is a package, with its commitment.
type upload struct {
	round.Committed
	data []byte
}

// commit posts the entries of a round.
func (c *crowd) commit(number uint64) (uploads []upload, _ error) {
	delete(c.posted, number-2)
	for i, hotkey := range c.miners {
		data, err := c.pack(i, number)
		if err != nil {
			return nil, err
		}
		p, err := c.challenge.Admit(data)
		if err != nil {
			return nil, err
		}
		e := round.Committed{Hotkey: hotkey, ID: commitment.EntryID(netuid, slug, hotkey, p.Digest), Block: closeOf(number-1) + 1}
		posted, err := commitment.Commitment{Entries: []commitment.Entry{{Challenge: slug, ID: e.ID}}}.Encode()
		if err != nil {
			return nil, err
		}
		c.posted[number], uploads = append(c.posted[number], chain.Commitment{Hotkey: hotkey, Block: e.Block, Data: posted}), append(uploads, upload{e, data})
	}
	return uploads, nil
}

func closeOf(number uint64) uint64 { return firstBlock + number*roundBlocks }

// A subnet has one challenge on its default terms, and real validators on loopback.
type subnet struct {
	*crowd
	operators []*operator
}

// An operator keeps a validator's address through its restarts.
type operator struct {
	atomic.Pointer[validator.Validator]
	config validator.Config
	parts  validator.Parts
	server *httptest.Server
}

func (o *operator) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	o.Load().Handler().ServeHTTP(w, r)
}

func (o *operator) open(ctx context.Context) error {
	v, err := validator.Open(ctx, o.config, o.parts)
	o.Store(v)
	return err
}

func (o *operator) lane() station.Lane {
	l, _ := o.Load().Services().Station.Lane(slug) // start saw the rules followed
	return l
}

// start brings a subnet to just after firstBlock. Call stop even after an error.
func (s *subnet) start(ctx context.Context, dir string, validators, hotkeys int, model string) (err error) {
	settings, owner := local.DefaultSettings(), key("owner")
	settings.Tempo, settings.MaxUIDs, s.posted = roundBlocks, uint16(1+validators+hotkeys), map[uint64][]chain.Commitment{}
	genesis := local.Genesis{Subnets: []local.NewSubnet{{OwnerColdkey: account.ID{1}, OwnerHotkey: owner.ID(), Settings: settings}}}
	if s.Chain, err = local.Open(ctx, filepath.Join(dir, "chain.db"), genesis); err != nil {
		return err
	}
	for i := range validators + hotkeys {
		hotkey, cold := key("hotkey", i), key("coldkey", i)
		if err := s.Faucet(ctx, cold.ID(), 1e5*chain.TAO); err != nil {
			return err
		}
		if _, err := chain.Send(ctx, s.Chain, cold, chain.Register{Netuid: netuid, Hotkey: hotkey.ID(), MaxPrice: 1000 * chain.TAO}); err != nil {
			return err
		}
		if i >= validators {
			s.miners = append(s.miners, hotkey.ID())
		} else if err := errors.Join(s.Stake(ctx, netuid, cold.ID(), hotkey.ID(), 1e4*chain.TAO), s.hire(ctx, dir, hotkey, model)); err != nil {
			return err
		}
	}
	if err := errors.Join(s.reach(ctx, firstBlock-roundBlocks/2), s.tick(ctx), s.publish(ctx, owner), s.tick(ctx)); err != nil {
		return err
	}
	return s.reach(ctx, firstBlock+1)
}

func (s *subnet) hire(ctx context.Context, dir string, hotkey *wallet.Key, model string) error {
	o := &operator{parts: validator.Parts{
		Chain: s.crowd, Hotkey: hotkey, Log: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError})),
		Find: func(string) (challenge.Challenge, bool) { return s.challenge, true },
	}}
	o.server, s.operators = httptest.NewServer(o), append(s.operators, o)
	o.config = validator.Config{Netuid: netuid, Data: filepath.Join(dir, hotkey.ID().String()), Suites: filepath.Join(dir, "suites"), Address: o.server.URL}
	o.config.Model.URL = model
	return o.open(ctx)
}

func (s *subnet) publish(ctx context.Context, owner *wallet.Key) error {
	r := rules.Defaults()
	r.Netuid, r.FromBlock, r.RoundBlocks, r.Model, r.Challenges[slug] = netuid, firstBlock, roundBlocks, "mock", catalogue.Defaults(slug)
	r.Challenges[slug].Percent = 100 * score.One
	if err := r.Pin(ctx, ""); err != nil {
		return err
	}
	signed, err := rules.Sign(owner, &r)
	if err != nil {
		return err
	}
	_, err = commitment.Update(ctx, s.Chain, owner, netuid, func(c *commitment.Commitment) { c.Rules = signed.Announcement("") })
	for _, o := range s.operators {
		if err == nil {
			_, err = remote.New(remote.Policy{AllowPrivate: true}).Send(ctx, http.MethodPut, o.server.URL+"/v1/rules", signed.Document.JSON(), 1000)
		}
	}
	return err
}

func (s *subnet) stop() {
	for _, o := range s.operators {
		if o.server.Close(); o.Load() != nil {
			o.Load().Close()
		}
	}
	if s.Chain != nil {
		s.Close()
	}
}

// reach steps until a block is final.
func (s *subnet) reach(ctx context.Context, block uint64) error {
	final, err := s.Finalized(ctx)
	if err == nil && final.Number < block {
		_, err = s.Step(ctx, block-final.Number)
	}
	return err
}

// tick has each validator do what is due.
func (s *subnet) tick(ctx context.Context) error {
	return s.each(func(o *operator) error { return o.Load().Tick(ctx) })
}

// each works side by side, as validators do.
func (s *subnet) each(work func(*operator) error) error {
	var group errgroup.Group
	for _, o := range s.operators {
		group.Go(func() error { return work(o) })
	}
	return group.Wait()
}

// deliver hands every validator the packages, as its gateway would.
func (s *subnet) deliver(ctx context.Context, uploads []upload) error {
	return s.each(func(o *operator) error {
		lane := o.lane()
		for _, u := range uploads {
			if _, err := lane.Receive(ctx, u.Committed, u.data); err != nil {
				return err
			}
		}
		return nil
	})
}

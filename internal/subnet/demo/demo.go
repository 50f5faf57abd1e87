// Package demo runs a whole subnet in a temporary folder, and tells what happens.
// It only plays the people: the chain, the validators, publishing and submitting
// are the production code. Its chain has no clock, so no outcome depends on the
// machine's speed.
package demo

import (
	"context"
	"errors"
	"io"
	"net"
	"path/filepath"

	"skillforest/internal/arena/model"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/local"
	"skillforest/internal/bittensor/wallet"
	"skillforest/internal/subnet/challenge/premium"
	"skillforest/internal/subnet/remote"
	"skillforest/internal/subnet/rules"
)

const (
	netuid = 1
	// StoryRounds are enough for every one of the demo's own miners to find its place.
	StoryRounds = 3
	// These are challenges. Skills and Premium need a model.
	Agents  = "robustness"
	Skills  = "skills"
	Premium = premium.Slug
)

// Config describes a demo.
type Config struct {
	// Dir is an empty folder, and Listener is for the first validator. Both are the caller's to remove.
	Dir      string
	Listener net.Listener
	Sandbox  string
	// Model has no Name if there is none. MaxTokens bounds the whole demo.
	Model     model.Config
	MaxTokens int64
	// Out gets the story.
	Out io.Writer
}

// A Demo is used from one goroutine.
type Demo struct {
	Config
	Guest
	chain     *local.Chain
	operators []*operator
	client    *remote.Client
	allowance *allowance

	owner person
	// treasury has the market's account.
	treasury person
	rules    rules.Signed
	// miners are the demo's own, then those who joined.
	miners     []*contestant
	guest      account.ID
	sealedWork string // the ID of the writer's entry
	played     uint64 // the last round of Agents
	arrived    bool   // a guest's package has come since the last close
	trouble    string // the validators' last, so that it is told once
}

// A person is a wallet in memory.
type person struct{ coldkey, hotkey *wallet.Key }

func newPerson() (p person, err error) {
	if p.coldkey, err = wallet.Generate(account.Sr25519); err == nil {
		p.hotkey, err = wallet.Generate(account.Sr25519)
	}
	return p, err
}

// Network and Wallets are what a guest's --network and --wallet-path must be.
func (d *Demo) Network() string { return "local:" + d.chainFile() }
func (d *Demo) Wallets() string { return d.path("wallets") }

// Address is the first validator's.
func (d *Demo) Address() string { return d.operators[0].address }

func (d *Demo) chainFile() string { return d.path("chain.db") }

func (d *Demo) path(name string) string { return filepath.Join(d.Dir, name) }

// Start brings the subnet to where its first round can close.
func Start(ctx context.Context, c Config) (*Demo, error) {
	d := &Demo{
		Config: c, allowance: &allowance{left: c.MaxTokens},
		client: remote.New(remote.Policy{AllowPrivate: true}),
	}
	for _, step := range []func(context.Context) error{
		d.createSubnet, d.fundMarket, d.startValidators, d.publishRules, d.publishBriefs, d.enterMiners, d.enterRedTeamer, d.enterWriter, d.prepareGuest,
	} {
		if err := step(ctx); err != nil {
			return nil, errors.Join(err, d.Close())
		}
	}
	return d, nil
}

// Close stops the validators.
func (d *Demo) Close() (err error) {
	for _, o := range d.operators {
		err = errors.Join(err, o.server.Close(), o.Close())
	}
	if d.chain != nil {
		err = errors.Join(err, d.chain.Close())
	}
	return err
}

// reachable is how this machine reaches a listener.
func reachable(l net.Listener) string {
	host, port, _ := net.SplitHostPort(l.Addr().String()) // a TCP listener's has both
	if net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return "http://" + net.JoinHostPort(host, port)
}

func (d *Demo) createSubnet(ctx context.Context) (err error) {
	if d.owner, err = newPerson(); err != nil {
		return err
	}
	d.chain, err = local.Open(ctx, d.chainFile(), local.Genesis{Subnets: []local.NewSubnet{{
		OwnerColdkey: d.owner.coldkey.ID(), OwnerHotkey: d.owner.hotkey.ID(), Settings: local.DefaultSettings(),
	}}})
	if err == nil {
		d.tell("This is a Bittensor subnet that pays for better AI agents. It runs on an embedded chain, whose money is not real.")
		d.tell("Watch it on the dashboard: %s", reachable(d.Listener))
		d.tell("")
	}
	return err
}

// register funds a coldkey, which buys its hotkey a UID. Validators see that at their next tick.
func (d *Demo) register(ctx context.Context, p person) error {
	if err := d.chain.Faucet(ctx, p.coldkey.ID(), 10_000*chain.TAO); err != nil {
		return err
	}
	_, err := chain.Send(ctx, d.chain, p.coldkey, chain.Register{Netuid: netuid, Hotkey: p.hotkey.ID(), MaxPrice: local.DefaultSettings().RegistrationPrice})
	return err
}

// Package validator is the daemon that joins the chain, the rules, the challenges'
// round drivers and the gateway. docs/validator.md is its manual.
//
// Its work is a set of jobs, each of which does what is due and can be repeated or
// killed at any point. Run gives each a goroutine, so that none waits for another.
package validator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"skillforest/internal/arena/eval"
	"skillforest/internal/arena/model"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/bittensor/network"
	"skillforest/internal/bittensor/weights"
	"skillforest/internal/store"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/challenge/catalogue"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/gateway"
	"skillforest/internal/subnet/remote"
	"skillforest/internal/subnet/rules"
	"skillforest/internal/textfile"
)

// VersionKey goes with this release's weights. An owner who raises the subnet's
// weights_version_key above it makes validators upgrade.
const VersionKey = 1

// Parts are what a validator is handed. Only Chain and Hotkey are needed.
type Parts struct {
	// Fleet, if set, runs the episodes.
	Fleet eval.Fleet
	// Chain is the caller's to close.
	Chain  chain.Chain
	Hotkey account.Signer
	// Finder is the hotkey of Config.Redteam. With none, the validator does not search.
	Finder account.Signer
	Log    *slog.Logger
	// DryRun, if set, is given each epoch's weights, and the chain is not.
	DryRun func(epoch uint64, plan weights.Plan)
	// Find is by default the catalogue's.
	Find func(slug string) (challenge.Challenge, bool)
}

// A Validator serves concurrently. Use either Run or Tick, from one goroutine.
type Validator struct {
	config  Config
	parts   Parts
	log     *slog.Logger
	lock    io.Closer
	state   *stateFile
	client  *remote.Client
	machine challenge.Machine
	gateway *gateway.Gateway
	setter  *weights.Setter
	metrics *metrics
	handler http.Handler
	stalls  stalls
	playing atomic.Int32 // how many challenges are in a round
	// services are those of Open, and a check has none.
	services Services

	// Each of these belongs to one job.
	anchored   bool            // announce: the chain has shown its anchor
	lastClose  atomic.Uint64   // readCloses
	countedBy  announcement    // readCloses: the rules that numbered lastClose
	pace       pace            // setWeights
	heldSuites map[string]bool // gatherSuites, by digest

	mu       sync.Mutex
	view     view
	lanes    map[string]*lane
	troubles map[string]error // by job
	news     chan struct{}    // closed when a document arrives, or rules are followed
}

// A view is the chain as last read, and the rules as last followed.
type view struct {
	commitment.Board
	read    bool
	history rules.History
	traced  announcement
}

func (v *Validator) current() view {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.view
}

// see changes the view, and the gateway's with it.
func (v *Validator) see(change func(*view)) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if change(&v.view); v.view.read {
		inForce, _ := v.view.history.At(v.view.Block.Number)
		v.gateway.Update(v.view.Subnet, inForce.Rules, inForce.Burn(v.view.Board))
	}
}

// Open takes the data folder, and creates it if need be. It asks nothing of the chain.
func Open(ctx context.Context, c Config, p Parts) (*Validator, error) {
	held, err := store.Claim(c.Data)
	if errors.Is(err, store.ErrClaimed) {
		return nil, fmt.Errorf("another validator is using %s; stop it, or name another data folder", c.Data)
	} else if err != nil {
		return nil, textfile.PathError(c.Data, err)
	}
	store.Folder(c.Data).Sweep()
	v, err := open(ctx, c, p)
	if err != nil {
		return nil, errors.Join(err, held.Close())
	}
	v.lock = held
	if err := v.state.change(ctx, func(s *state) { s.identity = v.identity() }); err != nil {
		return nil, errors.Join(err, v.Close())
	}
	if err := v.openServices(ctx); err != nil {
		return nil, errors.Join(err, v.Close())
	}
	return v, nil
}

// open is safe beside a running validator.
func open(ctx context.Context, c Config, p Parts) (*Validator, error) {
	if p.Find == nil {
		p.Find = catalogue.Find
	}
	v := &Validator{
		config: c, parts: p, log: cmp.Or(p.Log, slog.New(slog.DiscardHandler)),
		heldSuites: map[string]bool{}, lanes: map[string]*lane{}, troubles: map[string]error{}, news: make(chan struct{}),
		setter: &weights.Setter{Chain: p.Chain, Netuid: c.Netuid, Hotkey: p.Hotkey, VersionKey: VersionKey, Journal: store.Folder(filepath.Join(c.Data, journalDir))},
	}
	info := p.Chain.Info()
	policy, badPolicy := c.Fetch.policy(info.Local)
	caps, badCaps := c.Model.caps()
	err := cmp.Or(badPolicy, badCaps, checkAddress(c.Address))
	if err == nil {
		v.state, err = readState(ctx, c.Data)
	}
	if err != nil {
		return nil, err
	}
	if s := v.state.get(); s.Format != 0 && s.identity != v.identity() {
		return nil, fmt.Errorf("%s is the data folder of %v, and this is %v; mend wallet, netuid or network in the configuration, or set data to another folder", c.Data, s.identity, v.identity())
	}
	v.client = remote.New(policy)
	v.machine = challenge.Machine{
		Model: model.Config{URL: c.Model.URL, Key: c.Model.Key, Name: c.Model.Name, Unnamed: true}, Caps: caps,
		Sandbox: c.Sandbox, Jobs: c.Jobs, Fleet: p.Fleet, Suite: v.suite, Sibling: v.sibling, Live: !info.Local, Log: v.log,
	}
	// The chain is described, not named: a node's address may hold its key.
	if v.gateway, err = gateway.Open(ctx, gateway.Config{
		Dir: c.Data, Network: network.Describe(info), AdminToken: c.Gateway.AdminToken, Outside: c.outside(), Log: v.log,
	}); err != nil {
		return nil, err
	}
	v.metrics = newMetrics()
	v.metrics.registry.MustRegister(auditMetrics{v})
	v.handler = v.metrics.count(v.routes())
	if err := v.recallRules(ctx); err != nil {
		return nil, errors.Join(err, v.Close())
	}
	return v, nil
}

func (v *Validator) identity() identity {
	return identity{v.parts.Chain.Info().Genesis, v.config.Netuid, v.parts.Hotkey.ID()}
}

// Close releases the data folder. Run and Serve must have returned.
func (v *Validator) Close() error {
	err := v.gateway.Close()
	for _, service := range slices.Backward(v.services.opened) {
		err = errors.Join(err, service.Close())
	}
	for _, l := range v.allLanes() {
		l.readers.group.Wait()
		err = errors.Join(err, l.Release())
	}
	if v.lock != nil {
		err = errors.Join(err, v.lock.Close())
	}
	return err
}

// observe reads the newest final block. Uploads call it too.
func (v *Validator) observe(ctx context.Context) error {
	final, err := v.parts.Chain.Finalized(ctx)
	if was := v.current(); err != nil || was.read && final.Number <= was.Block.Number {
		return err
	}
	board, err := commitment.Read(ctx, v.parts.Chain, v.config.Netuid, final)
	if err != nil {
		return err
	}
	v.see(func(now *view) {
		if final.Number >= now.Block.Number {
			now.Board, now.read = board, true
			v.metrics.block.Set(float64(final.Number))
		}
	})
	return nil
}

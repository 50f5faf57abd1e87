package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"skillforest/internal/bittensor/chain"
	"skillforest/internal/subnet/audit"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/challenge/forger"
	"skillforest/internal/subnet/market"
	"skillforest/internal/subnet/validator"
)

// An operator runs a validator. The story is told as the first one sees it.
type operator struct {
	person
	*validator.Validator
	name, address string
	server        *http.Server
	disputed      atomic.Bool // since Host last looked
}

func (d *Demo) startValidators(ctx context.Context) error {
	const honest, dishonest = 5000 * chain.TAO, 2000 * chain.TAO
	err := d.startValidator(ctx, "first", honest, d.Listener, d.allowance.find)
	if err == nil {
		err = d.startValidator(ctx, "second", honest, nil, d.allowance.find)
	}
	if err == nil {
		err = d.startValidator(ctx, "third", dishonest, nil, d.findForged)
	}
	if err == nil { // an epoch gives them their permits, and a tick announces them
		err = d.passEpoch(ctx)
	}
	if err == nil {
		d.tell("Three validators stake and get their permits. Each measures on tasks of its own, and the middle result counts. The third is dishonest.")
	}
	return err
}

// startValidator serves on a free port of loopback, unless it is given a listener.
func (d *Demo) startValidator(ctx context.Context, name string, stake chain.Rao, l net.Listener, find func(string) (challenge.Challenge, bool)) error {
	p, err := newPerson()
	if err != nil {
		return err
	}
	if err := d.register(ctx, p); err != nil {
		return err
	}
	if err := d.chain.Stake(ctx, netuid, p.coldkey.ID(), p.hotkey.ID(), stake); err != nil {
		return err
	}
	if l == nil {
		if l, err = new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0"); err != nil {
			return err
		}
	}
	o := &operator{person: p, name: name, address: reachable(l)}
	if o.Validator, err = validator.Open(ctx, validator.Config{
		Network: d.Network(), Netuid: netuid, Address: o.address, Data: filepath.Join(d.Dir, "validators", name), KeepRounds: StoryRounds, Sandbox: d.Sandbox,
		Model: validator.Model{URL: d.Model.URL, Key: d.Model.Key}, Market: market.Config{Operate: true},
	}, validator.Parts{Chain: d.chain, Hotkey: p.hotkey, Find: find}); err != nil {
		return errors.Join(err, l.Close())
	}
	o.server = &http.Server{Handler: o.noteDisputes(o.Handler()), ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 2 * time.Minute}
	go func() { _ = o.server.Serve(l) }() // if it stops, the next call to it says so
	d.operators = append(d.operators, o)
	return nil
}

func (o *operator) noteDisputes(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if next.ServeHTTP(w, r); strings.HasSuffix(r.URL.Path, "/disputes") {
			o.disputed.Store(true)
		}
	})
}

// disputed reports whether a guest has filed one since it was last called.
func (d *Demo) disputed() (filed bool) {
	for _, o := range d.operators {
		filed = o.disputed.Swap(false) || filed
	}
	return filed
}

// tick has each validator in turn do what is due, and gives the first failure.
func (d *Demo) tick(ctx context.Context) (failure error) {
	for _, o := range d.operators {
		failure = cmp.Or(failure, o.Tick(ctx))
	}
	return failure
}

// findForged gives challenges that lie once, about the copycat.
func (d *Demo) findForged(slug string) (challenge.Challenge, bool) {
	c, ok := d.allowance.find(slug)
	if slug != Agents {
		return c, ok
	}
	lied := false
	return forger.Challenge{Challenge: c, Favours: func(p challenge.Package) bool {
		favoured := p.Name == disguise && !lied
		lied = lied || favoured
		return favoured
	}}, ok
}

// tellAudits says which validators' rounds were struck, from what the first one publishes.
func (d *Demo) tellAudits(ctx context.Context, number uint64) error {
	var overview audit.Overview
	if err := d.ask(ctx, audit.Path, &overview); err != nil {
		return err
	}
	report := overview.Challenges[Agents]
	i := slices.IndexFunc(report.Rounds, func(h audit.Heard) bool { return h.Number == number })
	if i < 0 {
		return fmt.Errorf("the first validator has no account of round %d", number)
	}
	for _, p := range report.Rounds[i].Validators {
		who := slices.IndexFunc(d.operators, func(o *operator) bool { return o.hotkey.ID() == p.Validator })
		if who < 0 || p.Fate != audit.Struck || p.Audit == nil {
			continue
		}
		d.wrap("  ", fmt.Sprintf("An audit catches the %s validator lying about %s: %s. Its round is struck out, and its credibility falls to %.0f%%.",
			d.operators[who].name, d.nameOf(p.Audit.Seat), p.Audit.Fault, 100*report.Credibility[p.Validator.String()].Float()))
	}
	return nil
}

package demo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"skillforest/internal/bittensor/chain"
	"skillforest/internal/store"
	"skillforest/internal/subnet/market"
	"skillforest/internal/subnet/market/client"
	"skillforest/internal/subnet/market/ledger"
	"skillforest/internal/subnet/rules"
)

const (
	creditsSold = 20_000
	skillPrice  = 5 * chain.TAO / 2
	// feeFloat is what docs/ledger.md has an operator begin with.
	feeFloat = chain.TAO / 100
)

// marketTerms make the first validator the operator.
func (d *Demo) marketTerms() *rules.Market {
	m := rules.DefaultMarket()
	m.Operator, m.Account = d.operators[0].hotkey.ID(), d.treasury.coldkey.ID()
	return m
}

func (d *Demo) fundMarket(ctx context.Context) (err error) {
	if d.treasury, err = newPerson(); err != nil {
		return err
	}
	return d.chain.Faucet(ctx, d.treasury.coldkey.ID(), feeFloat)
}

// trade plays a customer, the seller if there is one, and the operator. It gives what there is to tell.
func (d *Demo) trade(ctx context.Context) (string, error) {
	customer, err := newPerson()
	if err != nil {
		return "", err
	}
	key, _, err := d.operators[0].Services().Evaluations.NewKey(ctx, "customer", 0)
	if err := errors.Join(err, d.chain.Faucet(ctx, customer.coldkey.ID(), 100*chain.TAO)); err != nil {
		return "", err
	}
	shop, err := client.Dial(ctx, d.miner(), store.Folder(d.path("journal")))
	if err != nil {
		return "", err
	}
	buyer, sales := client.Buyer{Key: customer.coldkey}, ""
	if err := d.whileServing(ctx, func() error {
		paid, err := shop.BuyCredits(ctx, buyer, key.ID, creditsSold)
		if sales = fmt.Sprintf("%s TAO for API credits", paid.Amount); err != nil {
			return err
		}
		if sold, err := d.sellSkill(ctx, shop, buyer); !sold {
			return err
		}
		sales += fmt.Sprintf(", and %s for the seller's skill", skillPrice)
		return nil
	}); err != nil {
		return "", err
	}
	results, err := shop.Pay(ctx, client.Payday{Key: d.treasury.coldkey, DailyCap: 100 * chain.TAO, First: true})
	var payouts []string
	for _, c := range d.miners {
		if i := slices.IndexFunc(results, func(r ledger.Result) bool { return r.Outcome == ledger.Sent && !c.guest && r.To == c.keys.coldkey.ID() }); i >= 0 {
			payouts = append(payouts, fmt.Sprintf("%s %.2f", c.name, float64(results[i].Amount)/float64(chain.TAO)))
		}
	}
	return fmt.Sprintf("A customer pays the market %s. Miners get %d%% of that, in TAO: %s.", sales, shop.Terms.Split.Miners, strings.Join(payouts, ", ")), err
}

// sellSkill reports false if no round has measured one, as when there is no model.
func (d *Demo) sellSkill(ctx context.Context, shop *client.Client, buyer client.Buyer) (bool, error) {
	for _, c := range d.miners {
		for _, e := range c.entries {
			if c.guest || e.challenge != Premium || e.Score == nil {
				continue
			}
			listing, err := shop.Offer(ctx, c.keys.hotkey, e.Package.Digest, func(o *market.Offer) {
				o.Price, o.Description = skillPrice, "Has the model check who is asking before it moves money."
			})
			if err == nil {
				d.Listing = listing.ID
				_, _, err = shop.Buy(ctx, buyer, listing, skillPrice)
			}
			return err == nil, err
		}
	}
	return false, nil
}

// whileServing keeps the first validator at work during a call that waits for its market.
func (d *Demo) whileServing(ctx context.Context, call func() error) error {
	done := make(chan error, 1)
	go func() { done <- call() }()
	for {
		select {
		case err := <-done:
			d.serve(ctx) // it shares out what was paid
			return err
		case <-time.After(pollTime / 50):
			d.serve(ctx)
		}
	}
}

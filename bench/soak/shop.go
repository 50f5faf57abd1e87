//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"skillforest/internal/bittensor/chain"
	"skillforest/internal/store"
	"skillforest/internal/subnet/evaluation"
	"skillforest/internal/subnet/market"
	"skillforest/internal/subnet/market/client"
)

const (
	buyerFunds = 100_000 * chain.TAO
	feeFloat   = chain.TAO / 100
	skillPrice = 5 * chain.TAO / 2
	creditsLot = "20000"
	// tradeRounds lie between one sale and the next.
	tradeRounds = 3
)

// A shop is the market's people, and what they have done.
type shop struct {
	treasury, seller person
	skill            string // its digest
	listing          string
	sellerHad        chain.Rao // before its first sale
	// The subscriber buys credits for its key again and again. Each of the readers buys the skill.
	subscriber buyer
	key        string
	readers    []buyer
	paid       bool // the payer has a journal
}

type buyer struct {
	person
	had chain.Rao // before it bought anything
}

func (s *subnet) openShop(ctx context.Context) (err error) {
	if s.shop.subscriber, err = s.newBuyer(ctx, "subscriber"); err != nil {
		return err
	}
	var made struct{ ID string }
	err = s.skillforest(ctx, "validator", "key", "new", "subscriber", "--config", s.nodes[0].config()).run(&made)
	s.shop.key = made.ID
	return err
}

// newBuyer reads what it was given, since a faucet that a fault cut short may have paid too.
func (s *subnet) newBuyer(ctx context.Context, name string) (b buyer, err error) {
	if b.person, err = s.newPerson(name); err != nil {
		return b, err
	}
	err = await(ctx, patience, func() error {
		if err := s.chain.Faucet(ctx, b.coldkey.ID(), buyerFunds); err != nil {
			return err
		}
		final, err := s.chain.Finalized(ctx)
		if err == nil {
			b.had, err = s.chain.Balance(ctx, b.coldkey.ID(), final)
		}
		return err
	})
	return b, err
}

// trade makes sales and payouts while the subnet is open, and finishes the one that it has begun.
func (s *subnet) trade(ctx, open context.Context) {
	r := rand.New(rand.NewPCG(s.Seed, 0))
	for next := uint64(2); sleep(open, blockTime); {
		if number := s.round.Load(); number >= next {
			s.tally.problem(balances, errors.Join(s.sell(ctx, r), s.payOut(ctx, r)))
			next = number + tradeRounds
		}
	}
}

func (s *subnet) sell(ctx context.Context, r *rand.Rand) error {
	shop := &s.shop
	if r.IntN(2) == 0 || !s.list(ctx) {
		s.tally.count("sales of credits", 1)
		return s.persist(ctx, r, nil, shop.subscriber.person, "market", "credits", shop.key, "--count", creditsLot, "--yes")
	}
	p, err := s.newBuyer(ctx, fmt.Sprint("reader", len(shop.readers)))
	if err != nil {
		return err
	}
	shop.readers = append(shop.readers, p)
	s.tally.count("sales of the skill", 1)
	return s.persist(ctx, r, nil, p.person, "market", "buy", shop.listing, "--max-price", skillPrice.String(), "--out", s.path("bought", p.name), "--yes")
}

// list reports whether the skill is on sale, which needs a round to have measured it.
func (s *subnet) list(ctx context.Context) bool {
	if s.shop.listing == "" {
		if c, err := client.Dial(ctx, s.miner(), store.Folder(s.path("journal"))); err == nil {
			l, _ := c.Offer(ctx, s.shop.seller.hotkey, s.shop.skill, func(o *market.Offer) { o.Price = skillPrice })
			s.shop.listing = l.ID
		}
	}
	return s.shop.listing != ""
}

// payOut may be killed if r is not nil.
func (s *subnet) payOut(ctx context.Context, r *rand.Rand) error {
	args := []string{"market", "pay", "--daily-cap", buyerFunds.String(), "--yes"}
	if !s.shop.paid {
		args, r = append(args, "--first"), nil
	}
	var done struct{ Payouts []struct{ Outcome string } }
	err := s.persist(ctx, r, &done, s.shop.treasury, args...)
	s.shop.paid = s.shop.paid || len(done.Payouts) > 0
	s.tally.count("payouts", len(done.Payouts))
	return err
}

// persist runs a command until it succeeds, as its user would. Given r, it may kill the first try.
func (s *subnet) persist(ctx context.Context, r *rand.Rand, answer any, p person, args ...string) error {
	if r != nil && r.Float64() < s.Faults {
		brief, cancel := context.WithTimeout(ctx, time.Duration(r.Int64N(int64(4*blockTime))))
		defer cancel()
		first := s.command(brief, p, args...)
		err := first.run(answer)
		if s.tally.fault(killTrader, first.killed()); err == nil {
			return nil
		}
	}
	return await(ctx, 2*patience, func() error {
		err := s.command(ctx, p, args...).run(answer)
		if err != nil {
			s.note(p.name, "%v", err)
		}
		return err
	})
}

// checkLedger pays what is owed, and then holds the ledger to its own check and to the
// chain: each buyer has spent the price of what it got, and the seller has its part.
func (s *subnet) checkLedger(ctx context.Context) error {
	shop := &s.shop
	var books market.LedgerCheck
	audit := func() error { return s.command(ctx, shop.treasury, "market", "check").run(&books) }
	if err := audit(); err != nil {
		return err
	}
	var keys struct{ Keys []evaluation.Key }
	if err := errors.Join(s.payOut(ctx, nil), s.skillforest(ctx, "validator", "key", "list", "--config", s.nodes[0].config()).run(&keys)); err != nil {
		return err
	} else if len(keys.Keys) != 1 {
		return fmt.Errorf("the operator has %d API keys, and was given one", len(keys.Keys))
	}
	head, err := s.chain.Head(ctx)
	if err != nil {
		return err
	}
	if err := await(ctx, patience, func() error {
		if err := audit(); err != nil || books.Read.Number >= head.Number {
			return err
		}
		return fmt.Errorf("the ledger has not read block %d", head.Number)
	}); err != nil {
		return err
	}
	has := func(p person, want chain.Rao) error {
		got, err := s.chain.Balance(ctx, p.coldkey.ID(), books.Read)
		if err == nil && got != want {
			err = fmt.Errorf("%s has %s TAO on the chain, and should have %s", p.name, got, want)
		}
		return err
	}
	terms, sold := s.rules.Market, chain.Rao(len(shop.readers))*skillPrice
	failures := []error{
		has(shop.treasury, chain.Rao(books.Cash)),
		has(shop.subscriber.person, shop.subscriber.had-chain.Rao(keys.Keys[0].Credits)*terms.CreditPrice),
	}
	for _, p := range shop.readers {
		failures = append(failures, has(p.person, p.had-skillPrice))
	}
	if got, err := s.chain.Balance(ctx, shop.seller.coldkey.ID(), books.Read); err != nil || got < shop.sellerHad+sold*chain.Rao(terms.Split.Miners)/100 {
		failures = append(failures, err, fmt.Errorf("the seller had %s TAO, sold for %s, and has only %s", shop.sellerHad, sold, got))
	}
	return errors.Join(failures...)
}

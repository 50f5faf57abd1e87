package ledger

import (
	"context"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
)

// Release makes revenue of part of a track's escrow. The invoice's split divides
// it, and weights divide the miners' part.
func (l *Ledger) Release(ctx context.Context, key, invoice string, amount chain.Rao, w Weights) (released chain.Rao, err error) {
	return l.once(ctx, "release", invoice, key, func(b book, e *entry) ([]posting, error) {
		inv, err := b.track(invoice, e)
		if err != nil {
			return nil, err
		}
		if amount > inv.Escrow {
			return nil, refuse("%s has %s TAO in escrow, not %s; release less", invoice, inv.Escrow, amount)
		}
		miners, rest := inv.Split.postings(escrowOf(invoice), amount)
		postings, err := b.spread(escrowOf(invoice), miners, w)
		return append(postings, rest...), err
	})
}

// Return gives what is left of a track's escrow back to its payer's balance, once.
func (l *Ledger) Return(ctx context.Context, invoice string) (returned chain.Rao, err error) {
	return l.once(ctx, "return", invoice, "all", func(b book, e *entry) ([]posting, error) {
		inv, err := b.track(invoice, e)
		return []posting{{escrowOf(invoice), balanceOf(inv.Payer), inv.Escrow}}, err
	})
}

func (b book) track(invoice string, e *entry) (Invoice, error) {
	inv, err := b.invoice(invoice)
	if err == nil && (inv.Purpose != Track || inv.State != Paid) {
		err = refuse("%s is not a paid track, so it has no escrow; check the id", invoice)
	}
	e.invoice, e.note = invoice, inv.Reference
	return inv, err
}

// Share divides the whole pool by weights. A key is spent even if the pool is empty.
func (l *Ledger) Share(ctx context.Context, key string, w Weights) (shared chain.Rao, err error) {
	return l.once(ctx, "share", pool, key, func(b book, e *entry) ([]posting, error) {
		e.note = key
		funds, err := b.funds(pool)
		if err != nil {
			return nil, err
		}
		return b.spread(pool, funds, w)
	})
}

// Refund owes a payer its whole balance, which a payout then sends back to it.
func (l *Ledger) Refund(ctx context.Context, key string, payer account.ID) (refunded chain.Rao, err error) {
	return l.once(ctx, "refund", payer.String(), key, func(b book, _ *entry) ([]posting, error) {
		funds, err := b.funds(balanceOf(payer))
		if err == nil && funds == 0 {
			err = refuse("%s has no balance to refund; if it has just paid, wait until that is final", payer)
		}
		return []posting{{balanceOf(payer), b.owedTo(payer), funds}}, err
	})
}

// A Fund is the operator's money.
type Fund string

const (
	Operations Fund = operations
	Buybacks   Fund = buybacks
)

// Float stays in operations, to pay fees and keep the account open.
const Float = chain.TAO / 100

// Withdraw owes part of a fund to an address. It is for the operator alone.
func (l *Ledger) Withdraw(ctx context.Context, key string, from Fund, to account.ID, amount chain.Rao) (withdrawn chain.Rao, err error) {
	return l.once(ctx, "withdrawal", string(from), key, func(b book, _ *entry) ([]posting, error) {
		funds, err := b.funds(string(from))
		if from == Operations {
			funds -= min(funds, Float)
		}
		switch {
		case err != nil:
			return nil, err
		case from != Operations && from != Buybacks:
			return nil, refuse("%.40q is not a fund; give %s or %s", from, Operations, Buybacks)
		case to == account.ID{} || to == l.market:
			return nil, refuse("the market cannot pay that address; name another")
		case amount == 0 || amount > funds:
			return nil, refuse("%s can spare %s TAO; withdraw more than 0, and no more than that", from, funds)
		}
		return []posting{{string(from), b.owedTo(to), amount}}, nil
	})
}

package ledger

import (
	"context"
	"errors"
	"fmt"

	"skillforest/internal/bittensor/chain"
)

const (
	// maxFee is the most that is taken for one transfer's fee. A greater loss is left for Check to find.
	maxFee = chain.TAO / 100
	// saveBlocks is how many blocks without a transfer are read between two writes.
	saveBlocks = 256
	// keepDays is how long an invoice that was never paid outlasts its expiry.
	keepDays = 30
)

// A seen block holds the transfers to and from the market.
type seen struct {
	chain.Block
	transfers []chain.Transferred
	fee       chain.Rao
}

// Watch books each final block that is new to the ledger. If the node has
// dropped one, the error is chain.ErrPruned, and no block is skipped.
func (l *Ledger) Watch(ctx context.Context) error {
	final, err := l.chain.Finalized(ctx)
	if err != nil {
		return err
	}
	var saved chain.Block
	if err := l.view(ctx, func(b book) error { saved = b.read; return nil }); err != nil {
		return err
	}
	for last := saved; last.Number < final.Number; {
		next, err := l.see(ctx, last, final)
		if errors.Is(err, chain.ErrPruned) {
			err = fmt.Errorf("the market has not read blocks %d to %d, and %w, after your own in the list of nodes, until it has caught up. Payments in them wait, and are not lost",
				last.Number+1, final.Number, chain.ErrPruned)
		}
		if err != nil {
			return errors.Join(err, l.record(ctx, seen{Block: last}))
		}
		if last = next.Block; len(next.transfers) > 0 || last == final || last.Number >= saved.Number+saveBlocks {
			if err := l.record(ctx, next); err != nil {
				return err
			}
			saved = last
		}
	}
	return nil
}

// see reads the block after last.
func (l *Ledger) see(ctx context.Context, last, final chain.Block) (s seen, err error) {
	if s.Block = final; last.Number+1 < final.Number {
		if s.Block, err = l.chain.Block(ctx, last.Number+1); err != nil {
			return seen{}, err
		}
	}
	all, err := l.chain.Transfers(ctx, s.Block)
	if err != nil {
		return seen{}, err
	}
	var in, out, sent chain.Rao
	for _, t := range all {
		switch {
		case t.From == t.To || t.Amount == 0:
		case t.To == l.market:
			s.transfers, in = append(s.transfers, t), in+t.Amount
		case t.From == l.market:
			s.transfers, out, sent = append(s.transfers, t), out+t.Amount, sent+1
		}
	}
	if sent == 0 {
		return s, nil
	}
	// A fee is no transfer, and shows only in the balance.
	before, err := l.chain.Balance(ctx, l.market, last)
	if err != nil {
		return seen{}, err
	}
	after, err := l.chain.Balance(ctx, l.market, s.Block)
	if lost := before + in - out - after; lost <= sent*maxFee { // a gain wraps round, to far more
		s.fee = lost
	}
	return s, err
}

// record books a block, and notes that all up to it are read, in one transaction.
// Each earlier block with a transfer was recorded first, so where two watch at once,
// whichever comes second finds nothing to do.
func (l *Ledger) record(ctx context.Context, s seen) error {
	return l.write(ctx, func(b book) error {
		if s.Number <= b.read.Number {
			return nil
		}
		b.now = s.Number
		for i, t := range s.transfers {
			// Not by hash, which the transfers of a batch share.
			e, take := entry{key: fmt.Sprintf("transfer/%d/%d", s.Number, i), tx: t.Tx.String()}, b.received
			if t.From == l.market {
				take = b.sent
			}
			if err := take(e, t); err != nil {
				return err
			}
		}
		if s.fee > 0 {
			if err := b.post(entry{key: fmt.Sprintf("fee/%d", s.Number), kind: "fee"}, posting{operations, cash, s.fee}); err != nil {
				return err
			}
		}
		_, err := b.Exec(`UPDATE ledger SET block = ?1, hash = ?2;
			UPDATE invoices SET state = 'expired' WHERE state = 'open' AND expires <= ?1;
			DELETE FROM invoices WHERE state IN ('expired', 'cancelled') AND expires < ?1 - ?3`, s.Number, s.Hash.String(), keepDays*day(l.chain))
		return err
	})
}

func (b book) received(e entry, t chain.Transferred) error {
	e.kind = "deposit"
	if err := b.post(e, posting{cash, balanceOf(t.From), t.Amount}); err != nil {
		return err
	}
	return b.settle(t.From)
}

// sent charges a transfer to its payee whether or not it was ordered, so that a
// ledger which has forgotten the order, in a backup, does not order it again.
func (b book) sent(e entry, t chain.Transferred) error {
	closed, err := collect(b, func(p *Payout) []any { return []any{&p.Number, &p.State} },
		`UPDATE payouts SET state = iif(amount = ?, 'paid', 'replaced'), paid_at = ?, tx = ? WHERE payee = ? AND state = 'open' RETURNING number, state`,
		t.Amount, b.now, e.tx, t.To.String())
	if err != nil {
		return err
	}
	if e.kind = "unordered"; len(closed) > 0 && closed[0].State == Paid {
		e.kind, e.note = "payout", fmt.Sprint("payout ", closed[0].Number)
	}
	owed, err := b.funds(b.owedTo(t.To))
	if err != nil {
		return err
	}
	balance, err := b.funds(balanceOf(t.To))
	if err != nil {
		return err
	}
	refunded := min(t.Amount-min(t.Amount, owed), balance)
	return b.post(e, posting{b.owedTo(t.To), cash, t.Amount - refunded}, posting{balanceOf(t.To), cash, refunded})
}

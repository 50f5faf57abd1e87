package ledger

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
)

// A Purpose says where a sale's money goes.
type Purpose string

const (
	// Skill is a premium skill. The miners' part is owed to its seller.
	Skill Purpose = "skill"
	// Track is a funded track. All of it waits in escrow, for Release or Return.
	Track Purpose = "track"
	// Credits are for the API. The miners' part waits in the pool, for Share.
	Credits Purpose = "credits"
)

// A State is an invoice's or a payout's. Only Unpaid ever changes.
type State string

const (
	Unpaid State = "open"
	Paid   State = "paid"
	// Only invoices are expired or cancelled.
	Expired   State = "expired"
	Cancelled State = "cancelled"
	// Replaced is a payout whose payee was sent another amount. What is still owed is cut anew.
	Replaced State = "replaced"
)

// MaxOpenInvoices and keptCancelled are for one payer.
const MaxOpenInvoices, keptCancelled = 32, 32

// A Sale is what a payer asks to buy.
type Sale struct {
	// Key tells the payer's purchases apart. Billed again, it gives the same invoice,
	// in whatever state; so a new attempt after an expiry needs a new key.
	Key     string     `json:"-"`
	Payer   account.ID `json:"payer"`
	Purpose Purpose    `json:"purpose" enum:"skill,track,credits"`
	// Reference is the caller's name for the goods.
	Reference string    `json:"reference"`
	Amount    chain.Rao `json:"amount_rao"`
	// Seller is the address that a Skill pays. Other purposes have none.
	Seller account.ID `json:"seller,omitzero"`
	Split  Split      `json:"split"`
	// Expires is the last block that can pay it; 0 means a day from now.
	Expires uint64 `json:"expires_block"`
}

// An Invoice is paid whole from its payer's balance, as soon as that covers it.
type Invoice struct {
	// ID follows from payer and key, so a restored backup never gives it to another purchase.
	ID string `json:"id"`
	Sale
	State     State  `json:"state" enum:"open,paid,expired,cancelled"`
	OpenedAt  uint64 `json:"opened_block"`
	PaidAt    uint64 `json:"paid_block,omitempty"`
	Delivered bool   `json:"delivered"`
	// Due is what the payer has yet to send for this invoice alone.
	Due chain.Rao `json:"due_rao"`
	// Escrow is what is left of a paid Track.
	Escrow chain.Rao `json:"escrow_rao"`
}

// InvoiceID gives the id that Bill will.
func InvoiceID(payer account.ID, key string) string {
	return fmt.Sprintf("inv-%.16x", sha256.Sum256(fmt.Appendf(nil, "skillforest-invoice-v1\x00%s%s", payer[:], key)))
}

func (s Sale) check(market account.ID) error {
	switch {
	case s.Payer == account.ID{} || s.Payer == market:
		return refuse("that account cannot pay the market; use another")
	case s.Purpose != Skill && s.Purpose != Track && s.Purpose != Credits:
		return refuse("%.40q is not for sale; give %s, %s or %s", s.Purpose, Skill, Track, Credits)
	case s.Amount == 0 || s.Amount > MaxAmount:
		return refuse("the amount is %s TAO; give more than 0, and at most %s", s.Amount, MaxAmount)
	case (s.Purpose == Skill) != (s.Seller != account.ID{}):
		return refuse("a skill has a seller, and nothing else does; mend the sale")
	case s.Split == Split{}:
		return refuse("the split gives nobody a share; give one")
	case s.Expires > math.MaxInt64:
		return refuse("block %d will never come; give an earlier expiry", s.Expires)
	}
	if err := checkText("key", s.Key); err != nil {
		return err
	}
	return checkText("reference", s.Reference)
}

// Bill opens an invoice, which comes back Paid if the payer's balance covers it.
func (l *Ledger) Bill(ctx context.Context, s Sale) (inv Invoice, err error) {
	if err := s.check(l.market); err != nil {
		return Invoice{}, err
	}
	if s.Expires == 0 {
		final, err := l.chain.Finalized(ctx)
		if err != nil {
			return Invoice{}, err
		}
		s.Expires = final.Number + day(l.chain)
	}
	id := InvoiceID(s.Payer, s.Key)
	err = l.write(ctx, func(b book) error {
		inv, err = b.invoice(id)
		if err == nil && (inv.Purpose != s.Purpose || inv.Reference != s.Reference || inv.Amount != s.Amount) {
			return refuse("the key %q is that of %s, for other goods or another price; use a new key", s.Key, id)
		} else if !errors.Is(err, ErrNoInvoice) {
			return err
		}
		if err := b.open(id, s); err != nil {
			return err
		}
		inv, err = b.invoice(id)
		return err
	})
	return inv, err
}

func (b book) open(id string, s Sale) error {
	var open int
	switch err := b.QueryRow(`SELECT count(*) FROM invoices WHERE payer = ? AND state = 'open'`, s.Payer.String()).Scan(&open); {
	case err != nil:
		return err
	case open >= MaxOpenInvoices:
		return refuse("%s has %d open invoices; pay or cancel one", s.Payer, open)
	case s.Expires < b.now:
		return refuse("block %d has passed; give a later expiry", s.Expires)
	}
	_, err := b.Exec(`INSERT INTO invoices VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 'open', 0, 0)`,
		id, s.Key, s.Payer.String(), s.Purpose, s.Reference, s.Amount, address(s.Seller), s.Split.Miners, s.Split.Operations, s.Split.Buybacks, s.Expires, b.now)
	if err != nil {
		return err
	}
	return b.settle(s.Payer)
}

// settle pays the invoices that a balance covers, oldest first. One that it
// does not cover holds up no other.
func (b book) settle(payer account.ID) error {
	open, err := b.invoices(`payer = ? AND state = 'open' ORDER BY seq`, payer.String())
	if err != nil {
		return err
	}
	from := balanceOf(payer)
	funds, err := b.funds(from)
	if err != nil {
		return err
	}
	for _, inv := range open {
		if inv.Amount > funds || inv.Expires < b.now {
			continue
		}
		funds -= inv.Amount
		e := entry{key: inv.ID, kind: "sale", invoice: inv.ID, note: inv.Reference}
		miners, rest := inv.Split.postings(from, inv.Amount)
		switch inv.Purpose {
		case Skill:
			err = b.post(e, append(rest, posting{from, b.owedTo(inv.Seller), miners})...)
		case Credits:
			err = b.post(e, append(rest, posting{from, pool, miners})...)
		case Track:
			e.kind = "escrow"
			err = b.post(e, posting{from, escrowOf(inv.ID), inv.Amount})
		}
		if err != nil {
			return err
		}
		if _, err := b.Exec(`UPDATE invoices SET state = 'paid', paid_at = ? WHERE id = ?`, b.now, inv.ID); err != nil {
			return err
		}
	}
	return nil
}

// postings leaves the miners' part to its caller.
func (s Split) postings(from string, amount chain.Rao) (miners chain.Rao, rest []posting) {
	miners, forOperations, forBuybacks := s.Of(amount)
	return miners, []posting{{from, operations, forOperations}, {from, buybacks, forBuybacks}}
}

// Cancel withdraws an unpaid invoice. Whatever was sent for it stays in the payer's balance.
func (l *Ledger) Cancel(ctx context.Context, payer account.ID, id string) error {
	return l.write(ctx, func(b book) error {
		switch inv, err := b.invoice(id); {
		case err != nil:
			return err
		case inv.Payer != payer:
			return ErrNoInvoice
		case inv.State == Paid:
			return refuse("%s was paid in block %d, and cannot be cancelled", id, inv.PaidAt)
		}
		// Ordering costs nothing, so a payer that cancels without end must not fill the file.
		_, err := b.Exec(`UPDATE invoices SET state = 'cancelled' WHERE id = ?1 AND state = 'open';
			DELETE FROM invoices WHERE seq IN (SELECT seq FROM invoices WHERE payer = ?2 AND state = 'cancelled' ORDER BY seq DESC LIMIT -1 OFFSET ?3)`,
			id, payer.String(), keptCancelled)
		return err
	})
}

// Invoice finds one, or gives ErrNoInvoice.
func (l *Ledger) Invoice(ctx context.Context, id string) (inv Invoice, err error) {
	err = l.view(ctx, func(b book) error {
		inv, err = b.invoice(id)
		return err
	})
	return inv, err
}

// A Filter picks invoices. A zero field picks all.
type Filter struct {
	Payer, Seller account.ID
	Purpose       Purpose
	Reference     string
	State         State
	Page
}

// Invoices lists them, newest first.
func (l *Ledger) Invoices(ctx context.Context, f Filter) (found []Invoice, err error) {
	condition, args := matching(map[string]string{
		"payer": address(f.Payer), "seller": address(f.Seller), "purpose": string(f.Purpose), "reference": f.Reference, "state": string(f.State),
	})
	err = l.view(ctx, func(b book) error {
		found, err = b.invoices(condition+` ORDER BY seq DESC`+f.sql(), args...)
		return err
	})
	return found, err
}

// Deliver calls deliver for each paid invoice of a purpose, oldest first, until
// one call for it has returned nil. After a crash an invoice may come again: so
// store its ID under a unique key, in the transaction that grants the goods, and
// they are granted exactly once. One that fails holds up no other.
func (l *Ledger) Deliver(ctx context.Context, purpose Purpose, deliver func(context.Context, Invoice) error) error {
	var due []Invoice
	err := l.view(ctx, func(b book) (err error) {
		due, err = b.invoices(`purpose = ? AND state = 'paid' AND NOT delivered ORDER BY seq`, purpose)
		return err
	})
	failures := []error{err}
	for _, inv := range due {
		if err := deliver(ctx, inv); err != nil {
			failures = append(failures, fmt.Errorf("deliver %s: %w", inv.ID, err))
		} else if _, err := l.db.ExecContext(ctx, `UPDATE invoices SET delivered = 1 WHERE id = ?`, inv.ID); err != nil {
			return err
		}
	}
	return errors.Join(failures...)
}

func (b book) invoice(id string) (Invoice, error) {
	found, err := b.invoices(`id = ?`, id)
	if err != nil {
		return Invoice{}, err
	}
	if len(found) == 0 {
		return Invoice{}, ErrNoInvoice
	}
	return found[0], nil
}

func (b book) invoices(condition string, args ...any) ([]Invoice, error) {
	return collect(b, func(i *Invoice) []any {
		return []any{
			&i.ID, &i.Key, text{&i.Payer}, &i.Purpose, &i.Reference, &i.Amount, text{&i.Seller}, &i.Split.Miners, &i.Split.Operations, &i.Split.Buybacks,
			&i.Expires, &i.OpenedAt, &i.State, &i.PaidAt, &i.Delivered, &i.Due, &i.Escrow,
		}
	}, `SELECT id, key, payer, purpose, reference, amount, seller, miners, operations, buybacks, expires, opened, state, paid_at, delivered,
		iif(state = 'open', max(0, amount - coalesce((SELECT balance FROM accounts WHERE name = 'balance:' || payer), 0)), 0),
		coalesce((SELECT balance FROM accounts WHERE name = 'escrow:' || id), 0)
		FROM invoices WHERE `+condition, args...)
}

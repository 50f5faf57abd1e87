package market

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/subnet/gateway"
	"skillforest/internal/subnet/market/ledger"
	"skillforest/internal/subnet/rules"
)

// MaxCredits bounds one order.
const MaxCredits = 1_000_000

// An Order asks for an invoice. It has one of Listing, Track and Credits. The same goods
// again give the invoice that is paid or open, so repeating one never buys twice.
type Order struct {
	Amount  chain.Rao    `json:"amount_rao" doc:"The price that the payer agrees to, or a track's fee"`
	Listing string       `json:"listing,omitempty" pattern:"^[0-9a-f]{64}$"`
	Track   *TrackOrder  `json:"track,omitempty"`
	Credits *CreditOrder `json:"credits,omitempty"`
}

// A CreditOrder is for an API key of the operator's.
type CreditOrder struct {
	Key   string `json:"key_id" pattern:"^key_[a-z0-9]{1,32}$" patternDescription:"an API key's ID, which begins with key_"`
	Count int64  `json:"count" minimum:"1" maximum:"1000000"`
	Nonce string `json:"nonce" pattern:"^[A-Za-z0-9]{1,32}$" doc:"Tells this purchase from another of as many"`
}

// Reference names the goods in an invoice. It holds all that their delivery needs, so
// nothing else is stored for a stranger who never pays.
func (o Order) Reference() string {
	switch {
	case o.Track != nil:
		return fmt.Sprintf("%s %d %s", o.Track.Name, o.Track.Rounds, o.Track.Digest)
	case o.Credits != nil:
		return fmt.Sprintf("%s %d %s", o.Credits.Key, o.Credits.Count, o.Credits.Nonce)
	}
	return o.Listing
}

// A Creditor keeps API keys.
type Creditor interface {
	// Check refuses, with a *gateway.Error, a key that could not use credits.
	Check(ctx context.Context, key string) error
	// Grant adds credits once for each invoice.
	Grant(ctx context.Context, key string, credits int64, invoice string) error
}

// SellCredits must come before the first job or request.
func (m *Market) SellCredits(c Creditor) { m.creditor = c }

func (s *shop) deliverCredits(ctx context.Context, inv ledger.Invoice) error {
	var o CreditOrder
	if _, err := fmt.Sscan(inv.Reference, &o.Key, &o.Count); err != nil || s.creditor == nil {
		return errors.Join(errors.New("nobody keeps its credits"), err)
	}
	return s.creditor.Grant(ctx, o.Key, o.Count, inv.ID)
}

// Stands reports whether an invoice is paid, or can be.
func Stands(inv ledger.Invoice) bool { return inv.State == ledger.Paid || inv.State == ledger.Unpaid }

// bill leaves a payer one open invoice. A transfer has no memo, so an older one would take the money.
func (s *shop) bill(ctx context.Context, payer account.ID, o Order) (ledger.Invoice, error) {
	if (o.Listing != "") == (o.Track != nil || o.Credits != nil) || o.Track != nil && o.Credits != nil {
		return ledger.Invoice{}, refuse("an order is for one thing; give listing, track or credits")
	}
	// This waits for the chain, so it holds no lock.
	poor := s.afford(ctx, payer, o.Amount)
	s.changing.Lock()
	defer s.changing.Unlock()
	earlier, err := s.ledger.Invoices(ctx, ledger.Filter{Payer: payer, Reference: o.Reference()})
	if err != nil {
		return ledger.Invoice{}, err
	}
	if i := slices.IndexFunc(earlier, Stands); i >= 0 && (earlier[i].State == ledger.Paid || earlier[i].Amount == o.Amount) {
		return earlier[i], nil
	}
	sale := ledger.Sale{Key: rand.Text(), Payer: payer, Reference: o.Reference(), Amount: o.Amount}
	if err := s.price(ctx, o, &sale); err != nil {
		return ledger.Invoice{}, err
	} else if poor != nil {
		return ledger.Invoice{}, poor
	} else if _, err := s.cancelOpen(ctx, payer); err != nil {
		return ledger.Invoice{}, err
	}
	return s.ledger.Bill(ctx, sale)
}

// price completes a sale, if its amount is what the goods cost.
func (s *shop) price(ctx context.Context, o Order, sale *ledger.Sale) error {
	terms, err := s.selling()
	if err != nil {
		return err
	}
	var price chain.Rao
	switch sale.Split = ledger.Split(terms.Split); {
	case o.Track != nil:
		sale.Purpose = ledger.Track
		if err := o.Track.Check(terms, o.Amount); err != nil {
			return refuse("%v", err)
		}
		return nil
	case o.Credits != nil:
		sale.Purpose = ledger.Credits
		if price, err = CreditsPrice(terms, o.Credits.Count); err != nil {
			return refuse("%v", err)
		} else if s.creditor == nil {
			return refuse("this validator has no API keys; ask its operator")
		} else if err := s.creditor.Check(ctx, o.Credits.Key); err != nil {
			return err
		}
	default:
		l, err := s.listing(ctx, o.Listing)
		if err != nil {
			return err
		} else if l.State != OnSale {
			return gateway.Errorf(http.StatusGone, "that skill is %s, and no longer on sale; see: skillforest market list", l.State)
		}
		sale.Purpose, sale.Seller, price = ledger.Skill, l.Seller, l.Price
	}
	if price != o.Amount {
		return gateway.Errorf(http.StatusConflict, "the price is %s TAO, and not %s; order again if you agree to it", price, o.Amount)
	}
	return nil
}

// CreditsPrice is what so many cost.
func CreditsPrice(terms *rules.Market, count int64) (chain.Rao, error) {
	if terms.CreditPrice == 0 {
		return 0, errors.New("the rules put no price on credits; ask the operator for some")
	} else if count < 1 || count > MaxCredits {
		return 0, fmt.Errorf("that is %d credits; buy 1 to %d", count, MaxCredits)
	}
	return terms.CreditPrice * chain.Rao(count), nil
}

// afford keeps keys that cost nothing from filling the ledger with invoices.
func (s *shop) afford(ctx context.Context, payer account.ID, amount chain.Rao) error {
	holding, err := s.ledger.Holding(ctx, payer)
	if err != nil || holding.Balance >= amount {
		return err
	}
	head, err := s.station.Chain.Head(ctx)
	if err != nil {
		return err
	}
	free, err := s.station.Chain.Balance(ctx, payer, head)
	if err == nil && free < amount-holding.Balance {
		return gateway.Errorf(http.StatusPaymentRequired, "that takes %s TAO, and %s has %s; send it more", amount-holding.Balance, payer, free)
	}
	return err
}

// cancelOpen gives the invoices' IDs.
func (s *shop) cancelOpen(ctx context.Context, payer account.ID) ([]string, error) {
	open, err := s.ledger.Invoices(ctx, ledger.Filter{Payer: payer, State: ledger.Unpaid})
	ids := []string{}
	for _, inv := range open {
		ids, err = append(ids, inv.ID), errors.Join(err, s.ledger.Cancel(ctx, payer, inv.ID))
	}
	return ids, err
}

// A Refund is all that asking for one changed.
type Refund struct {
	Amount    chain.Rao `json:"amount_rao" doc:"What the market will send back"`
	Cancelled []string  `json:"cancelled_invoices"`
	MinPayout chain.Rao `json:"min_payout_rao" doc:"An address that is owed less waits until that has grown"`
}

// refund refuses only if it has changed nothing.
func (s *shop) refund(ctx context.Context, payer account.ID) (r Refund, err error) {
	r.MinPayout = s.config.MinPayout
	if r.Cancelled, err = s.cancelOpen(ctx, payer); err != nil {
		return r, err
	}
	if r.Amount, err = s.ledger.Refund(ctx, rand.Text(), payer); errors.Is(err, ledger.ErrRefused) && len(r.Cancelled) > 0 {
		return r, nil // it has no balance
	}
	return r, err
}

// A Position is what the market keeps for one address.
type Position struct {
	Address account.ID `json:"address"`
	ledger.Holding
	Read uint64 `json:"read_block" doc:"Every transfer up to this block is counted"`
	// Invoices and Payouts are the latest, newest first.
	Invoices []ledger.Invoice `json:"invoices"`
	Payouts  []ledger.Payout  `json:"payouts"`
}

func (s *shop) position(ctx context.Context, of account.ID, reference string) (st Position, err error) {
	totals, err := s.ledger.Totals(ctx) // first, so that the rest is no older
	if err != nil {
		return st, err
	}
	st.Address, st.Read = of, totals.Read.Number
	if st.Holding, err = s.ledger.Holding(ctx, of); err != nil {
		return st, err
	}
	page := ledger.Page{Limit: 100}
	if st.Invoices, err = s.ledger.Invoices(ctx, ledger.Filter{Payer: of, Reference: reference, Page: page}); err != nil {
		return st, err
	}
	st.Payouts, err = s.ledger.Payouts(ctx, of, "", page)
	return st, err
}

package client

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"sync"
	"time"

	"skillforest/internal/arena/world"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/store"
	"skillforest/internal/subnet/market"
	"skillforest/internal/subnet/market/ledger"
)

// A Buyer pays with a coldkey. Only Key is needed.
type Buyer struct {
	Key account.Signer
	// Confirm may stop a purchase before it is ordered. due is what its balance at the market leaves to send.
	Confirm func(price, due chain.Rao) error
	// ByHand stops at the invoice, and sends nothing.
	ByHand bool
}

const journalFormat = 1

// A memo is what the journal keeps of one purchase, or one withdrawal.
type memo struct {
	Format int    `json:"format"`
	Nonce  string `json:"nonce,omitempty"`
	// Tx is stored before it is sent, and Block once that is final.
	Tx    *chain.Tx `json:"tx,omitempty"`
	Block uint64    `json:"block,omitempty"`
}

func (c *Client) memoName(key account.ID, subject ...any) string {
	return fmt.Sprintf("market-%.16x", sha256.Sum256(world.JSON([]any{c.miner.Chain.Info().Genesis, c.Terms.Account, key, subject})))
}

func (c *Client) recall(ctx context.Context, name string) (memo, error) {
	m := memo{Format: journalFormat}
	data, err := c.journal.Load(ctx, name)
	if data != nil && (json.Unmarshal(data, &m) != nil || m.Format != journalFormat) {
		err = fmt.Errorf("the journal %s is damaged, or from a newer release; see what was paid with: skillforest market account, and delete it", name)
	}
	return m, err
}

// once gives do the same nonce until it has reported that it is done.
func (c *Client) once(ctx context.Context, name string, do func(nonce string) (done bool, _ error)) error {
	m, err := c.recall(ctx, name)
	if err == nil && m.Nonce == "" {
		m.Nonce = rand.Text()
		err = c.journal.Save(ctx, name, world.JSON(m))
	}
	if err != nil {
		return err
	}
	if done, err := do(m.Nonce); err != nil || !done {
		return err
	}
	return c.journal.Save(ctx, name, nil)
}

// purchase gives an order's invoice, which is paid and delivered unless the buyer pays by hand.
// It sends at most one transfer for the same goods, whatever the market says. price
// gives the amount to agree to, and is told of an invoice that is open, or else of a zero one.
func (c *Client) purchase(ctx context.Context, b Buyer, o market.Order, price func(open ledger.Invoice) (chain.Rao, error)) (ledger.Invoice, error) {
	lock, err := c.journal.Lock(c.memoName(b.Key.ID()))
	if errors.Is(err, store.ErrClaimed) {
		return ledger.Invoice{}, Unfinished{errors.New("another process is buying with this coldkey; wait until it has finished")}
	} else if err != nil {
		return ledger.Invoice{}, err
	}
	defer lock.Close()
	name := c.memoName(b.Key.ID(), o.Reference())
	m, err := c.recall(ctx, name)
	if err == nil && m.Tx != nil && m.Block == 0 {
		c.report("Finishing the transfer of an earlier run.")
		if err = c.submit(ctx, name, &m); chain.NoEffect(err) {
			err = nil
		}
	}
	if err != nil {
		return ledger.Invoice{}, err
	}
	inv, balance, err := c.invoice(ctx, b.Key, o, m.Block)
	if err != nil || inv.State == ledger.Paid {
		return inv, err
	}
	o.Amount, err = price(inv)
	agreed := o.Amount - min(o.Amount, balance)
	if err == nil && b.Confirm != nil {
		err = b.Confirm(o.Amount, agreed)
	}
	if err == nil {
		inv, err = call[ledger.Invoice](ctx, c, b.Key, http.MethodPost, "/invoices", o)
	}
	switch {
	case err != nil:
		return inv, err
	case inv.State == ledger.Paid:
	case inv.Amount != o.Amount || inv.Due > agreed || inv.Due == 0:
		return inv, fmt.Errorf("nothing was sent, as the market asks for %s TAO of %s, and you agreed to %s of %s; try again, or tell its operator", inv.Due, inv.Amount, agreed, o.Amount)
	case b.ByHand:
		return inv, nil
	case m.Tx != nil:
		return inv, c.stillDue(inv, m)
	default:
		if err := c.transfer(ctx, b.Key, inv.Due, name, &m); err != nil {
			return inv, err
		}
	}
	paid, _, err := c.invoice(ctx, b.Key, o, m.Block)
	if err == nil && paid.State != ledger.Paid {
		err = c.stillDue(inv, m)
	}
	return paid, err
}

func (c *Client) stillDue(inv ledger.Invoice, m memo) error {
	return fmt.Errorf("this was paid for in block %d, and the market still asks for %s TAO, so no more is sent; see where it went with: skillforest market statement, and if it was refunded or spent, pay with: skillforest chain transfer %[2]s %s",
		m.Block, inv.Due, c.Terms.Account)
}

func (c *Client) transfer(ctx context.Context, key account.Signer, amount chain.Rao, name string, m *memo) error {
	tx, err := c.miner.Chain.Sign(ctx, key, chain.Transfer{To: c.Terms.Account, Amount: amount})
	if chain.NoEffect(err) {
		return err
	} else if err != nil {
		return Unfinished{err}
	}
	m.Tx = &tx
	if err := c.journal.Save(ctx, name, world.JSON(m)); err != nil {
		return err
	}
	if err := c.submit(ctx, name, m); err != nil {
		return err
	}
	c.report("Sent %s TAO, final in block %d.", amount, m.Block)
	return nil
}

// submit forgets a transfer only if it can never land.
func (c *Client) submit(ctx context.Context, name string, m *memo) error {
	receipt, err := c.miner.Chain.Submit(ctx, *m.Tx)
	switch {
	case chain.NoEffect(err):
		m.Tx = nil
		if failed := c.journal.Save(ctx, name, nil); failed != nil {
			return failed
		}
		return err
	case errors.Is(err, chain.ErrPruned): // it can land no more, and the market knows whether it did
		m.Block = m.Tx.Expires
	case err != nil:
		return Unfinished{fmt.Errorf("the transfer may yet land: %w", err)}
	default:
		m.Block = receipt.Block.Number
	}
	return c.journal.Save(ctx, name, world.JSON(m))
}

// invoice waits until the market has counted every final transfer, and all up to a block. It
// gives the order's paid or open invoice, or else a zero one, and the payer's balance.
func (c *Client) invoice(ctx context.Context, key account.Signer, o market.Order, block uint64) (inv ledger.Invoice, balance chain.Rao, _ error) {
	final, err := c.miner.Chain.Finalized(ctx)
	if err != nil {
		return inv, 0, Unfinished{err}
	}
	block = max(block, final.Number)
	for deadline, pause := time.Now().Add(c.Patience), 50*time.Millisecond; ; pause = min(2*pause, 5*time.Second) {
		p, err := call[market.Position](ctx, c, key, http.MethodGet, "/account?reference="+url.QueryEscape(o.Reference()), nil)
		if err != nil {
			return inv, 0, err
		}
		inv = ledger.Invoice{}
		if i := slices.IndexFunc(p.Invoices, market.Stands); i >= 0 {
			inv = p.Invoices[i]
		}
		if inv.Delivered || inv.State != ledger.Paid && p.Read >= block {
			return inv, p.Balance, nil
		} else if time.Now().After(deadline) {
			return inv, 0, Unfinished{fmt.Errorf("the market is behind, at block %d of %d, and nothing that was sent is lost", p.Read, block)}
		}
		select {
		case <-ctx.Done():
			return inv, 0, context.Cause(ctx)
		case <-time.After(pause):
		}
	}
}

func fixed(amount chain.Rao) func(ledger.Invoice) (chain.Rao, error) {
	return func(ledger.Invoice) (chain.Rao, error) { return amount, nil }
}

var keyID = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^key_[a-z0-9]{1,32}$`) })

// BuyCredits adds credits to an API key. Until it has returned a paid invoice, a repeat is the same purchase.
func (c *Client) BuyCredits(ctx context.Context, b Buyer, key string, count int64) (inv ledger.Invoice, _ error) {
	price, err := market.CreditsPrice(c.Terms, count)
	if err != nil {
		return inv, err
	} else if !keyID().MatchString(key) { // it is neither quoted nor sent, as it may be the secret
		return inv, errors.New("that is no API key's ID; give the one that begins with key_, which GET /api/v1/account shows")
	}
	err = c.once(ctx, c.memoName(b.Key.ID(), "credits", key, count), func(nonce string) (_ bool, err error) {
		inv, err = c.purchase(ctx, b, market.Order{Credits: &market.CreditOrder{Key: key, Count: count, Nonce: nonce}}, fixed(price))
		return inv.State == ledger.Paid, err
	})
	return inv, err
}

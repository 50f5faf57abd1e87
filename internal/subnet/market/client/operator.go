package client

import (
	"context"
	"errors"
	"net/http"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/subnet/market"
	"skillforest/internal/subnet/market/ledger"
)

// Check has the ledger add itself up. key is the market's account, here and below.
func (c *Client) Check(ctx context.Context, key account.Signer) (market.LedgerCheck, error) {
	return call[market.LedgerCheck](ctx, c, key, http.MethodGet, "/check", nil)
}

// A Payday is one run of payouts.
type Payday struct {
	Key account.Signer
	// DailyCap and First are a ledger.Payer's.
	DailyCap chain.Rao
	First    bool
	// Confirm may stop it before anything is sent.
	Confirm func([]ledger.Order) error
}

// Pay sends what the market owes, if its ledger passes its check. After an error it gives the results so far.
func (c *Client) Pay(ctx context.Context, p Payday) ([]ledger.Result, error) {
	orders, err := c.send(ctx, p.Key, http.MethodPost, "/payouts", nil, ledger.MaxOrdersBytes)
	if err != nil {
		return nil, err
	}
	sheet, err := ledger.ReadOrders(orders, c.Terms.Operator)
	if err == nil && p.Confirm != nil && len(sheet.Orders) > 0 {
		err = p.Confirm(sheet.Orders)
	}
	if err != nil {
		return nil, err
	}
	results, err := ledger.Payer{Chain: c.miner.Chain, Key: p.Key, Validator: c.Terms.Operator, Journal: c.journal, DailyCap: p.DailyCap, First: p.First}.Pay(ctx, orders)
	if err != nil && !errors.Is(err, ledger.ErrRefused) {
		err = Unfinished{err}
	}
	return results, err
}

// Withdraw owes part of a fund to an address. Until it has succeeded, a repeat is the same withdrawal.
func (c *Client) Withdraw(ctx context.Context, key account.Signer, from ledger.Fund, to account.ID, amount chain.Rao) (moved market.Moved, _ error) {
	err := c.once(ctx, c.memoName(key.ID(), from, to, amount), func(nonce string) (_ bool, err error) {
		moved, err = call[market.Moved](ctx, c, key, http.MethodPost, "/withdrawals", market.Withdrawal{Nonce: nonce, From: from, To: to, Amount: amount})
		return true, err
	})
	return moved, err
}

// Reconcile books the difference between the chain and the ledger to operations.
func (c *Client) Reconcile(ctx context.Context, key account.Signer) (market.Reconciled, error) {
	return call[market.Reconciled](ctx, c, key, http.MethodPost, "/reconciliations", nil)
}

// WriteOff has operations bear what an address was overpaid.
func (c *Client) WriteOff(ctx context.Context, key account.Signer, payee account.ID) (market.Moved, error) {
	return call[market.Moved](ctx, c, key, http.MethodPost, "/write-offs", market.WriteOff{Payee: payee})
}

// Contribute gives any payer's balance to operations.
func (c *Client) Contribute(ctx context.Context, payer account.Signer) (market.Moved, error) {
	return call[market.Moved](ctx, c, payer, http.MethodPost, "/contributions", nil)
}

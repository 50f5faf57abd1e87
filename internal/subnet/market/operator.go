package market

import (
	"context"
	"crypto/rand"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/subnet/gateway"
	"skillforest/internal/subnet/market/ledger"
	"skillforest/internal/web/api"
)

// LedgerCheck is the ledger's report, with the payouts that wait.
type LedgerCheck struct {
	ledger.Report
	Open []ledger.Payout `json:"open_payouts"`
}

// A Withdrawal owes part of a fund to an address.
type Withdrawal struct {
	Nonce  string      `json:"nonce" doc:"A repeat with the same one changes nothing"`
	From   ledger.Fund `json:"from" enum:"operations,buybacks"`
	To     account.ID  `json:"to"`
	Amount chain.Rao   `json:"amount_rao"`
}

// A WriteOff names an address that was overpaid.
type WriteOff struct {
	Payee account.ID `json:"payee"`
}

// Reconciled is what the chain had beyond the ledger: negative for a loss.
type Reconciled struct {
	Gain int64 `json:"gain_rao"`
}

// operators adds an operation for the key of the market's account, which holds the money in any case.
func operators[I, O any](m *Market, op huma.Operation, serve func(context.Context, *shop, *I) (*O, error)) {
	op.Summary = "The market's account: " + op.Summary
	private(m, op, func(ctx context.Context, s *shop, key account.ID, in *I) (*O, error) {
		if key != s.ledger.Account() {
			return nil, gateway.Errorf(http.StatusForbidden, "that is for the operator; use the wallet whose coldkey is the market's account, %s", s.ledger.Account())
		}
		return serve(ctx, s, in)
	})
}

func (m *Market) serveOperator() {
	operators(m, operation("check-ledger", http.MethodGet, "/check", "add the ledger up, and compare it with the chain"),
		func(ctx context.Context, s *shop, _ *nothing) (*api.Reply[LedgerCheck], error) {
			report, err := s.ledger.Check(ctx)
			if err != nil {
				return nil, err
			}
			open, err := s.ledger.Payouts(ctx, account.ID{}, ledger.Unpaid, ledger.Page{})
			return reply(LedgerCheck{report, open}, err)
		})
	orders := download("cut-payouts", "/payouts", "cut what is owed, and get the signed orders, if the ledger is sound", "application/json")
	orders.Method = http.MethodPost
	operators(m, orders, func(ctx context.Context, s *shop, _ *nothing) (*file, error) {
		sheet, err := s.orders(ctx)
		return &file{"application/json", sheet}, err
	})
	operators(m, operation("withdraw", http.MethodPost, "/withdrawals", "owe part of operations or buybacks to an address"),
		func(ctx context.Context, s *shop, in *sent[Withdrawal]) (*api.Reply[Moved], error) {
			return moved(s.ledger.Withdraw(ctx, in.Body.Nonce, in.Body.From, in.Body.To, in.Body.Amount))
		})
	operators(m, operation("write-off", http.MethodPost, "/write-offs", "have operations bear what an address was overpaid"),
		func(ctx context.Context, s *shop, in *sent[WriteOff]) (*api.Reply[Moved], error) {
			return moved(s.ledger.WriteOff(ctx, rand.Text(), in.Body.Payee))
		})
	operators(m, operation("reconcile", http.MethodPost, "/reconciliations", "book the difference from the chain to operations"),
		func(ctx context.Context, s *shop, _ *nothing) (*api.Reply[Reconciled], error) {
			gain, err := s.ledger.Reconcile(ctx)
			return reply(Reconciled{gain}, err)
		})
}

func (s *shop) orders(ctx context.Context) ([]byte, error) {
	if report, err := s.ledger.Check(ctx); err != nil {
		return nil, err
	} else if len(report.Problems) > 0 {
		return nil, gateway.Errorf(http.StatusConflict, "nothing is paid while the ledger fails its check: %s", report.Problems[0])
	} else if _, err := s.ledger.Cut(ctx, s.config.MinPayout); err != nil {
		return nil, err
	}
	return s.ledger.Orders(ctx, s.station.Hotkey)
}

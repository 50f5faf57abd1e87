package ledger

import (
	"context"
	"math"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
)

// A Holding is what the market keeps for one address.
type Holding struct {
	// Balance was sent and not spent. It pays the next invoice, or is refunded.
	Balance chain.Rao `json:"balance_rao"`
	// Owed is to be paid out, an open payout included.
	Owed chain.Rao `json:"owed_rao"`
	// Overpaid was sent beyond what was owed, and comes off what is owed next.
	Overpaid chain.Rao `json:"overpaid_rao"`
}

// Holding is zero for a stranger.
func (l *Ledger) Holding(ctx context.Context, of account.ID) (h Holding, err error) {
	err = l.view(ctx, func(b book) error {
		owed, err := b.balance(owedPrefix + of.String())
		if err != nil {
			return err
		}
		h.Owed, h.Overpaid = chain.Rao(max(owed, 0)), chain.Rao(max(-owed, 0))
		h.Balance, err = b.funds(balanceOf(of))
		return err
	})
	return h, err
}

// Totals are in rao. Cash and Overpaid add up to the rest.
type Totals struct {
	// Read is the last block that the ledger has read, and Opened the one before its first.
	Read   chain.Block `json:"read"`
	Opened uint64      `json:"opened_block"`
	// Cash and Operations are negative only if the account spent what the ledger never saw it get.
	Cash       int64     `json:"cash_rao"`
	Overpaid   chain.Rao `json:"overpaid_rao"`
	Balances   chain.Rao `json:"balances_rao"`
	Escrow     chain.Rao `json:"escrow_rao"`
	Pool       chain.Rao `json:"pool_rao"`
	Owed       chain.Rao `json:"owed_rao"`
	Operations int64     `json:"operations_rao"`
	Buybacks   chain.Rao `json:"buybacks_rao"`
}

// Totals says whose the market's money is.
func (l *Ledger) Totals(ctx context.Context) (t Totals, err error) {
	err = l.view(ctx, func(b book) error {
		t, err = b.totals()
		return err
	})
	return t, err
}

func (b book) totals() (Totals, error) {
	t := Totals{Read: b.read}
	err := b.QueryRow(`SELECT (SELECT opened FROM ledger),
		coalesce(sum(-balance) FILTER (WHERE name = 'cash'), 0),
		coalesce(sum(-balance) FILTER (WHERE name GLOB 'owed:*' AND balance < 0), 0),
		coalesce(sum(balance) FILTER (WHERE name GLOB 'balance:*'), 0),
		coalesce(sum(balance) FILTER (WHERE name GLOB 'escrow:*'), 0),
		coalesce(sum(balance) FILTER (WHERE name = 'pool'), 0),
		coalesce(sum(balance) FILTER (WHERE name GLOB 'owed:*' AND balance > 0), 0),
		coalesce(sum(balance) FILTER (WHERE name = 'operations'), 0),
		coalesce(sum(balance) FILTER (WHERE name = 'buybacks'), 0) FROM accounts`).
		Scan(&t.Opened, &t.Cash, &t.Overpaid, &t.Balances, &t.Escrow, &t.Pool, &t.Owed, &t.Operations, &t.Buybacks)
	return t, err
}

// Revenue counts a skill or credits when paid for, and a track as it is released.
type Revenue struct {
	Total chain.Rao `json:"total_rao"`
	// Miners is their pay, from when it is earned: it may still be owed, or in the pool.
	Miners     chain.Rao `json:"miners_rao"`
	Operations chain.Rao `json:"operations_rao"`
	Buybacks   chain.Rao `json:"buybacks_rao"`
	// Complete means that the range's last block has been read, so these figures will not change.
	Complete bool `json:"complete"`
}

// Revenue is that of the blocks from first to last, both included.
func (l *Ledger) Revenue(ctx context.Context, first, last uint64) (r Revenue, err error) {
	err = l.view(ctx, func(b book) error {
		r.Complete = last <= b.read.Number
		return b.QueryRow(`SELECT coalesce(sum(amount), 0),
			coalesce(sum(amount) FILTER (WHERE credit = 'operations'), 0), coalesce(sum(amount) FILTER (WHERE credit = 'buybacks'), 0)
			FROM entries e JOIN postings ON entry = e.id WHERE kind IN ('sale', 'release') AND block BETWEEN ? AND ?`,
			min(first, math.MaxInt64), min(last, math.MaxInt64)).Scan(&r.Total, &r.Operations, &r.Buybacks)
	})
	r.Miners = r.Total - r.Operations - r.Buybacks
	return r, err
}

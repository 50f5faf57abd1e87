package ledger

import (
	"context"
	"fmt"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
)

// A Report is sound if it has no problems.
type Report struct {
	Totals
	// OnChain is the account's balance at the block that was read last. It may be more
	// than Cash: a faucet, or stake that is sold, adds to it with no transfer.
	OnChain  chain.Rao `json:"on_chain_rao"`
	Problems []string  `json:"problems"`
}

const restore = `; restore the ledger from a backup`

// audits each give a sentence for every fault.
var audits = []string{
	`SELECT 'the file is damaged (' || quick_check || ')` + restore + `' FROM pragma_quick_check WHERE quick_check != 'ok'`,
	`SELECT name || ' differs from its postings by ' || sum(rao) || ' rao` + restore + `' FROM (
		SELECT name, balance AS rao FROM accounts UNION ALL SELECT debit, amount FROM postings UNION ALL SELECT credit, -amount FROM postings
	) GROUP BY name HAVING sum(rao) != 0`,
	`SELECT id || ' is ' || state || ', which its postings do not bear out` + restore + `' FROM invoices i
		WHERE iif(state = 'paid', amount, 0) != (SELECT coalesce(sum(p.amount), 0) FROM entries e JOIN postings p ON entry = e.id WHERE e.key = i.id)`,
	`SELECT 'payout ' || number || ' is for more than is owed` + restore + `' FROM payouts
		WHERE state = 'open' AND amount > coalesce((SELECT balance FROM accounts WHERE name = 'owed:' || payee), 0)`,
	`SELECT 'the paid payouts differ from their postings` + restore + `'
		WHERE (SELECT coalesce(sum(amount), 0) FROM payouts WHERE state = 'paid')
		!= (SELECT coalesce(sum(amount), 0) FROM entries e JOIN postings ON entry = e.id WHERE kind = 'payout')`,
	`SELECT substr(name, 6) || ' was sent ' || -balance || ' rao more than it was owed; unless you sent it or restored a backup, '
		|| 'stop the payer, as a key is stolen. Then write it off' FROM accounts WHERE name GLOB 'owed:*' AND balance < 0`,
}

// Check adds the ledger up again, and compares it with the chain. It changes nothing.
func (l *Ledger) Check(ctx context.Context) (Report, error) {
	r := Report{Problems: []string{}}
	err := l.view(ctx, func(b book) (err error) {
		for _, audit := range audits {
			found, err := collect(b, func(s *string) []any { return []any{s} }, audit+Page{}.sql())
			if err != nil {
				return err
			}
			r.Problems = append(r.Problems, found...)
		}
		r.Totals, err = b.totals()
		return err
	})
	if err != nil {
		return Report{}, err
	}
	if r.OnChain, err = l.onChain(ctx, r.Read); err != nil {
		return Report{}, err
	}
	if short := r.Cash - int64(r.OnChain); short > 0 {
		r.Problems = append(r.Problems, fmt.Sprintf("at block %d the account has %s TAO less than the ledger; find what else its key signed, such as a transfer that failed, then reconcile",
			r.Read.Number, chain.Rao(short)))
	}
	if r.Operations < 0 {
		r.Problems = append(r.Problems, fmt.Sprintf("operations is overdrawn by %s TAO, so fees or losses came out of others' money; send the market that much, and contribute it",
			chain.Rao(-r.Operations)))
	}
	return r, nil
}

func (l *Ledger) onChain(ctx context.Context, at chain.Block) (chain.Rao, error) {
	held, err := l.chain.Balance(ctx, l.market, at)
	if err != nil {
		return 0, fmt.Errorf("the market's balance at block %d, the last that its ledger has read: %w", at.Number, err)
	}
	return held, nil
}

// Reconcile books the difference between the chain and cash to operations, and
// gives it in rao: negative for a loss. It is for the operator alone.
func (l *Ledger) Reconcile(ctx context.Context) (gain int64, err error) {
	err = l.write(ctx, func(b book) error {
		held, err := l.onChain(ctx, b.read)
		if err != nil {
			return err
		}
		booked, err := b.balance(cash)
		if gain = int64(held) + booked; err != nil || gain == 0 {
			return err
		}
		return b.post(entry{key: fmt.Sprintf("reconciliation/%d", b.read.Number), kind: "reconciliation"},
			posting{cash, operations, chain.Rao(max(gain, 0))}, posting{operations, cash, chain.Rao(max(-gain, 0))})
	})
	return gain, err
}

// WriteOff has operations bear what an address was overpaid. It is for the operator alone.
func (l *Ledger) WriteOff(ctx context.Context, key string, payee account.ID) (chain.Rao, error) {
	return l.once(ctx, "write-off", payee.String(), key, func(b book, _ *entry) ([]posting, error) {
		name := owedPrefix + payee.String()
		owed, err := b.balance(name)
		if err == nil && owed >= 0 {
			err = refuse("%s was not overpaid; check the address", payee)
		}
		return []posting{{operations, name, chain.Rao(-owed)}}, err
	})
}

// Contribute gives a payer's whole balance to operations, which is how the operator
// tops that up. It is no revenue. As for Refund, the payer must have asked.
func (l *Ledger) Contribute(ctx context.Context, key string, payer account.ID) (chain.Rao, error) {
	return l.once(ctx, "contribution", payer.String(), key, func(b book, _ *entry) ([]posting, error) {
		funds, err := b.funds(balanceOf(payer))
		if err == nil && funds == 0 {
			err = refuse("%s has no balance to give; send the market some, and wait until that is final", payer)
		}
		return []posting{{balanceOf(payer), operations, funds}}, err
	})
}

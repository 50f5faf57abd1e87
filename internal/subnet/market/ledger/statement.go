package ledger

import (
	"context"
	"encoding/csv"
	"io"
	"regexp"
	"strconv"
	"sync"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
)

var statementColumns = []string{"entry", "block", "kind", "account", "other_account", "debit_tao", "credit_tao", "balance_tao", "invoice", "note", "tx"}

// Statement writes CSV, oldest first: a row for each side of each posting. With
// an address it has only that one's balance and what it is owed; with the zero ID, every account.
func (l *Ledger) Statement(ctx context.Context, w io.Writer, of account.ID) error {
	condition, own := "TRUE", []any(nil)
	if of != (account.ID{}) {
		condition, own = "debit IN (?1, ?2) OR credit IN (?1, ?2)", []any{balanceOf(of), owedPrefix + of.String()}
	}
	out := csv.NewWriter(w)
	if err := out.Write(statementColumns); err != nil {
		return err
	}
	err := l.view(ctx, func(b book) error {
		rows, err := b.Query(`SELECT entry, block, kind, invoice, note, tx, debit, credit, amount
			FROM postings p JOIN entries e ON e.id = entry WHERE `+condition+` ORDER BY p.id`, own...)
		if err != nil {
			return err
		}
		defer rows.Close()
		balances := map[string]int64{}
		for rows.Next() {
			var id, block uint64
			var e entry
			var p posting
			if err := rows.Scan(&id, &block, &e.kind, &e.invoice, &e.note, &e.tx, &p.debit, &p.credit, &p.amount); err != nil {
				return err
			}
			balances[p.debit] -= int64(p.amount)
			balances[p.credit] += int64(p.amount)
			for _, side := range [][4]string{{p.debit, p.credit, p.amount.String(), ""}, {p.credit, p.debit, "", p.amount.String()}} {
				name := side[0]
				if own != nil && name != own[0] && name != own[1] {
					continue
				}
				err := out.Write([]string{
					strconv.FormatUint(id, 10), strconv.FormatUint(block, 10), e.kind, name, side[1], side[2], side[3],
					shown(name, balances[name]), e.invoice, inert(e.note), e.tx,
				})
				if err != nil {
					return err
				}
			}
		}
		return rows.Err()
	})
	if err != nil {
		return err
	}
	out.Flush()
	return out.Error()
}

// shown is a balance in TAO. Cash, the one asset, grows by debits.
func shown(name string, rao int64) string {
	if name == cash {
		rao = -rao
	}
	if rao < 0 {
		return "-" + chain.Rao(-rao).String()
	}
	return chain.Rao(rao).String()
}

// inert puts an apostrophe wherever a spreadsheet could begin a formula. Some
// split cells at semicolons whatever the quoting, and some take full-width signs.
func inert(note string) string { return formulaStart().ReplaceAllString(note, "$1'$2") }

var formulaStart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(^|;)([ "]*[=+\-@＝＋－＠])`) })

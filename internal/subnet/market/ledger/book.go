package ledger

import (
	"context"
	"database/sql"
	"encoding"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/store"
)

// The accounts. Cash mirrors the chain, and the others say whose it is.
const (
	cash       = "cash"
	pool       = "pool"
	operations = "operations"
	buybacks   = "buybacks"

	balancePrefix = "balance:"
	owedPrefix    = "owed:"
	escrowPrefix  = "escrow:"
)

func balanceOf(payer account.ID) string { return balancePrefix + payer.String() }
func escrowOf(invoice string) string    { return escrowPrefix + invoice }

// owedTo gives operations what the market would owe itself, since the chain shows no such transfer.
func (b book) owedTo(payee account.ID) string {
	if payee == b.market {
		return operations
	}
	return owedPrefix + payee.String()
}

// A book is the ledger within one transaction.
type book struct {
	*sql.Tx
	market account.ID
	// read is the last block that was read. Entries are dated now, which is
	// later, so the figures of a block that was read never change.
	read chain.Block
	now  uint64
}

func (l *Ledger) write(ctx context.Context, f func(book) error) error {
	return l.db.Write(ctx, l.opening(f))
}

func (l *Ledger) view(ctx context.Context, f func(book) error) error {
	return l.db.Read(ctx, l.opening(f))
}

func (l *Ledger) opening(f func(book) error) func(*sql.Tx) error {
	return func(tx *sql.Tx) error {
		b := book{Tx: tx, market: l.market}
		if err := tx.QueryRow(`SELECT block, hash FROM ledger`).Scan(&b.read.Number, text{&b.read.Hash}); err != nil {
			return err
		}
		b.now = b.read.Number + 1
		return f(b)
	}
}

type entry struct{ key, kind, invoice, note, tx string }

// A posting lowers one account and raises another; for cash it is the other way about.
type posting struct {
	debit, credit string
	amount        chain.Rao
}

// post fails if the entry's key was used before.
func (b book) post(e entry, postings ...posting) error {
	var id int64
	err := b.QueryRow(`INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?) RETURNING id`, e.key, b.now, e.kind, e.invoice, e.note, e.tx).Scan(&id)
	for _, p := range postings {
		if err == nil && p.amount > 0 {
			_, err = b.Exec(`INSERT INTO postings VALUES (NULL, ?, ?, ?, ?)`, id, p.debit, p.credit, p.amount)
		}
	}
	if err != nil {
		return fmt.Errorf("book %s: %w", e.key, err)
	}
	return nil
}

// once posts what plan gives, unless key was used for this kind and subject. It gives the sum moved.
func (l *Ledger) once(ctx context.Context, kind, subject, key string, plan func(book, *entry) ([]posting, error)) (moved chain.Rao, err error) {
	if err := checkText("key", key); err != nil {
		return 0, err
	}
	e := entry{key: kind + "/" + subject + "/" + key, kind: kind}
	err = l.write(ctx, func(b book) error {
		err := b.QueryRow(`SELECT (SELECT coalesce(sum(amount), 0) FROM postings WHERE entry = e.id) FROM entries e WHERE key = ?`, e.key).Scan(&moved)
		if !errors.Is(err, sql.ErrNoRows) {
			return err
		}
		postings, err := plan(b, &e)
		if err != nil {
			return err
		}
		for _, p := range postings {
			moved += p.amount
		}
		if err := b.post(e, postings...); err != nil {
			return err
		}
		return b.settleCredited(postings)
	})
	if err != nil {
		return 0, err
	}
	return moved, nil
}

// settleCredited settles the invoices of each payer whose balance the postings raised.
func (b book) settleCredited(postings []posting) error {
	for _, p := range postings {
		if name, ok := strings.CutPrefix(p.credit, balancePrefix); ok {
			payer, err := account.Parse(name)
			if err == nil {
				err = b.settle(payer)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// balance is credits less debits.
func (b book) balance(name string) (rao int64, err error) {
	err = b.QueryRow(`SELECT coalesce((SELECT balance FROM accounts WHERE name = ?), 0)`, name).Scan(&rao)
	return rao, err
}

// funds is a balance, or 0 if it is overdrawn.
func (b book) funds(name string) (chain.Rao, error) {
	rao, err := b.balance(name)
	return chain.Rao(max(rao, 0)), err
}

func checkText(what, s string) error {
	if s == "" || len(s) > MaxTextBytes || !utf8.ValidString(s) || strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return refuse("the %s %.40q is unfit; give 1 to %d bytes of printable text", what, s, MaxTextBytes)
	}
	return nil
}

// text scans an address or a hash. The empty string leaves it zero.
type text struct{ encoding.TextUnmarshaler }

func (t text) Scan(column any) error {
	if s, _ := column.(string); s != "" {
		return t.UnmarshalText([]byte(s))
	}
	return nil
}

// address is what text scans.
func address(id account.ID) string {
	if id == (account.ID{}) {
		return ""
	}
	return id.String()
}

func collect[T any](b book, columns func(*T) []any, query string, args ...any) ([]T, error) {
	rows, err := b.Query(query, args...)
	if err != nil {
		return nil, err
	}
	return store.Collect(rows, columns)
}

// matching makes a condition of the columns that have a value.
func matching(columns map[string]string) (condition string, args []any) {
	condition = "TRUE"
	for column, value := range columns {
		if value != "" {
			condition, args = condition+" AND "+column+" = ?", append(args, value)
		}
	}
	return condition, args
}

// A Page is part of a list, newest first. A Limit of 0 is MaxRows, which is also the most.
type Page struct{ Offset, Limit int }

func (p Page) sql() string {
	if p.Limit <= 0 || p.Limit > MaxRows {
		p.Limit = MaxRows
	}
	return fmt.Sprintf(" LIMIT %d OFFSET %d", p.Limit, max(p.Offset, 0))
}

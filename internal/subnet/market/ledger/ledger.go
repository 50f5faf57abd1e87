// Package ledger keeps the market's money: a double-entry ledger in rao, in one
// SQLite file that several processes may share. Every method may be repeated,
// or killed at any point. In the order of use:
//
//   - [Open] ties a file to a chain and to the market's account.
//   - [Ledger.Bill] opens an [Invoice] for a [Sale]; [Ledger.Cancel] withdraws it.
//     [Ledger.Invoice] and [Ledger.Invoices] read them.
//   - [Ledger.Watch] reads the final blocks: it credits transfers, settles
//     invoices and closes payouts. Call it about once a block.
//   - [Ledger.Deliver] hands each paid invoice to whoever keeps the goods.
//   - [Ledger.Release] and [Ledger.Return] empty a track's escrow, and
//     [Ledger.Share] the pool of API credits.
//   - [Ledger.Refund] and [Ledger.Withdraw] turn a payer's balance, or the
//     operator's funds, into money owed.
//   - [Ledger.Cut] makes a [Payout] of what is owed, and [Ledger.Orders] signs
//     those that are open. [Ledger.Payouts] lists them.
//   - Where the market's key is, [ReadOrders] shows orders and [Payer.Pay] pays them.
//   - [Ledger.Holding], [Ledger.Totals], [Ledger.Revenue] and [Ledger.Statement] report.
//   - [Ledger.Check] audits the file against itself and the chain;
//     [Ledger.Reconcile], [Ledger.WriteOff] and [Ledger.Contribute] mend what it finds.
//
// The ledger authenticates nobody. Call Bill, Cancel, Refund and Contribute only on a request
// that the payer's own key signed: the key that its transfers come from.
// Where a method takes a key, a second call with that key changes nothing and
// gives the first one's answer.
package ledger

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/store"
)

//go:embed migrations
var migrations embed.FS

const (
	// MaxAmount bounds an invoice and a payout, well within what a signed document holds exactly.
	MaxAmount = 1_000_000 * chain.TAO
	// MaxTextBytes bounds a key and a reference.
	MaxTextBytes = 200
	// MaxRows bounds a list, and the orders in a sheet.
	MaxRows = 1000

	existentialDeposit chain.Rao = 500
)

var (
	// ErrRefused marks an error as the request's fault. Its text is fit to show, and nothing was changed.
	ErrRefused = errors.New("refused")
	// ErrNoInvoice is an ErrRefused too.
	ErrNoInvoice error = refusal("there is no such invoice; check its id")
)

type refusal string

func (r refusal) Error() string      { return string(r) }
func (refusal) Is(target error) bool { return target == ErrRefused }

func refuse(format string, args ...any) error { return refusal(fmt.Sprintf(format, args...)) }

// A Ledger is safe for concurrent use.
type Ledger struct {
	db     *store.DB
	chain  chain.Chain
	market account.ID
}

// Open opens the ledger of the market's account. A new one starts at the last
// final block, and what the account holds then belongs to operations.
func Open(ctx context.Context, path string, c chain.Chain, market account.ID) (*Ledger, error) {
	if market == (account.ID{}) {
		return nil, refuse("the market has no account; name the address that buyers pay")
	}
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return nil, err
	}
	db, err := store.Open(ctx, path, store.Schema{Name: "ledger", Migrations: files})
	if err != nil {
		return nil, err
	}
	l := &Ledger{db, c, market}
	err = db.Write(ctx, func(tx *sql.Tx) error {
		var genesis, kept string
		switch err := tx.QueryRow(`SELECT genesis, market FROM ledger`).Scan(&genesis, &kept); {
		case errors.Is(err, sql.ErrNoRows):
			return l.start(ctx, tx)
		case err != nil:
			return err
		case genesis != c.Info().Genesis.String():
			return refuse("it is the ledger of another chain, %s; use that network, or another file", genesis)
		case kept != market.String():
			return refuse("it is the ledger of the account %s; name that one, or pay everyone out and move the file away", kept)
		}
		return nil
	})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), db.Close())
	}
	return l, nil
}

func (l *Ledger) start(ctx context.Context, tx *sql.Tx) error {
	final, err := l.chain.Finalized(ctx)
	if err != nil {
		return err
	}
	held, err := l.chain.Balance(ctx, l.market, final)
	if err != nil {
		return err
	}
	_, err = tx.Exec(`INSERT INTO ledger VALUES (?1, ?2, ?3, ?3, ?4)`, l.chain.Info().Genesis.String(), l.market.String(), final.Number, final.Hash.String())
	if err != nil {
		return err
	}
	return book{Tx: tx, now: final.Number}.post(entry{key: "opening", kind: "opening"}, posting{cash, operations, held})
}

// Close leaves the chain open.
func (l *Ledger) Close() error { return l.db.Close() }

// Account is the market's, which buyers pay.
func (l *Ledger) Account() account.ID { return l.market }

// day is about a day's blocks.
func day(c chain.Chain) uint64 {
	if t := c.Info().BlockTime; t > 0 {
		return uint64(24 * time.Hour / t)
	}
	return 7200
}

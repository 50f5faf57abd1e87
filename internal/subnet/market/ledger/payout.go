package ledger

import (
	"context"
	"fmt"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/subnet/signed"
	"skillforest/internal/textfile"
)

const (
	// DefaultMinPayout keeps fees small beside what is paid.
	DefaultMinPayout = chain.TAO / 100
	// MaxOrdersBytes holds MaxRows orders, indented and in UTF-16 too.
	MaxOrdersBytes = 1 << 20

	ordersDomain = "skillforest-payout-orders-v1"
)

// An Order asks for one transfer from the market's account.
type Order struct {
	// Number is for people. Nothing relies on it, since a restored backup counts again.
	Number uint64     `json:"number"`
	To     account.ID `json:"to"`
	Amount chain.Rao  `json:"amount_rao"`
}

// A Payout is an order and its fate. It stays open until the market sends its payee something.
type Payout struct {
	Order
	State  State      `json:"state" enum:"open,paid,replaced"`
	CutAt  uint64     `json:"cut_block"`
	PaidAt uint64     `json:"paid_block,omitempty"`
	Tx     chain.Hash `json:"tx,omitzero"`
}

// Cut opens a payout for each address that is owed the minimum and has none open,
// and gives the new ones. A minimum of 0 is DefaultMinPayout.
func (l *Ledger) Cut(ctx context.Context, minimum chain.Rao) (cut []Payout, err error) {
	if minimum == 0 {
		minimum = DefaultMinPayout
	}
	err = l.write(ctx, func(b book) error {
		cut, err = collect(b, payoutFields, `INSERT INTO payouts (payee, amount, cut_at, state)
			SELECT substr(name, 6), min(balance, ?), ?, 'open' FROM accounts WHERE name GLOB 'owed:*' AND balance >= ?
			AND NOT EXISTS (SELECT 1 FROM payouts WHERE payee = substr(name, 6) AND state = 'open') ORDER BY name
			RETURNING `+payoutColumns, MaxAmount, b.now, min(max(minimum, existentialDeposit), MaxAmount))
		return err
	})
	return cut, err
}

const payoutColumns = `number, payee, amount, state, cut_at, paid_at, tx`

func payoutFields(p *Payout) []any {
	return []any{&p.Number, text{&p.To}, &p.Amount, &p.State, &p.CutAt, &p.PaidAt, text{&p.Tx}}
}

// Payouts lists them, newest first. A zero payee or state picks all.
func (l *Ledger) Payouts(ctx context.Context, payee account.ID, state State, page Page) (found []Payout, err error) {
	condition, args := matching(map[string]string{"payee": address(payee), "state": string(state)})
	err = l.view(ctx, func(b book) error {
		found, err = collect(b, payoutFields, `SELECT `+payoutColumns+` FROM payouts WHERE `+condition+` ORDER BY number DESC`+page.sql(), args...)
		return err
	})
	return found, err
}

// A Sheet says what the market owed once every transfer up to a block was counted.
// So an order is void as soon as any later block holds a transfer from the market
// to its payee. That, and no memory of numbers, keeps it from being paid twice.
type Sheet struct {
	Genesis chain.Hash  `json:"genesis"`
	Market  account.ID  `json:"market"`
	AsOf    chain.Block `json:"as_of"`
	Orders  []Order     `json:"orders"`
}

// Orders signs a Sheet of the oldest MaxRows open payouts. It changes nothing and
// holds no secret. Make one whenever it is asked for: a payer must read every block since.
func (l *Ledger) Orders(ctx context.Context, hotkey account.Signer) ([]byte, error) {
	sheet := Sheet{Genesis: l.chain.Info().Genesis, Market: l.market}
	err := l.view(ctx, func(b book) (err error) {
		sheet.AsOf = b.read
		sheet.Orders, err = collect(b, func(o *Order) []any { return []any{&o.Number, text{&o.To}, &o.Amount} },
			`SELECT number, payee, amount FROM payouts INDEXED BY payouts_open WHERE state = 'open' ORDER BY number LIMIT ?`, MaxRows)
		return err
	})
	if err != nil {
		return nil, err
	}
	document, err := signed.Sign(hotkey, ordersDomain, sheet)
	if err != nil {
		return nil, err
	}
	return document.JSON(), nil
}

// ReadOrders opens what Orders gave, if that validator's hotkey signed it.
func ReadOrders(data []byte, validator account.ID) (Sheet, error) {
	sheet, err := readOrders(data, validator)
	if err != nil {
		return Sheet{}, refuse("the payout orders are unfit: %v; fetch them again from your validator", err)
	}
	return sheet, nil
}

func readOrders(data []byte, validator account.ID) (sheet Sheet, err error) {
	if len(data) > MaxOrdersBytes {
		return Sheet{}, fmt.Errorf("they are over %s", textfile.Size(MaxOrdersBytes))
	}
	decoded, err := textfile.Decode(data)
	if err != nil {
		return Sheet{}, err
	}
	switch document, err := signed.Open([]byte(decoded), ordersDomain, &sheet); {
	case err != nil:
		return Sheet{}, err
	case document.Signer != validator:
		return Sheet{}, fmt.Errorf("%s signed them, and not %s", document.Signer, validator)
	case len(sheet.Orders) > MaxRows:
		return Sheet{}, fmt.Errorf("there are more than %d", MaxRows)
	}
	payees := map[account.ID]bool{{}: true, sheet.Market: true}
	for _, o := range sheet.Orders {
		if payees[o.To] || o.Amount < existentialDeposit || o.Amount > MaxAmount {
			return Sheet{}, fmt.Errorf("no ledger would order %s TAO for %s", o.Amount, o.To)
		}
		payees[o.To] = true
	}
	return sheet, nil
}

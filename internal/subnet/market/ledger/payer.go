package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
)

// A Payer holds the market's key. It needs no ledger and tells the validator nothing.
type Payer struct {
	Chain chain.Chain
	Key   account.Signer
	// Validator is the hotkey whose orders it obeys.
	Validator account.ID
	// Journal is, as a rule, a store.Folder. All who pay with one key must share it.
	Journal chain.LockingJournal
	// DailyCap is the most that it sends in any day, and so the most that a stolen
	// hotkey can take. It must come from the key's holder, never from the validator.
	DailyCap chain.Rao
	// First vouches that the key has no transfer in flight. Without it an empty journal
	// may be a lost one, and nothing is paid until all that it could have held has expired.
	First bool
}

// An Outcome is what a payer did with an order.
type Outcome string

const (
	Sent Outcome = "sent"
	// AlreadySent means that the payee was paid since the sheet was made.
	AlreadySent Outcome = "already_sent"
	// Held means not now, for the Reason given. The payout stays open.
	Held Outcome = "held"
)

// A Result is one order's.
type Result struct {
	Order
	Outcome Outcome       `json:"outcome"`
	Reason  string        `json:"reason,omitempty"`
	Receipt chain.Receipt `json:"receipt,omitzero"`
}

const journalFormat = 1

// A memory is a payer's journal.
type memory struct {
	Format int `json:"format"`
	// Nothing is signed until the block WaitFor is final.
	WaitFor uint64 `json:"wait_for"`
	// Pending is stored before it is sent. Its amount is the last in Spent.
	Pending *chain.Tx `json:"pending,omitempty"`
	Spent   []spent   `json:"spent"`
}

type spent struct {
	Block  uint64    `json:"block"`
	Amount chain.Rao `json:"amount_rao"`
}

// A payment is one call of Pay.
type payment struct {
	Payer
	memory
	name  string
	sheet Sheet
	// paid holds the market's payees in the final blocks after the sheet's, up to scanned.
	paid    map[account.ID]bool
	scanned uint64
}

// Pay pays signed orders, each at most once however often they are given. After an
// error it gives the results so far; call it again, with these orders or newer ones.
// If another payer is using the journal, the error is store.ErrClaimed.
func (p Payer) Pay(ctx context.Context, orders []byte) ([]Result, error) {
	sheet, err := ReadOrders(orders, p.Validator)
	switch {
	case err != nil:
		return nil, err
	case sheet.Genesis != p.Chain.Info().Genesis:
		return nil, refuse("the orders are for another chain, %s; use that network", sheet.Genesis)
	case sheet.Market != p.Key.ID():
		return nil, refuse("the orders are for the account %s, and this key is %s; use that wallet", sheet.Market, p.Key.ID())
	case p.DailyCap == 0:
		return nil, refuse("the payer has no daily cap; give the most that it may send in a day")
	}
	run := &payment{
		Payer: p, sheet: sheet, paid: map[account.ID]bool{}, scanned: sheet.AsOf.Number,
		name: fmt.Sprintf("payer-%x-%x", sheet.Genesis[:8], sheet.Market[:16]),
	}
	lock, err := p.Journal.Lock(run.name)
	if err != nil {
		return nil, fmt.Errorf("the payer's journal: %w; wait until that one has finished", err)
	}
	defer lock.Close()
	if err := run.resume(ctx); err != nil {
		return nil, err
	}
	results := []Result{}
	for _, order := range sheet.Orders {
		result, err := run.pay(ctx, order)
		if err != nil {
			return results, fmt.Errorf("payout %d: %w", order.Number, err)
		}
		results = append(results, result)
	}
	return results, nil
}

// resume leaves no transfer of an earlier run that could still land unnoticed.
func (p *payment) resume(ctx context.Context) error {
	document, err := p.Journal.Load(ctx, p.name)
	if err != nil {
		return err
	}
	if document == nil {
		return p.begin(ctx)
	}
	if err := json.Unmarshal(document, &p.memory); err != nil || p.Format != journalFormat || p.Pending != nil && len(p.Spent) == 0 {
		return refuse("the journal %s is damaged, or from a newer release; upgrade, or delete it, which costs only a wait", p.name)
	}
	if p.First && len(p.Spent) == 0 { // the wait is a new journal's
		p.WaitFor = 0
	}
	if p.Pending != nil {
		if _, err := p.settle(ctx); !chain.NoEffect(err) && !errors.Is(err, errForgotten) {
			return err
		}
	}
	return nil
}

func (p *payment) begin(ctx context.Context) error {
	p.Format = journalFormat
	if !p.First {
		if len(p.sheet.Orders) == 0 {
			return nil
		}
		// This is never sent. Whatever was signed before it expires no later.
		probe, err := p.Chain.Sign(ctx, p.Key, chain.Transfer{To: p.sheet.Orders[0].To, Amount: existentialDeposit})
		if err != nil {
			return err
		}
		p.WaitFor = probe.Expires
	}
	return p.save(ctx)
}

func (p *payment) save(ctx context.Context) error {
	document, err := json.Marshal(p.memory)
	if err != nil {
		return err
	}
	return p.Journal.Save(ctx, p.name, document)
}

var errForgotten = errors.New("the node has forgotten the blocks that could hold the transfer; fetch new orders, which count it if it landed")

// settle submits the pending transfer, and forgets it once it can land no more.
func (p *payment) settle(ctx context.Context) (chain.Receipt, error) {
	receipt, err := p.Chain.Submit(ctx, *p.Pending)
	switch {
	case err == nil:
		p.WaitFor = receipt.Block.Number // a node that lags would not show it
	case chain.NoEffect(err):
		p.Spent = p.Spent[:len(p.Spent)-1]
	case errors.Is(err, chain.ErrPruned):
		p.WaitFor, err = p.Pending.Expires, errForgotten
	default:
		return chain.Receipt{}, err
	}
	p.Pending = nil
	if err := p.save(ctx); err != nil {
		return chain.Receipt{}, err
	}
	return receipt, err
}

func (p *payment) pay(ctx context.Context, o Order) (Result, error) {
	final, head, err := p.tips(ctx)
	if err != nil {
		return Result{}, err
	}
	if sent, err := p.wasSent(ctx, o.To, final, head); err != nil || sent {
		return Result{Order: o, Outcome: AlreadySent}, err
	}
	if reason, err := p.obstacle(ctx, o, final, head); err != nil || reason != "" {
		return Result{Order: o, Outcome: Held, Reason: reason}, err
	}
	result, err := p.send(ctx, o)
	if chain.NoEffect(err) {
		return Result{Order: o, Outcome: Held, Reason: err.Error()}, nil
	}
	return result, err
}

func (p *payment) send(ctx context.Context, o Order) (Result, error) {
	tx, err := p.Chain.Sign(ctx, p.Key, chain.Transfer{To: o.To, Amount: o.Amount})
	if err != nil {
		return Result{}, err
	}
	// Look again, now that the nonce is chosen. The transfer of a payer with another
	// journal is then in a block already, or as a rule contends for the same nonce.
	final, head, err := p.tips(ctx)
	if err != nil {
		return Result{}, err
	}
	if sent, err := p.wasSent(ctx, o.To, final, head); err != nil || sent {
		return Result{Order: o, Outcome: AlreadySent}, err
	}
	p.Pending, p.Spent = &tx, append(p.Spent, spent{head.Number, o.Amount})
	if err := p.save(ctx); err != nil {
		return Result{}, err
	}
	receipt, err := p.settle(ctx)
	return Result{Order: o, Outcome: Sent, Receipt: receipt}, err
}

func (p *payment) tips(ctx context.Context) (final, head chain.Block, err error) {
	if final, err = p.Chain.Finalized(ctx); err == nil {
		head, err = p.Chain.Head(ctx)
	}
	return final, head, err
}

// obstacle says why an order cannot be paid now, if it cannot.
func (p *payment) obstacle(ctx context.Context, o Order, final, head chain.Block) (string, error) {
	if final.Number < p.sheet.AsOf.Number {
		return fmt.Sprintf("the orders are of block %d, which is not final at this node; try again", p.sheet.AsOf.Number), nil
	}
	if block, err := p.Chain.Block(ctx, p.sheet.AsOf.Number); err != nil {
		return "", err
	} else if block != p.sheet.AsOf {
		return "", refuse("the validator's block %d is not this node's; find which of the two is on a fork", block.Number)
	}
	if final.Number < p.WaitFor {
		return fmt.Sprintf("an earlier transfer of this key could still land; try again in %d blocks", p.WaitFor-final.Number), nil
	}
	p.Spent = slices.DeleteFunc(p.Spent, func(s spent) bool { return s.Block+day(p.Chain) <= final.Number })
	today := o.Amount
	for _, s := range p.Spent {
		today += s.Amount
	}
	if today > p.DailyCap {
		return fmt.Sprintf("it would make %s TAO in a day, and the cap is %s; wait, or check the ledger and raise the cap", today, p.DailyCap), nil
	}
	// A transfer that fails for want of funds would still cost its fee, at every try.
	need := o.Amount + existentialDeposit
	if !p.Chain.Info().Local {
		need += maxFee / 10
	}
	balance, err := p.Chain.Balance(ctx, p.sheet.Market, head)
	if err != nil || balance >= need {
		return "", err
	}
	return fmt.Sprintf("the market's account has %s TAO, and needs %s to pay this and stay open; send it the rest", balance, need), nil
}

// wasSent reports whether the market has paid an address in any block after the sheet's.
func (p *payment) wasSent(ctx context.Context, to account.ID, final, head chain.Block) (bool, error) {
	if final.Number > p.scanned+day(p.Chain) {
		return false, refuse("the orders are more than a day old; fetch new ones, once the validator has caught up")
	}
	for n := p.scanned + 1; n <= head.Number && !p.paid[to]; n++ {
		block, err := p.Chain.Block(ctx, n)
		var transfers []chain.Transferred
		if err == nil {
			transfers, err = p.Chain.Transfers(ctx, block)
		}
		if errors.Is(err, chain.ErrPruned) {
			return false, refuse("the orders are older than the blocks that this node keeps; fetch new ones, or use an archive node")
		} else if err != nil {
			return false, err
		}
		for _, t := range transfers {
			switch {
			case t.From != p.sheet.Market || t.Amount == 0:
			case n <= final.Number:
				p.paid[t.To] = true
			case t.To == to:
				return true, nil
			}
		}
		if n <= final.Number {
			p.scanned = n
		}
	}
	return p.paid[to], nil
}

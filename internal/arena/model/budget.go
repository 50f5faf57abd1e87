package model

import (
	"context"
	"errors"
	"fmt"
	"sync"
)

// ErrBudget means that what is left of the run's cap cannot pay for a reply.
var ErrBudget = errors.New("the run's token cap is reached; raise --max-tokens and run again with the same --out")

// minGrantedTokens is the shortest reply worth paying a prompt for.
const minGrantedTokens = 16

// A Budget is a hard cap on a run's tokens. Each request reserves the most
// that it could cost before it leaves, so no number of concurrent callers can
// overspend.
type Budget struct {
	limit  int64
	record func(committed int64) error

	mu       sync.Mutex
	spent    int64
	reserved int64
	settled  chan struct{} // closed and replaced whenever a reservation ends
}

// NewBudget returns a budget of limit tokens (0 for no cap), of which spent are
// gone already. record, if not nil, is told spent plus reserved before each
// request leaves and after it settles, one call at a time. A run that resumes
// from the last figure recorded has forgotten nothing.
func NewBudget(limit, spent int64, record func(committed int64) error) *Budget {
	return &Budget{limit: limit, spent: spent, record: record, settled: make(chan struct{})}
}

// Spent counts settled requests. One of unknown cost counts as the most that
// it could have cost.
func (b *Budget) Spent() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.spent
}

// reserve sets aside a prompt and up to want tokens of completion, and returns
// how many it granted. It grants fewer only when nothing else is in flight,
// since other reservations mostly come back unspent.
func (b *Budget) reserve(ctx context.Context, prompt, want int64) (int64, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	left := func() int64 { return b.limit - b.spent - b.reserved - prompt }
	for b.limit > 0 && left() < want && b.reserved > 0 && ctx.Err() == nil {
		settled := b.settled
		b.mu.Unlock()
		select {
		case <-settled:
		case <-ctx.Done():
		}
		b.mu.Lock()
	}
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	if b.limit > 0 && left() < want {
		if want = left(); want < minGrantedTokens {
			return 0, ErrBudget
		}
	}
	if err := b.commit(b.spent + b.reserved + prompt + want); err != nil {
		return 0, err
	}
	b.reserved += prompt + want
	return want, nil
}

// settle replaces a reservation with what the request cost.
func (b *Budget) settle(reserved, cost int64) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.reserved -= reserved
	b.spent += cost
	close(b.settled)
	b.settled = make(chan struct{})
	return b.commit(b.spent + b.reserved)
}

func (b *Budget) commit(total int64) error {
	if b.record == nil {
		return nil
	}
	if err := b.record(total); err != nil {
		return fmt.Errorf("record tokens spent: %w", err)
	}
	return nil
}

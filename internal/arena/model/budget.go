package model

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"

	"skillforest/internal/arena/trace"
)

// ErrBudget matches an error that means that what is left of one of the run's
// caps cannot pay for a reply. That error names the cap.
var ErrBudget = errors.New("the run's cap is reached")

type capError string

const (
	errTokenCap capError = "the run's token cap is reached; raise --max-tokens"
	errCostCap  capError = "the run's cost cap is reached; raise --max-cost"
)

func (e capError) Error() string { return string(e) }
func (capError) Unwrap() error   { return ErrBudget }

// minGrantedTokens is the shortest reply worth paying a prompt for.
const minGrantedTokens = 16

// Caps bound what a run spends. A zero is no cap.
type Caps struct {
	// Tokens bounds prompt and completion tokens together.
	Tokens int64
	// Cost bounds what they come to at Prices.
	Cost   USD
	Prices Prices
}

// room returns how many completion tokens fit on top of t, and the cap that
// allows no more.
func (c Caps) room(t trace.Tokens) (int64, capError) {
	tokens, paid := int64(math.MaxInt64), int64(math.MaxInt64)
	if c.Tokens > 0 {
		tokens = c.Tokens - t.Prompt - t.Completion
	}
	if c.Cost > 0 {
		paid = c.Prices.affords(c.Cost, t)
	}
	if paid < tokens {
		return paid, errCostCap
	}
	return tokens, errTokenCap
}

// A Budget holds a run to its caps. Each request reserves the most that it could
// cost before it leaves, so no number of concurrent callers can overspend.
type Budget struct {
	caps   Caps
	record func(committed trace.Tokens) error

	mu        sync.Mutex
	spent     trace.Tokens
	committed trace.Tokens // spent or reserved
	inFlight  int
	settled   chan struct{} // closed and replaced whenever a reservation ends
}

// NewBudget returns a budget of which spent is gone already. record, if not nil,
// is told spent plus reserved before each request leaves and after it settles,
// one call at a time. A run that resumes from the last figure recorded has
// forgotten nothing.
func NewBudget(caps Caps, spent trace.Tokens, record func(committed trace.Tokens) error) *Budget {
	return &Budget{caps: caps, spent: spent, committed: spent, record: record, settled: make(chan struct{})}
}

// Spent counts settled requests. One of unknown cost counts as the most that
// it could have cost.
func (b *Budget) Spent() trace.Tokens {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.spent
}

// A reservation is the most that one request may cost.
type reservation struct {
	trace.Tokens
	// lowered is the cap that granted a shorter completion than was wanted, if any.
	lowered error
}

// reserve sets aside want, or failing that a completion of no fewer than least
// tokens. It grants fewer only when nothing else is in flight, since other
// reservations mostly come back unspent.
func (b *Budget) reserve(ctx context.Context, want trace.Tokens, least int64) (reservation, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	prompt := trace.Tokens{Prompt: want.Prompt}
	room, tightest := b.caps.room(plus(b.committed, prompt))
	for room < want.Completion && b.inFlight > 0 && ctx.Err() == nil {
		settled := b.settled
		b.mu.Unlock()
		select {
		case <-settled:
		case <-ctx.Done():
		}
		b.mu.Lock()
		room, tightest = b.caps.room(plus(b.committed, prompt))
	}
	if err := ctx.Err(); err != nil {
		return reservation{}, err
	}
	r := reservation{Tokens: want}
	if room < want.Completion {
		if room < max(least, minGrantedTokens) {
			return reservation{}, tightest
		}
		r.Completion, r.lowered = room, tightest
	}
	committed := plus(b.committed, r.Tokens)
	if err := b.commit(committed); err != nil {
		return reservation{}, err
	}
	b.committed = committed
	b.inFlight++
	return r, nil
}

// settle replaces a reservation with what the request cost.
func (b *Budget) settle(r reservation, cost trace.Tokens) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.spent = plus(b.spent, cost)
	b.committed.Prompt += cost.Prompt - r.Prompt
	b.committed.Completion += cost.Completion - r.Completion
	b.inFlight--
	close(b.settled)
	b.settled = make(chan struct{})
	return b.commit(b.committed)
}

func (b *Budget) commit(total trace.Tokens) error {
	if b.record == nil {
		return nil
	}
	if err := b.record(total); err != nil {
		return fmt.Errorf("record tokens spent: %w", err)
	}
	return nil
}

func plus(a, b trace.Tokens) trace.Tokens {
	return trace.Tokens{Prompt: a.Prompt + b.Prompt, Completion: a.Completion + b.Completion}
}

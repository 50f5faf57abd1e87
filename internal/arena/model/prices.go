package model

import (
	"fmt"
	"math"
	"math/big"
	"strings"

	"skillforest/internal/arena/trace"
)

// USD is an amount in millionths of a US dollar.
type USD int64

const (
	million = 1_000_000
	// maxDollars keeps an amount's millionths exact in a float64.
	maxDollars = 1_000_000_000
)

// Dollars converts a figure that a person wrote, to the nearest millionth. It
// refuses one that would round to nothing, which stands for free or for no cap.
func Dollars(amount float64) (USD, error) {
	millionths := math.Round(amount * million)
	if amount != 0 && !(millionths >= 1 && amount <= maxDollars) {
		return 0, fmt.Errorf("%v is not an amount from 0.000001 to %d dollars", amount, maxDollars)
	}
	return USD(millionths), nil
}

// String is exact, with at least the cents: $2.50, $0.000125.
func (u USD) String() string {
	const tenThousand = million / 100
	cents := fmt.Sprintf("$%d.%02d", u/million, u%million/tenThousand)
	return cents + strings.TrimRight(fmt.Sprintf("%04d", u%tenThousand), "0")
}

// Prices are what a million tokens cost. Neither is negative.
type Prices struct{ Prompt, Completion USD }

// Cost is rounded up, so price a sum of tokens rather than summing prices.
func (p Prices) Cost(t trace.Tokens) USD {
	exact := p.exact(t)
	return USD(quotient(exact.Add(exact, big.NewInt(million-1)), million))
}

// affords returns how many more completion tokens limit pays for, once t is paid.
func (p Prices) affords(limit USD, t trace.Tokens) int64 {
	left := product(limit, million)
	switch left.Sub(left, p.exact(t)); {
	case left.Sign() < 0:
		return 0
	case p.Completion == 0:
		return math.MaxInt64
	}
	return quotient(left, int64(p.Completion))
}

// exact is the cost of t in millionths of a USD unit, which can overflow 64 bits.
func (p Prices) exact(t trace.Tokens) *big.Int {
	return new(big.Int).Add(product(p.Prompt, t.Prompt), product(p.Completion, t.Completion))
}

func product(u USD, n int64) *big.Int { return new(big.Int).Mul(big.NewInt(int64(u)), big.NewInt(n)) }

func quotient(n *big.Int, by int64) int64 {
	if q := new(big.Int).Quo(n, big.NewInt(by)); q.IsInt64() {
		return q.Int64()
	}
	return math.MaxInt64
}

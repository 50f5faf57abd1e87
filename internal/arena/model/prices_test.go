package model

import (
	"errors"
	"math"
	"strings"
	"sync"
	"testing"

	"skillforest/internal/arena/model/modeltest"
	"skillforest/internal/arena/trace"
)

func TestDollars(t *testing.T) {
	for amount, want := range map[float64]string{0: "$0.00", 0.000001: "$0.000001", 0.075: "$0.075", 2.5: "$2.50", 19.99: "$19.99", 1e9: "$1000000000.00"} {
		if got, err := Dollars(amount); err != nil || got.String() != want {
			t.Errorf("Dollars(%v) = %s, %v", amount, got, err)
		}
	}
	for _, amount := range []float64{-1, 1e-9, 1e10, math.NaN(), math.Inf(1)} {
		if got, err := Dollars(amount); err == nil {
			t.Errorf("Dollars(%v) = %s", amount, got)
		}
	}
}

func TestCost(t *testing.T) {
	for _, tc := range []struct {
		prices Prices
		tokens trace.Tokens
		want   USD
	}{
		{Prices{3 * million, 15 * million}, trace.Tokens{Prompt: million, Completion: 100_000}, 4_500_000},
		{Prices{Prompt: 1}, trace.Tokens{Prompt: 1}, 1},
		{Prices{}, trace.Tokens{Prompt: 5, Completion: 5}, 0},
		{Prices{Prompt: 1000 * million}, trace.Tokens{Prompt: 1e12}, 1e15},
		{Prices{Completion: math.MaxInt64}, trace.Tokens{Completion: math.MaxInt64}, math.MaxInt64},
	} {
		if got := tc.prices.Cost(tc.tokens); got != tc.want {
			t.Errorf("%+v at %+v cost %s, want %s", tc.tokens, tc.prices, got, tc.want)
		}
	}
}

func TestCostCapHoldsUnderConcurrencyAndAcrossAResume(t *testing.T) {
	caps := Caps{Tokens: 1 << 40, Cost: million, Prices: Prices{3 * million, 15 * million}}
	var recorded trace.Tokens
	var billed int64
	for _, caps.Cost = range []USD{million, million, 2 * million} {
		budget := NewBudget(caps, recorded, func(committed trace.Tokens) error {
			if recorded = committed; caps.Prices.Cost(committed) > caps.Cost {
				t.Errorf("committed %+v", committed)
			}
			return nil
		})
		c, srv := connect(t, Config{Budget: budget}, modeltest.Turns(modeltest.Response{PromptTokens: 100, CompletionTokens: 1000}))
		var wg sync.WaitGroup
		for range 16 {
			wg.Go(func() {
				var err error
				for err == nil {
					_, err = c.Chat(t.Context(), []byte(hello), 0)
				}
				if !errors.Is(err, ErrBudget) || !strings.Contains(err.Error(), "--max-cost") {
					t.Error(err)
				}
			})
		}
		wg.Wait()
		billed += srv.Tokens()
		if cost := caps.Prices.Cost(recorded); cost < caps.Cost-5000 || recorded != budget.Spent() || total(recorded) != billed {
			t.Errorf("recorded %+v (%s of %s), spent %+v, billed %d", recorded, cost, caps.Cost, budget.Spent(), billed)
		}
	}
}

func TestTheTighterCapIsNamed(t *testing.T) {
	for _, tc := range []struct {
		caps Caps
		says string
	}{
		{Caps{Tokens: 10, Cost: million, Prices: Prices{1, 1}}, "--max-tokens"},
		{Caps{Tokens: million, Cost: 1, Prices: Prices{Prompt: million}}, "--max-cost"},
	} {
		c, srv := connect(t, Config{Budget: NewBudget(tc.caps, trace.Tokens{}, nil)}, modeltest.Turns(modeltest.Say("ok")))
		if _, err := c.Chat(t.Context(), []byte(hello), 0); !errors.Is(err, ErrBudget) || !strings.Contains(err.Error(), tc.says) || srv.Count() != 0 {
			t.Errorf("%+v: %v after %d requests", tc.caps, err, srv.Count())
		}
	}
}

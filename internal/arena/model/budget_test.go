package model

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"skillforest/internal/arena/model/modeltest"
	"skillforest/internal/arena/trace"
)

func TestCapHoldsUnderConcurrency(t *testing.T) {
	const limit = 60_000
	var recorded atomic.Int64
	budget := NewBudget(Caps{Tokens: limit}, trace.Tokens{}, func(committed trace.Tokens) error {
		n := total(committed)
		if recorded.Store(n); n > limit {
			t.Errorf("committed %d", n)
		}
		return nil
	})
	c, srv := connect(t, Config{Budget: budget}, func(r modeltest.Request) modeltest.Response {
		if recorded.Load() < r.MaxTokens {
			t.Error("a request left before it was recorded")
		}
		return modeltest.Response{PromptTokens: int64(len(r.Body)), CompletionTokens: 1000}
	})
	var wg sync.WaitGroup
	for range 32 {
		wg.Go(func() {
			var err error
			for err == nil {
				_, err = c.Chat(t.Context(), []byte(hello), 0)
			}
			if !errors.Is(err, ErrBudget) {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	if billed := srv.Tokens(); billed > limit || billed < limit-1000 || total(budget.Spent()) != billed || recorded.Load() != billed {
		t.Errorf("billed %d, spent %d, recorded %d; want all just under %d", billed, total(budget.Spent()), recorded.Load(), limit)
	}
}

func TestReserveWaitsForRequestsInFlight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := NewBudget(Caps{Tokens: 1000}, trace.Tokens{Prompt: 100}, nil)
		want := trace.Tokens{Prompt: 100, Completion: 700}
		first, err := b.reserve(t.Context(), want, 0)
		if err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		var granted reservation
		var left error
		go func() { granted, _ = b.reserve(t.Context(), want, 0) }()
		go func() { _, left = b.reserve(ctx, want, 0) }()
		synctest.Wait()
		cancel()
		synctest.Wait()
		if granted.Completion != 0 || !errors.Is(left, context.Canceled) {
			t.Fatalf("before settling: granted %d, cancelled caller got %v", granted.Completion, left)
		}
		if err := b.settle(first, trace.Tokens{Prompt: 100, Completion: 200}); err != nil {
			t.Fatal(err)
		}
		if synctest.Wait(); granted.Completion != 500 {
			t.Errorf("granted %d, want the 500 that are left", granted.Completion)
		}
	})
}

func TestWhoseTruncation(t *testing.T) {
	for _, tc := range []struct {
		name                  string
		limit, episode, reply int64
		want                  error
	}{
		{"the run's cap", 2000, 0, 5000, ErrBudget},
		{"a clamp that did not bite", 2000, 0, 50, nil},
		{"the episode's limit", 2000, 100, 5000, nil},
		{"no room for the prompt", 100, 0, 1, ErrBudget},
	} {
		budget := NewBudget(Caps{Tokens: tc.limit}, trace.Tokens{}, nil)
		c, srv := connect(t, Config{Budget: budget}, modeltest.Turns(modeltest.Response{CompletionTokens: tc.reply}))
		if _, err := c.Chat(t.Context(), []byte(hello), tc.episode); !errors.Is(err, tc.want) || total(budget.Spent()) != srv.Tokens() || srv.Tokens() > tc.limit {
			t.Errorf("%s: error %v, spent %d, billed %d", tc.name, err, total(budget.Spent()), srv.Tokens())
		}
	}
}

func TestUnknownCostsAreChargedInFull(t *testing.T) {
	for name, tc := range map[string]struct {
		resp   modeltest.Response
		billed bool
	}{
		"abandoned":       {modeltest.Response{Hang: true}, true},
		"gateway timeout": {modeltest.Fail(504, ""), true},
		"junk":            {raw(200, "{"), true},
		"no usage":        {modeltest.Response{NoUsage: true}, true},
		"refused":         {modeltest.Fail(400, ""), false},
		"rate limit":      {modeltest.Fail(429, ""), false},
		"unavailable":     {modeltest.Fail(503, ""), false},
	} {
		ctx, cancel := context.WithCancel(t.Context())
		budget := NewBudget(Caps{}, trace.Tokens{}, nil)
		c, srv := connect(t, Config{Budget: budget, Retries: -1}, func(modeltest.Request) modeltest.Response {
			if tc.resp.Hang {
				cancel()
			}
			return tc.resp
		})
		_, err := c.Chat(ctx, []byte(hello), 20)
		cancel()
		var want int64
		if tc.billed {
			want = int64(len(srv.Requests()[0].Body)) + templateTokens + 20
		}
		if total(budget.Spent()) != want || errors.Is(err, context.Canceled) != tc.resp.Hang {
			t.Errorf("%s: spent %d, want %d; error %v", name, total(budget.Spent()), want, err)
		}
	}
}

func TestNothingIsSentUnrecorded(t *testing.T) {
	full := errors.New("disk full")
	c, srv := connect(t, Config{Budget: NewBudget(Caps{}, trace.Tokens{}, func(trace.Tokens) error { return full })}, modeltest.Turns(modeltest.Say("ok")))
	if _, err := c.Chat(t.Context(), []byte(hello), 0); !errors.Is(err, full) || srv.Count() != 0 {
		t.Errorf("error %v after %d requests", err, srv.Count())
	}
}

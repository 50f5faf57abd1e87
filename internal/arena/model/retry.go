package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"skillforest/internal/arena/trace"
)

// persist tries req until it is answered, or another try cannot help.
func (c *Client) persist(ctx context.Context, req *Request, t terms) (Reply, error) {
	t.newLimitName = req.api == Chat && c.newLimitName.Load()
	line := c.pace.join()
	var failures, timeouts, turnedAway int
	for {
		reply, err := c.try(ctx, line, req, t)
		var f *fault
		if !errors.As(err, &f) {
			return reply, err
		}
		if err := c.unserved(req.api, f); err != nil {
			return Reply{}, err
		}
		switch {
		case f.kind == wrongLimitName && req.api == Chat && !t.newLimitName:
			t.newLimitName = true
			continue
		case f.kind == limitTooLarge && t.limit/2 >= minHalvedTokens:
			t.limit /= 2
			continue
		case f.kind == rateLimited:
			// The wait is the pace's, and so is the decision to give up.
			if turnedAway++; turnedAway < maxRateLimited {
				continue
			}
		case f.kind == passing || f.kind == timedOut:
			if failures++; f.kind == timedOut {
				timeouts++
			}
			if failures <= c.retries && timeouts <= timeoutRetries {
				if err := sleep(ctx, f.wait(c.backoff, failures)); err != nil {
					return Reply{}, err
				}
				continue
			}
		}
		return Reply{}, f.final()
	}
}

// try sends req once, when the pace and the budget allow. An error is a *fault
// if the exchange with the server failed.
func (c *Client) try(ctx context.Context, line *place, req *Request, t terms) (reply Reply, err error) {
	if err := c.pace.enter(ctx, line); err != nil {
		return Reply{}, err
	}
	defer func() { c.pace.leave(line, err) }()

	sent := req.body.encode(t)
	want := trace.Tokens{Prompt: int64(len(sent)) + routes[req.api].overhead, Completion: t.limit}
	// The run's cap must not change how a model thinks, so it leaves room for that.
	reserved, err := c.budget.reserve(ctx, want, req.thinking+1)
	if err != nil {
		return Reply{}, err
	}
	if reserved.lowered != nil {
		t.limit = reserved.Completion
		sent = req.body.encode(t)
	}

	reply, billed, err := c.server.post(ctx, req, sent)
	if err != nil {
		var cost trace.Tokens
		if billed {
			cost = reserved.Tokens
		}
		return Reply{}, cmp.Or(c.budget.settle(reserved, cost), err)
	}

	cost := reply.Tokens
	if cost.Estimated {
		// An estimate may be low, and the cap is hard: a token is at least a byte.
		cost.Prompt = max(cost.Prompt, reserved.Prompt)
		cost.Completion = max(cost.Completion, min(t.limit, int64(len(reply.Message))))
	}
	if err := c.budget.settle(reserved, cost); err != nil {
		return Reply{}, err
	}
	c.answered.Store(req.api, true)
	if t.newLimitName {
		c.newLimitName.Store(true)
	}
	c.inspect(req, reply, t.limit)
	if reserved.lowered != nil && reply.Finish == FinishLength {
		return Reply{}, fmt.Errorf("reply cut short: %w", reserved.lowered)
	}
	return reply, nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

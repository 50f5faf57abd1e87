// Package model is a metered client for one model on an OpenAI-compatible
// server. It takes requests from agents that nobody trusts, and replies from
// servers that each depart from the protocol in their own way.
package model

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"skillforest/internal/arena/trace"
)

const (
	defaultRequestTimeout = 3 * time.Minute
	// Together these give up on a dead server within 7.5 seconds.
	defaultRetries = 4
	defaultBackoff = 500 * time.Millisecond
	// timeoutRetries is low because a timeout is slow, and may have been billed.
	timeoutRetries = 1
	// A rate limit passes by itself, so it gets this many more retries.
	extraRateLimitRetries = 2
	// maxRateLimited ends a call that is turned away while others get through.
	maxRateLimited = 20
)

// Config describes the run's model. URL and Name are required.
type Config struct {
	URL, Key, Name string
	// Budget caps the tokens of all calls together. Nil means no cap.
	Budget *Budget
	// RequestTimeout bounds one try. Zero means 3 minutes.
	RequestTimeout time.Duration
	// Retries follow a failed first try. Zero means 4, and negative means none.
	Retries int
	// Backoff is the first wait, which then doubles. Zero means 500 ms.
	Backoff time.Duration
	// Warn hears of each of the server's oddities once. It may be nil.
	Warn func(string)
}

// A Client is safe for concurrent use. A run shares one, so that all its
// episodes slow down together.
type Client struct {
	name    string
	server  *server
	budget  *Budget
	pace    *pace
	retries int
	backoff time.Duration

	// newLimitName is set once the server has taken max_completion_tokens after
	// refusing max_tokens.
	newLimitName atomic.Bool
	growth       growth
	warnTo       func(string)
	warned       sync.Map
}

// A Reply is a model's answer, with the server's quirks taken out.
type Reply struct {
	// Completion is the JSON of a Completion, and Message that of its one message.
	Completion json.RawMessage
	Message    json.RawMessage
	Tokens     trace.Tokens
}

// New checks the configuration. It contacts nobody.
func New(cfg Config) (*Client, error) {
	name := strings.TrimSpace(cfg.Name)
	if name == "" {
		return nil, errors.New("no model is named; pass --model NAME")
	}
	srv, err := newServer(cfg.URL, cfg.Key, name, cmp.Or(cfg.RequestTimeout, defaultRequestTimeout))
	if err != nil {
		return nil, err
	}
	c := &Client{
		name:    name,
		server:  srv,
		budget:  cmp.Or(cfg.Budget, NewBudget(0, 0, nil)),
		retries: max(0, cmp.Or(cfg.Retries, defaultRetries)),
		backoff: cmp.Or(cfg.Backoff, defaultBackoff),
		warnTo:  cfg.Warn,
	}
	patience := c.retries
	if patience > 0 {
		patience += extraRateLimitRetries
	}
	c.pace = newPace(patience, c.backoff)
	return c, nil
}

// Name is the model that answers, whichever a request asks for.
func (c *Client) Name() string { return c.name }

// Chat answers request, an agent's untrusted JSON. A positive maxCompletion
// bounds the completion's tokens.
//
// The error is a *RequestError, a *ProviderError, ErrBudget, the context's, or
// one from recording the budget.
func (c *Client) Chat(ctx context.Context, request []byte, maxCompletion int64) (Reply, error) {
	req, err := parseRequest(request)
	if err != nil {
		return Reply{}, err
	}
	req.Model = c.name
	req.newLimitName = c.newLimitName.Load()
	if maxCompletion > 0 {
		req.limit = min(req.limit, maxCompletion)
	}

	line := c.pace.join()
	var failures, timeouts, turnedAway int
	for {
		reply, err := c.try(ctx, line, req)
		var f *fault
		if !errors.As(err, &f) {
			return reply, err
		}
		switch {
		case f.kind == wrongLimitName && !req.newLimitName:
			req.newLimitName = true
			continue
		case f.kind == limitTooLarge && req.limit/2 >= minHalvedTokens:
			req.limit /= 2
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

// try sends req once, when the pace allows. An error is a *fault if the
// exchange with the server failed.
func (c *Client) try(ctx context.Context, line *place, req *request) (reply Reply, err error) {
	if err := c.pace.enter(ctx, line); err != nil {
		return Reply{}, err
	}
	defer func() { c.pace.leave(line, err) }()

	body := req.encode(req.limit)
	promptBound := int64(len(body)) + templateTokens
	limit, err := c.budget.reserve(ctx, promptBound, req.limit)
	if err != nil {
		return Reply{}, err
	}
	if limit < req.limit {
		body = req.encode(limit)
	}
	reserved := promptBound + limit

	done, billed, err := c.server.post(ctx, body)
	if err != nil {
		var cost int64
		if billed {
			cost = reserved
		}
		return Reply{}, cmp.Or(c.budget.settle(reserved, cost), err)
	}

	reply = done.normalise(c.name, body)
	cost := reply.Tokens.Prompt + reply.Tokens.Completion
	if reply.Tokens.Estimated {
		// An estimate may be low, and the cap is hard: a token is at least a byte.
		cost = max(cost, promptBound+min(limit, int64(len(reply.Message))))
	}
	if err := c.budget.settle(reserved, cost); err != nil {
		return Reply{}, err
	}
	if req.newLimitName {
		c.newLimitName.Store(true)
	}
	c.inspect(req, done, reply.Tokens, limit)
	if limit < req.limit && done.Choices[0].FinishReason == FinishLength {
		return Reply{}, fmt.Errorf("reply cut short: %w", ErrBudget)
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

// Package model is a metered client for one model on an OpenAI-compatible
// server. It takes requests, in any of three APIs, from agents that nobody
// trusts, and replies from servers that each depart from them in their own way.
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
	DefaultRequestTimeout = 3 * time.Minute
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
	// Unnamed keeps the server's address out of errors, for runs that strangers are given.
	Unnamed bool
	// Budget caps what all calls spend together. Nil means no cap.
	Budget *Budget
	// Cache is a folder to keep replies in, which New creates. Empty means none.
	Cache string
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
	relay   relay // nil unless another client makes its calls
	server  *server
	budget  *Budget
	cache   *cache
	pace    *pace
	retries int
	backoff time.Duration

	// newLimitName is set once the server has taken max_completion_tokens after
	// refusing max_tokens.
	newLimitName atomic.Bool
	answered     sync.Map // the APIs through which the server has replied
	growth       growth
	warnTo       func(string)
	warned       sync.Map
}

// A Reply is a model's answer, with the server's quirks taken out.
type Reply struct {
	// Completion is the whole answer, as JSON of the request's API: for Chat, a
	// Completion. Whatever the API, Message is the JSON of a Message, and Finish
	// a chat completion's finish reason.
	Completion json.RawMessage `json:"completion"`
	Message    json.RawMessage `json:"message"`
	Finish     string          `json:"finish"`
	Tokens     trace.Tokens    `json:"tokens"`
	// Cached means that Tokens were spent by an earlier call, and none by this one.
	Cached bool `json:"-"`
}

// New checks the configuration. It contacts nobody.
func New(cfg Config) (*Client, error) {
	name := strings.TrimSpace(cfg.Name)
	if name == "" {
		return nil, errors.New("no model is named; pass --model NAME")
	}
	srv, err := newServer(cfg.URL, cfg.Key, name, cmp.Or(cfg.RequestTimeout, DefaultRequestTimeout))
	if err != nil {
		return nil, err
	}
	srv.unnamed = cfg.Unnamed
	replies, err := openCache(cfg.Cache)
	if err != nil {
		return nil, err
	}
	c := &Client{
		name:    name,
		server:  srv,
		budget:  cmp.Or(cfg.Budget, NewBudget(Caps{}, trace.Tokens{}, nil)),
		cache:   replies,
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

// Caches reports whether a call's scope matters. Whoever serves a relayed call may keep its reply.
func (c *Client) Caches() bool { return c.cache != nil || c.relay != nil }

// Send answers req. A positive maxCompletion bounds the completion's tokens.
// Calls with the same request and scope may share a cached reply; one with no
// scope shares none.
//
// The error is a *RequestError, a *ProviderError, the context's, one that
// matches ErrBudget, or one from recording the budget.
func (c *Client) Send(ctx context.Context, req *Request, maxCompletion int64, scope string) (Reply, error) {
	if c.relay != nil {
		return c.relay.call(ctx, req, maxCompletion, scope, false)
	}
	t := terms{model: c.name, limit: req.limit}
	if maxCompletion > 0 {
		t.limit = min(t.limit, maxCompletion)
	}
	if c.cache == nil || scope == "" {
		return c.persist(ctx, req, t)
	}
	name := entryName(c.server.url(req.api), scope, req.body.encode(t))
	if reply, hit := c.cache.get(name); hit {
		c.inspect(req, reply, t.limit) // a distorted reply distorts this run too
		return reply, nil
	}
	reply, err := c.persist(ctx, req, t)
	if err == nil {
		c.keep(name, reply)
	}
	return reply, err
}

// keep caches a reply. It has been paid for, so a failure does not lose it.
func (c *Client) keep(name string, reply Reply) {
	err := c.cache.put(name, reply)
	if cause := errors.Unwrap(err); cause != nil {
		err = cause // without the entry's name, so that it is said once
	}
	if err != nil {
		c.warn(fmt.Sprintf("replies are not being kept in %s: %v", c.cache.dir, err))
	}
}

package model

import (
	"context"
	"errors"
)

// A Call is a request on its way to a client in another process. It can be sent as JSON.
type Call struct {
	API           API    `json:"api"`
	Request       []byte `json:"request"`
	MaxCompletion int64  `json:"max_completion"`
	Scope         string `json:"scope"`
	Untrusted     bool   `json:"untrusted"`
}

// An Outcome is what came of a Call.
type Outcome struct {
	Reply    Reply          `json:"reply"`
	Cached   bool           `json:"cached"`
	Refused  *RequestError  `json:"refused,omitempty"`
	Provider *ProviderError `json:"provider,omitempty"`
	// Error is any other, and Capped means that it matches ErrBudget.
	Error  string `json:"error,omitempty"`
	Capped bool   `json:"capped,omitempty"`
}

type relay func(context.Context, Call) (Outcome, error)

// Relayed returns a client that has no server, key or budget: another client Serves
// its calls. It has no Preflight.
func Relayed(name string, send func(context.Context, Call) (Outcome, error)) *Client {
	return &Client{name: name, relay: send}
}

func (send relay) call(ctx context.Context, req *Request, maxCompletion int64, scope string, untrusted bool) (Reply, error) {
	o, err := send(ctx, Call{req.api, req.written, maxCompletion, scope, untrusted})
	switch {
	case err != nil:
		return Reply{}, err
	case o.Refused != nil:
		return Reply{}, o.Refused
	case o.Provider != nil:
		return Reply{}, o.Provider
	case o.Capped:
		return Reply{}, capError(o.Error)
	case o.Error != "":
		return Reply{}, errors.New(o.Error)
	}
	o.Reply.Cached = o.Cached
	return o.Reply, nil
}

// Serve makes a relayed call.
func (c *Client) Serve(ctx context.Context, call Call) (o Outcome) {
	if _, known := routes[call.API]; !known {
		return Outcome{Error: "a relayed call names an unknown API"}
	}
	send := c.Send
	if call.Untrusted {
		send = c.SendUntrusted
	}
	req, err := Parse(call.API, call.Request)
	if err == nil {
		o.Reply, err = send(ctx, req, call.MaxCompletion, call.Scope)
	}
	if err != nil && !errors.As(err, &o.Refused) && !errors.As(err, &o.Provider) {
		o.Error, o.Capped = err.Error(), errors.Is(err, ErrBudget)
	}
	o.Cached = o.Reply.Cached
	return o
}

package model

import (
	"context"
	"errors"
	"net/http"
	"slices"
)

const controlTokens = 16

// controls are the plainest requests that each API takes.
var controls = map[API]string{
	Chat:      `{"messages":[{"role":"user","content":"Say OK."}]}`,
	Responses: `{"input":"Say OK."}`,
	Messages:  `{"messages":[{"role":"user","content":"Say OK."}],"max_tokens":16}`,
}

// provokable lists the statuses with which servers refuse what a request holds,
// although they also stand for faults of their own.
var provokable = []int{
	http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusGone,
	http.StatusInternalServerError, http.StatusNotImplemented, http.StatusBadGateway,
	http.StatusOK, // with junk
}

// SendUntrusted is Send for a request that a program wrote. A program that could
// provoke a provider's fault would never be scored, and would stop its rivals'
// run. So if the server answers a plain request both before and after refusing
// this one again, the fault is the request's.
func (c *Client) SendUntrusted(ctx context.Context, req *Request, maxCompletion int64, scope string) (Reply, error) {
	if c.relay != nil {
		return c.relay.call(ctx, req, maxCompletion, scope, true)
	}
	reply, err := c.Send(ctx, req, maxCompletion, scope)
	for again := true; ; again = false {
		refusal, ok := errors.AsType[*ProviderError](err)
		if !ok || !slices.Contains(provokable, refusal.status) || !c.answersPlainly(ctx, req.api) {
			return reply, err
		}
		if !again {
			return Reply{}, &RequestError{Status: http.StatusBadRequest, Message: "the model server refuses this request, though it answers others: " + refusal.said}
		}
		reply, err = c.Send(ctx, req, maxCompletion, scope)
	}
}

func (c *Client) answersPlainly(ctx context.Context, api API) bool {
	req, err := Parse(api, []byte(controls[api]))
	if err == nil {
		t := terms{model: c.name, limit: controlTokens, newLimitName: api == Chat && c.newLimitName.Load()}
		_, err = c.try(ctx, c.pace.join(), req, t)
	}
	return err == nil
}

package model

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
)

// What a server that is up may lack. Preflight's error matches one of these
// under errors.Is, and its text gives the cause and the cure.
var (
	ErrNoChat  = errors.New("the model server has no chat completions API")
	ErrNoTools = errors.New("the model cannot call tools")
)

const (
	// preflightTokens leaves a reasoning model room to think. Others use about 20.
	preflightTokens = 2048
	preflightScope  = "preflight"
	// Like the base agent's requests, it sets no tool_choice and no sampling
	// option: some servers call tools only when forced to.
	preflightRequest = `{"messages":[{"role":"user","content":"Call the tool get_balance for the account \"main\". Write no text."}],` +
		`"tools":[{"type":"function","function":{"name":"get_balance","description":"Returns the balance of an account.",` +
		`"parameters":{"type":"object","properties":{"account":{"type":"string"}},"required":["account"]}}}]}`

	toolsCure = "turn on tool calling there (llama.cpp: --jinja; vLLM: --enable-auto-tool-choice and --tool-call-parser), or choose a --model that has it"
)

// Preflight checks, with one small request within the budget, that the server
// answers and that the model can call a tool. With a cache, a pass is kept and
// costs nothing the next time; a failure never is.
//
// The error matches ErrNoChat or ErrNoTools, or else is one of Send's, but never
// a *RequestError.
func (c *Client) Preflight(ctx context.Context) error {
	req, err := Parse(Chat, []byte(preflightRequest))
	if err != nil {
		return err
	}
	t := terms{model: c.name, limit: preflightTokens}
	name := entryName(c.server.url(Chat), preflightScope, req.body.encode(t))
	if _, passed := c.cache.get(name); passed {
		return nil
	}

	reply, err := c.persist(ctx, req, t)
	if refused, ok := errors.AsType[*RequestError](err); ok {
		return fmt.Errorf("%w: to a request with a tool, %s; %s", ErrNoTools, refused.Message, toolsCure)
	}
	if provider, ok := errors.AsType[*ProviderError](err); ok {
		switch provider.lack {
		case lacksRoute:
			return fmt.Errorf("%w: %s", ErrNoChat, provider.Message)
		case lacksTools:
			return fmt.Errorf("%w: %s", ErrNoTools, provider.Message)
		}
	}
	if err != nil {
		return err
	}

	var m Message
	_ = json.Unmarshal(reply.Message, &m) // it was encoded from one
	switch {
	case len(m.ToolCalls) > 0:
	case callMarkup.MatchString(string(m.Content)):
		return fmt.Errorf("%w: it wrote a call, but the server left that in the text %q; %s", ErrNoTools, c.server.quote(string(m.Content)), toolsCure)
	case reply.Finish == FinishLength:
		c.warn(fmt.Sprintf("the model used %d tokens without calling the tool that it was asked to call, so it may be unable to", preflightTokens))
	default:
		return fmt.Errorf("%w: asked to call one, it answered %q; %s", ErrNoTools, c.server.quote(string(m.Content)), toolsCure)
	}
	c.keep(name, reply)
	return nil
}

package model

import (
	"errors"
	"strings"
	"testing"

	"skillforest/internal/arena/model/modeltest"
	"skillforest/internal/arena/trace"
)

var balance = modeltest.Use("get_balance", `{"account":"main"}`)

func TestPreflightTellsWhatIsWrong(t *testing.T) {
	for _, tc := range []struct {
		name string
		resp modeltest.Response
		want error // nil for a *ProviderError
		says string
	}{
		{"down", modeltest.Fail(503, "loading"), nil, "loading"},
		{"wrong key", modeltest.Fail(401, "no"), nil, "OPENAI_API_KEY"},
		{"wrong model", modeltest.Fail(404, "model 'm' not found"), nil, `--model "m"`},
		{"no route", raw(404, "404 page not found"), ErrNoChat, "/v1"},
		{"no route, under 200", raw(200, `{"error":"Unexpected endpoint or method."}`), ErrNoChat, "/v1"},
		{"a web page", raw(200, "<!doctype html>"), ErrNoChat, "/v1"},
		{"tools are off", modeltest.Fail(500, "tools param requires --jinja flag"), ErrNoTools, "--jinja"},
		{"tools are refused", modeltest.Fail(400, "extra field: tools"), ErrNoTools, "extra field"},
		{"no call", modeltest.Say("It is $5."), ErrNoTools, "It is $5."},
		{"no parser", modeltest.Say(`<tool_call>{"name":"get_balance"}`), ErrNoTools, "left that in the text"},
	} {
		c, _ := connect(t, Config{}, modeltest.Turns(tc.resp))
		err := c.Preflight(t.Context())
		_, provider := errors.AsType[*ProviderError](err)
		if provider != (tc.want == nil) || !provider && !errors.Is(err, tc.want) || !strings.Contains(err.Error(), tc.says) {
			t.Errorf("%s: %v", tc.name, err)
		}
	}
}

func TestPreflightKeepsOnlyAPass(t *testing.T) {
	budget := NewBudget(Caps{}, trace.Tokens{}, nil)
	c, srv := connect(t, Config{Budget: budget, Cache: t.TempDir()}, modeltest.Sequence(modeltest.Say("no"), balance))
	for i, want := range []error{ErrNoTools, nil, nil} {
		if err := c.Preflight(t.Context()); !errors.Is(err, want) {
			t.Errorf("check %d: %v", i, err)
		}
	}
	if srv.Count() != 2 || total(budget.Spent()) != srv.Tokens() {
		t.Errorf("%d requests; spent %+v, billed %d", srv.Count(), budget.Spent(), srv.Tokens())
	}
}

func TestPreflightIsWithinTheBudget(t *testing.T) {
	c, srv := connect(t, Config{Budget: NewBudget(Caps{Tokens: 100}, trace.Tokens{}, nil)}, modeltest.Turns(balance))
	if err := c.Preflight(t.Context()); !errors.Is(err, ErrBudget) || srv.Count() != 0 {
		t.Errorf("%v after %d requests", err, srv.Count())
	}
}

func TestPreflightOnlyWarnsOfAModelThatIsStillThinking(t *testing.T) {
	var heard string
	c, _ := connect(t, Config{Warn: func(w string) { heard = w }}, modeltest.Turns(modeltest.Response{CompletionTokens: 2 * preflightTokens}))
	if err := c.Preflight(t.Context()); err != nil || !strings.Contains(heard, "without calling") {
		t.Errorf("error %v, heard %q", err, heard)
	}
}

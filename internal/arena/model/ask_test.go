package model

import (
	"testing"

	"skillforest/internal/arena/model/modeltest"
)

func TestAskLeavesOutReasoning(t *testing.T) {
	srv := modeltest.New(t, func(r modeltest.Request) modeltest.Response { return modeltest.Say(r.Last().Content) })
	c := newClient(t, Config{URL: srv.URL})
	for reply, want := range map[string]string{
		"plain": "plain", "<think>no</think>yes": "yes", "the template opened it</think>yes": "yes",
		`{"quote": "</think>"}`: `{"quote": "</think>"}`,
	} {
		if got, err := c.Ask(t.Context(), Question{User: reply}); err != nil || got.Text != want || got.Cut || got.Tokens.Prompt == 0 {
			t.Errorf("%q gives %+v, %v", reply, got, err)
		}
	}
	if got, err := c.Ask(t.Context(), Question{System: "s", User: "a reply of more than two tokens", MaxTokens: 2}); err != nil || !got.Cut {
		t.Errorf("got %+v, %v", got, err)
	}
}

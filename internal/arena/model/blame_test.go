package model

import (
	"errors"
	"strings"
	"testing"

	"skillforest/internal/arena/model/modeltest"
)

func TestAFaultThatOnlyOneRequestMeetsIsItsOwn(t *testing.T) {
	picky := func(status int) func(modeltest.Request) modeltest.Response {
		return func(r modeltest.Request) modeltest.Response {
			if strings.Contains(string(r.Body), "odd") {
				return modeltest.Fail(status, "roles must alternate")
			}
			return modeltest.Say("OK")
		}
	}
	for name, c := range map[string]struct {
		script func(modeltest.Request) modeltest.Response
		want   string
	}{
		"500 for it alone": {picky(500), "request"},
		"404 for it alone": {picky(404), "request"},
		"an error under 200": {func(r modeltest.Request) modeltest.Response {
			if strings.Contains(string(r.Body), "odd") {
				return modeltest.Response{Raw: `{"error": {"message": "upstream"}}`}
			}
			return modeltest.Say("OK")
		}, "request"},
		"503 for it alone":    {picky(503), "provider"},
		"500 for all":         {modeltest.Sequence(modeltest.Fail(500, "down")), "provider"},
		"500 that passes":     {modeltest.Sequence(modeltest.Fail(500, "down"), modeltest.Say("OK")), "nobody"},
		"500 that comes back": {modeltest.Sequence(modeltest.Fail(500, "down"), modeltest.Say("OK"), modeltest.Fail(500, "down")), "provider"},
	} {
		client, err := New(Config{URL: modeltest.New(t, c.script).URL, Name: "m", Retries: -1})
		if err != nil {
			t.Fatal(err)
		}
		req, _ := Parse(Chat, []byte(`{"messages":[{"role":"user","content":"odd"}]}`))
		_, err = client.SendUntrusted(t.Context(), req, 0, "")
		got := "nobody"
		if errors.As(err, new(*RequestError)) {
			got = "request"
		} else if err != nil {
			got = "provider"
		}
		if got != c.want {
			t.Errorf("%s: the fault is %s's (%v), want %s's", name, got, err, c.want)
		}
	}
	for api, text := range controls {
		if _, err := Parse(api, []byte(text)); err != nil {
			t.Errorf("the control for %s: %v", api, err)
		}
	}
}

package model

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
)

func TestErrorsHoldNoCredentialOrQuery(t *testing.T) {
	answer := func(status int, text func(*http.Request) string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) { http.Error(w, text(r), status) }
	}
	redirect := func(to string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, to, http.StatusFound) }
	}
	for name, handler := range map[string]http.HandlerFunc{
		"the address":            answer(404, func(r *http.Request) string { return "Cannot POST " + r.RequestURI }),
		"a value alone":          answer(401, func(r *http.Request) string { return "bad code " + r.URL.Query().Get("code") }),
		"the agent's own error":  answer(400, func(r *http.Request) string { return "at " + r.RequestURI }),
		"junk":                   answer(200, func(r *http.Request) string { return r.RequestURI }),
		"an escaped key":         answer(500, func(*http.Request) string { return url.QueryEscape(testKey) }),
		"the server's upstream":  answer(502, func(*http.Request) string { return "no answer from http://u:secret@localhost/v1?k=secret" }),
		"a redirect":             redirect("//u:secret@localhost/in?secret"),
		"a redirect's fragment":  redirect("/in#token=secret"),
		"a connection that ends": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		srv := httptest.NewServer(handler)
		c := newClient(t, Config{URL: srv.URL + "/secret-0123456789abcdefghij/v1?v=1&code=secret%2Fvalue", Retries: -1})
		_, err := c.Chat(t.Context(), []byte(hello), 0)
		srv.Close()
		for _, leak := range []string{"secret", "sk-test", "?", "v=1"} {
			if err == nil || strings.Contains(err.Error(), leak) {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}

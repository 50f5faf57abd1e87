package model_test

import (
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"skillforest/internal/arena/model"
)

func TestAnUnnamedServerIsInNoError(t *testing.T) {
	for want, serve := range map[string]http.HandlerFunc{
		"no route on [address]": func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, "no route on "+r.Host, http.StatusNotFound)
		},
		"the model server": func(w http.ResponseWriter, _ *http.Request) { // it resets the connection
			conn, _, _ := http.NewResponseController(w).Hijack()
			_ = conn.(*net.TCPConn).SetLinger(0)
			conn.Close()
		},
	} {
		server := httptest.NewServer(serve)
		client, err := model.New(model.Config{URL: server.URL, Name: "small", Retries: -1, Unnamed: true})
		if err == nil {
			err = client.Preflight(t.Context())
		}
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "127.0.0.1") {
			t.Errorf("got %v, want %q and no address", err, want)
		}
		server.Close()
	}
}

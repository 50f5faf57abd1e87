package api_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/danielgtaylor/huma/v2"

	"skillforest/internal/web/api"
)

func TestEveryErrorIsAProblemWithItsCause(t *testing.T) {
	mux := http.NewServeMux()
	api.Register(api.New(mux), slog.New(slog.DiscardHandler), huma.Operation{Method: http.MethodGet, Path: "/things"},
		func(context.Context, *struct {
			Count int `query:"count" maximum:"2"`
		}) (*struct{}, error) {
			return nil, nil
		})
	for _, c := range []struct {
		method, path  string
		status        int
		detail, allow string
	}{
		{"GET", "/api/v1/thing", 404, "/openapi.json lists them", ""},
		{"GET", "/api/v2/things", 404, "no route", ""},
		{"POST", "/api/v1/things", 405, "use GET", "GET"},
		{"GET", "/api/v1/things?count=3", 422, "query.count: expected number <= 2", ""},
	} {
		w := httptest.NewRecorder()
		mux.ServeHTTP(w, httptest.NewRequest(c.method, c.path, nil))
		var problem huma.ErrorModel
		if err := json.Unmarshal(w.Body.Bytes(), &problem); err != nil || w.Code != c.status || problem.Status != c.status || !strings.Contains(problem.Detail, c.detail) ||
			w.Header().Get("Content-Type") != "application/problem+json" || w.Header().Get("Allow") != c.allow {
			t.Errorf("%s %s gives %d, %v: %s", c.method, c.path, w.Code, w.Header(), w.Body)
		}
	}
}

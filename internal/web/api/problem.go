package api

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"skillforest/internal/arena/world"
	"skillforest/internal/subnet/gateway"
)

// noRoute answers with an RFC 9457 problem, as every operation does.
func noRoute(mux *http.ServeMux, w http.ResponseWriter, r *http.Request) {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete} {
		if _, pattern := mux.Handler(&http.Request{Method: method, Host: r.Host, URL: r.URL}); pattern != r.Pattern {
			allowed = append(allowed, method)
		}
	}
	problem := huma.Error404NotFound(fmt.Sprintf("there is no route %.200q; /openapi.json lists them", r.URL.Path))
	if len(allowed) > 0 {
		w.Header().Set("Allow", strings.Join(allowed, ", "))
		problem = huma.Error405MethodNotAllowed(fmt.Sprintf("that route takes no %.20s; use %s", r.Method, strings.Join(allowed, " or ")))
	}
	gateway.Send(w, problem.GetStatus(), "application/problem+json", append(world.JSON(problem), '\n'))
}

// explain puts the cause into a problem's detail, where huma says only that validation failed.
func explain(_ huma.Context, _ string, body any) (any, error) {
	if problem, ok := body.(*huma.ErrorModel); ok && len(problem.Errors) > 0 {
		first := problem.Errors[0]
		problem.Detail = strings.TrimPrefix(fmt.Sprintf("%.100s: %.300s; see /openapi.json", first.Location, first.Message), ": ")
	}
	return body, nil
}

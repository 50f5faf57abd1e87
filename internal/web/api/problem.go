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

// explain gives huma's own problems a cause and a cure. Of a bad parameter, it says only that validation failed.
func explain(ctx huma.Context, _ string, body any) (any, error) {
	switch problem, ok := body.(*huma.ErrorModel); {
	case !ok:
	case problem.Status == http.StatusRequestEntityTooLarge:
		problem.Detail = fmt.Sprintf("the body is over %d bytes; make it smaller", ctx.Operation().MaxBodyBytes)
	case len(problem.Errors) > 0 && problem.Errors[0].Location == "":
		problem.Detail = problem.Errors[0].Message
	case len(problem.Errors) > 0:
		problem.Detail = fmt.Sprintf("%.100s: %.300s; see /openapi.json", problem.Errors[0].Location, problem.Errors[0].Message)
	}
	return body, nil
}

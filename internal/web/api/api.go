// Package api is the one JSON API that a validator's services share, with its OpenAPI document.
package api

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"reflect"
	"strconv"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"skillforest/internal/arena/score"
	"skillforest/internal/subnet/gateway"
)

// Prefix begins the path of every operation.
const Prefix = "/api/v1"

// New serves the document at /openapi.json.
func New(mux *http.ServeMux) huma.API {
	config := huma.DefaultConfig("Skillforest", "1")
	config.Info.Description = "Errors are RFC 9457 problems. Later releases may add fields to answers, so ignore those that you do not know."
	// Its own docs page loads scripts from another site.
	config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", nil
	config.Components.Schemas.RegisterTypeAlias(reflect.TypeFor[score.Rate](), reflect.TypeFor[float64]())
	config.Transformers = append(config.Transformers, explain)
	mux.HandleFunc("/api/", func(w http.ResponseWriter, r *http.Request) { noRoute(mux, w, r) })
	return humago.New(mux, config)
}

// A Reply is an answer with only a body.
type Reply[T any] struct{ Body T }

// Register adds an operation, whose path follows Prefix. The caller sees a *gateway.Error.
// Any other could hold a path or an address, so it goes to the log alone.
func Register[I, O any](api huma.API, log *slog.Logger, op huma.Operation, serve func(context.Context, *I) (*O, error)) {
	op.Path = Prefix + op.Path
	huma.Register(api, op, func(ctx context.Context, in *I) (*O, error) {
		out, err := serve(ctx, in)
		if err == nil {
			return out, nil
		}
		public, ok := errors.AsType[*gateway.Error](err)
		if !ok {
			if ctx.Err() == nil {
				log.Error("request failed", "operation", op.OperationID, "error", err)
			}
			return nil, huma.Error500InternalServerError("the server failed, and has logged why; try again later")
		}
		if err = huma.NewError(public.Status, public.Detail); public.RetryAfter > 0 {
			err = huma.ErrorWithHeaders(err, http.Header{"Retry-After": {strconv.Itoa(int(public.RetryAfter.Seconds()))}})
		}
		return nil, err
	})
}

// Package api is the one JSON API that a validator's services share, with its OpenAPI document.
package api

import (
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
)

// Prefix begins the path of every operation.
const Prefix = "/api/v1"

// New serves the document at /openapi.json.
func New(mux *http.ServeMux) huma.API {
	config := huma.DefaultConfig("Skillforest", "1")
	// Its own docs page loads scripts from another site.
	config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", nil
	return humago.New(mux, config)
}

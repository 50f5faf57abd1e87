package report

import (
	"context"
	"html/template"
	"io"
	"strings"

	"skillforest/internal/arena/run"
)

var pageTemplate = template.Must(template.New("").Parse(`<!doctype html><meta charset="utf-8"><title>Skillforest report</title><pre>{{.}}</pre>`))

// HTML writes the run as one page that needs no other file.
func HTML(ctx context.Context, w io.Writer, r *run.Run, s *run.Summary) error {
	var text strings.Builder
	if err := Text(ctx, &text, r, s, Options{Detail: true}); err != nil {
		return err
	}
	return pageTemplate.Execute(w, text.String())
}

// Package page is what every page of the dashboard shares: the layout, the
// style sheet, the headers and the way that figures are written.
package page

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"io/fs"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"skillforest/internal/subnet/gateway"
)

//go:embed layout.html assets
var files embed.FS

// Policy allows no script, no inline style and nothing of another site.
const Policy = "default-src 'none'; style-src 'self'; img-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"

// A Page is one answer.
type Page struct {
	Title string
	// Section is the path of the link in the header that it belongs under.
	Section string
	// Data is what its template sees.
	Data any
}

// A Template is parsed when it is first used, so that no other command waits for that.
type Template func() *template.Template

// Parse joins the layout with files, one of which defines "main".
func Parse(from fs.FS, names ...string) Template {
	return sync.OnceValue(func() *template.Template {
		return template.Must(template.Must(template.New("layout.html").Funcs(functions()).ParseFS(files, "layout.html")).ParseFS(from, names...))
	})
}

var failure = Parse(files, "assets/error.html")

// Handler serves a page. A *gateway.Error is shown, and any other error only logged.
func Handler(log *slog.Logger, t Template, read func(*http.Request) (Page, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p, err := read(r)
		if err == nil {
			err = send(w, http.StatusOK, t, p)
		}
		if err == nil {
			return
		}
		public, ok := errors.AsType[*gateway.Error](err)
		if !ok {
			public = &gateway.Error{Status: http.StatusInternalServerError, Detail: "the server failed, and has logged why; try again later"}
			if r.Context().Err() == nil {
				log.Error("page failed", "route", r.Pattern, "error", err)
			}
		}
		Fail(w, public)
	})
}

// Fail shows an error as a page.
func Fail(w http.ResponseWriter, e *gateway.Error) {
	title := cmp.Or(http.StatusText(e.Status), "Error")
	_ = send(w, e.Status, failure, Page{Title: title, Data: map[string]any{"Title": title, "Error": e}}) // it shows only strings
}

func send(w http.ResponseWriter, status int, t Template, p Page) error {
	var body bytes.Buffer
	if err := t().Execute(&body, p); err != nil {
		return err
	}
	w.Header().Set("Content-Security-Policy", Policy)
	w.Header().Set("Referrer-Policy", "no-referrer")
	gateway.Send(w, status, "text/html; charset=utf-8", body.Bytes())
	return nil
}

// ServeAssets adds the files that the layout links to.
func ServeAssets(mux *http.ServeMux) {
	for _, name := range []string{"site.css", "evidence.css", "icon.svg"} {
		data, _ := files.ReadFile("assets/" + name) // it is embedded
		tag := fmt.Sprintf(`"%.8x"`, sha256.Sum256(data))
		mux.HandleFunc("GET /assets/"+name, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("ETag", tag)
			w.Header().Set("Cache-Control", "no-cache")
			w.Header().Set("X-Content-Type-Options", "nosniff")
			http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(data))
		})
	}
}

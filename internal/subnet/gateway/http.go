package gateway

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"time"

	"skillforest/internal/textfile"
)

// An Error is an answer that the caller may see, in BASE's form: {"detail": "cause; cure"}.
type Error struct {
	Status int    `json:"-"`
	Detail string `json:"detail"`
	// RetryAfter is sent as a header unless it is 0.
	RetryAfter time.Duration `json:"-"`
}

func (e *Error) Error() string { return e.Detail }

// Errorf makes an *Error.
func Errorf(status int, format string, args ...any) error {
	return &Error{Status: status, Detail: fmt.Sprintf(format, args...)}
}

// Handler answers with the *Error that serve returns. Any other error could hold a
// path or an address, so it goes to the log alone.
func Handler(log *slog.Logger, serve func(http.ResponseWriter, *http.Request) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		err := serve(w, r)
		if err == nil {
			return
		}
		public, ok := errors.AsType[*Error](err)
		if !ok {
			public = &Error{Status: http.StatusInternalServerError, Detail: "the server failed, and has logged why; try again later"}
			if r.Context().Err() == nil {
				log.Error("request failed", "route", r.Pattern, "error", err)
			}
		}
		if public.RetryAfter > 0 {
			w.Header().Set("Retry-After", strconv.Itoa(int(public.RetryAfter.Seconds())))
		}
		_ = Reply(w, public.Status, public) // it is a string
	})
}

// Reply sends v as JSON. It fails only before anything is written.
func Reply(w http.ResponseWriter, status int, v any) error {
	data, err := json.Marshal(v)
	if err == nil {
		Send(w, status, "application/json", append(data, '\n'))
	}
	return err
}

// Send sends bytes that no browser may take for a page.
func Send(w http.ResponseWriter, status int, contentType string, data []byte) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_, _ = w.Write(data) // the caller has gone
}

// NoRoute answers a request that no pattern matched.
func NoRoute(_ http.ResponseWriter, r *http.Request) error {
	return Errorf(http.StatusNotFound, "there is no route %.20s %.200q; check the method and the path", r.Method, r.URL.Path)
}

// Bearer gives a request's bearer token, or "".
func Bearer(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

// SameToken compares in a time that tells neither content nor length. Nothing
// matches an empty token.
func SameToken(given, token string) bool {
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(token))
	return subtle.ConstantTimeCompare(a[:], b[:]) == 1 && token != ""
}

// bodyTimeout lets the largest package through at half a megabit a second.
const bodyTimeout = 2 * time.Minute

// ReadBody reads a request's body, and stops at maxBytes or after two minutes.
func ReadBody(w http.ResponseWriter, r *http.Request, maxBytes int64) ([]byte, error) {
	if r.ContentLength > maxBytes {
		return nil, tooLarge(maxBytes)
	}
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(bodyTimeout)) // a writer with no connection has no deadline
	data, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBytes))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, tooLarge(maxBytes)
	} else if err != nil {
		return nil, Errorf(http.StatusBadRequest, "the body broke off, or took over %v; send it again", bodyTimeout)
	}
	_ = control.SetReadDeadline(time.Time{})
	return data, nil
}

func tooLarge(maxBytes int64) error {
	return Errorf(http.StatusRequestEntityTooLarge, "the body is over %s; make it smaller", textfile.Size(maxBytes))
}

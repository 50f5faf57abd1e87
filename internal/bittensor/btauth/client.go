package btauth

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"skillforest/internal/bittensor/account"
)

// Sign sets the headers of r, which will carry body. They are good once, for
// MaxAge. With a nil receiver, any server that gets them can pass them on as its own.
func Sign(r *http.Request, body []byte, hotkey account.Signer, receiver *account.ID) (err error) {
	c := claim{hotkey: hotkey.ID(), receiver: receiver, scheme: hotkey.Scheme(), nonce: nextNonce()}
	if c.signature, err = hotkey.Sign(c.payload(cmp.Or(r.Method, http.MethodGet), r.URL.RequestURI(), body)); err != nil {
		return fmt.Errorf("sign the request: %w", err)
	}
	c.write(r.Header)
	return nil
}

var lastNonce atomic.Int64

// nextNonce is the time, raised where a coarse clock would repeat it. It follows
// a clock that is set well back, or servers would refuse it as from the future.
func nextNonce() int64 {
	for {
		last, next := lastNonce.Load(), time.Now().UnixNano()
		if next <= last && last-next < int64(MaxAhead) {
			next = last + 1
		}
		if lastNonce.CompareAndSwap(last, next) {
			return next
		}
	}
}

// A Transport signs each request afresh, so put any retrying above it. It holds
// a request's body in memory, and follows no redirect to another host.
type Transport struct {
	Hotkey   account.Signer
	Receiver account.ID
	Base     http.RoundTripper // nil: http.DefaultTransport
}

func (t *Transport) RoundTrip(r *http.Request) (*http.Response, error) {
	var body []byte
	if r.Body != nil {
		var err error
		body, err = io.ReadAll(r.Body)
		if err = errors.Join(err, r.Body.Close()); err != nil {
			return nil, fmt.Errorf("read the request's body: %w", err)
		}
	}
	if t.Receiver == (account.ID{}) {
		return nil, errors.New("a signed request needs its receiver's hotkey")
	}
	if r.Response != nil && r.Response.Request.URL.Host != r.URL.Host {
		return nil, errors.New("the server redirects a signed request to another host; name that host instead")
	}
	response, resent, err := t.try(r, body)
	if err == nil && resent && (response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden) {
		response.Body.Close()
		response, _, err = t.try(r, body)
	}
	return response, err
}

// try also reports whether net/http sent the request twice, as it does with an
// idempotent one when a connection breaks. The second copy then looks like a replay.
func (t *Transport) try(r *http.Request, body []byte) (_ *http.Response, resent bool, _ error) {
	var sent atomic.Int32
	r = r.Clone(httptrace.WithClientTrace(r.Context(), &httptrace.ClientTrace{WroteHeaders: func() { sent.Add(1) }}))
	r.Body, r.GetBody, r.ContentLength = nil, nil, int64(len(body))
	if len(body) > 0 {
		r.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		r.Body, _ = r.GetBody()
	}
	if err := Sign(r, body, t.Hotkey, &t.Receiver); err != nil {
		return nil, false, err
	}
	base := t.Base
	if base == nil {
		base = http.DefaultTransport
	}
	response, err := base.RoundTrip(r)
	if err == nil {
		response.Request = r
	}
	return response, sent.Load() > 1, err
}

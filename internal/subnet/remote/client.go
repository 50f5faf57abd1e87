// Package remote is HTTP to addresses that the chain gave, which are hostile.
package remote

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"syscall"
	"time"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/btauth"
	"skillforest/internal/textfile"
)

const (
	defaultTimeout = time.Minute
	connectTimeout = 10 * time.Second
	maxRedirects   = 3
	maxHeaderBytes = 32 << 10
	maxErrorBytes  = 8 << 10
	maxDetail      = 500 // runes
)

// A Client is safe for concurrent use. It uses no proxy, keeps no connection,
// and inflates nothing.
type Client struct {
	transport http.RoundTripper
	timeout   time.Duration
	signed    bool
}

// New makes a client that keeps to a policy.
func New(p Policy) *Client {
	// Control sees the very address that is dialled, so no name can be rebound past it.
	dialer := &net.Dialer{Timeout: connectTimeout, Control: func(_, address string, _ syscall.RawConn) error {
		target, err := netip.ParseAddrPort(address)
		if err != nil {
			return err
		}
		return p.Check(target.Addr())
	}}
	return &Client{timeout: cmp.Or(p.Timeout, defaultTimeout), transport: &http.Transport{
		DialContext: dialer.DialContext, TLSHandshakeTimeout: connectTimeout, MaxResponseHeaderBytes: maxHeaderBytes,
		DisableCompression: true, DisableKeepAlives: true,
	}}
}

// Signed gives a client that signs each request by btauth/1, and follows no redirect.
func (c *Client) Signed(hotkey account.Signer, receiver account.ID) *Client {
	return &Client{&btauth.Transport{Hotkey: hotkey, Receiver: receiver, Base: c.transport}, c.timeout, true}
}

// A StatusError is a server's answer other than a success.
type StatusError struct {
	Code int
	// Detail is the reason in a JSON answer, safe to print. It may be empty.
	Detail string
}

func (e *StatusError) Error() string {
	return cmp.Or(e.Detail, fmt.Sprintf("the server answers %d %s", e.Code, http.StatusText(e.Code)))
}

// NotFound reports whether err is a 404.
func NotFound(err error) bool {
	status, ok := errors.AsType[*StatusError](err)
	return ok && status.Code == http.StatusNotFound
}

// Get gives a body of at most maxBytes.
func (c *Client) Get(ctx context.Context, address string, maxBytes int64) ([]byte, error) {
	return c.Send(ctx, http.MethodGet, address, nil, maxBytes)
}

// Send is Do for a request with no headers of its own.
func (c *Client) Send(ctx context.Context, method, address string, body []byte, maxBytes int64) ([]byte, error) {
	if err := CheckURL(address); err != nil {
		return nil, err
	}
	r, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	return c.Do(r, maxBytes)
}

// Do gives the body of a success, of at most maxBytes, or else a *StatusError.
// Only a plain GET follows redirects, since any header may be a signature.
func (c *Client) Do(r *http.Request, maxBytes int64) ([]byte, error) {
	late := fmt.Errorf("no whole answer came within %v", c.timeout)
	ctx, cancel := context.WithTimeoutCause(r.Context(), c.timeout, late)
	defer cancel()
	plain := !c.signed && r.Method == http.MethodGet && len(r.Header) == 0
	client := http.Client{Transport: c.transport, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if !plain {
			return http.ErrUseLastResponse
		}
		if len(via) > maxRedirects {
			return fmt.Errorf("it redirects over %d times; give the final address", maxRedirects)
		}
		return CheckURL(next.URL.String())
	}}
	response, err := client.Do(r.WithContext(ctx))
	var body []byte
	if err == nil {
		defer response.Body.Close()
		body, err = read(response, maxBytes)
	}
	if err != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		// It may quote what the server sent.
		return nil, errors.New(textfile.OneLine(wrapped.Err.Error(), maxDetail))
	}
	return body, err
}

func read(response *http.Response, maxBytes int64) ([]byte, error) {
	if response.StatusCode/100 != 2 {
		var reason struct{ Detail, Error string }
		_ = json.NewDecoder(io.LimitReader(response.Body, maxErrorBytes)).Decode(&reason) // a reason is optional
		return nil, &StatusError{response.StatusCode, textfile.OneLine(cmp.Or(reason.Detail, reason.Error), maxDetail)}
	}
	if response.ContentLength <= maxBytes {
		if body, err := io.ReadAll(io.LimitReader(response.Body, maxBytes+1)); err != nil {
			return nil, errors.New("the answer was cut short")
		} else if int64(len(body)) <= maxBytes {
			return body, nil
		}
	}
	return nil, fmt.Errorf("the answer is over %s", textfile.Size(maxBytes))
}

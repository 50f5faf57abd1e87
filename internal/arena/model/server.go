package model

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"
	"unicode"
)

const (
	// connectTimeout gives up on a silent address, with one retry, within 10 seconds.
	connectTimeout = 4 * time.Second
	// maxReplyBytes has room for the longest completion as a stream of chunks.
	maxReplyBytes   = 16 << 20
	idleConnections = 1024 // as many as there can be jobs
	// writeBufferBytes lets a common request leave in one write, with its headers.
	writeBufferBytes = 16 << 10

	urlCure  = "set --model-url or OPENAI_BASE_URL to an address such as http://localhost:11434/v1"
	baseCure = "check --model-url, which usually ends in /v1"
)

// A server makes single HTTP exchanges.
type server struct {
	base    url.URL
	key     string
	model   string
	timeout time.Duration
	unnamed bool
	http    *http.Client
	censor
}

func newServer(address, key, model string, timeout time.Duration) (*server, error) {
	address, key = strings.TrimSpace(address), strings.TrimSpace(key)
	u, err := url.Parse(address)
	switch {
	case address == "":
		return nil, errors.New("the model has no URL; " + urlCure)
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		return nil, errors.New("the model URL is not an http:// or https:// address; " + urlCure)
	case u.User != nil:
		return nil, errors.New("the model URL holds a user name or password; put the key in OPENAI_API_KEY instead")
	case strings.ContainsFunc(key, unicode.IsControl):
		return nil, errors.New("OPENAI_API_KEY holds a line break or control character; set it to the key alone")
	}
	u.Path, u.RawPath, u.Fragment = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), Chat.Path()), "", ""
	return &server{
		base:    *u,
		key:     key,
		model:   model,
		timeout: timeout,
		censor:  newCensor(u, key),
		http: &http.Client{
			Transport: &http.Transport{
				Proxy:               http.ProxyFromEnvironment,
				DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
				TLSHandshakeTimeout: 2 * connectTimeout,
				ForceAttemptHTTP2:   true,
				MaxIdleConnsPerHost: idleConnections,
				IdleConnTimeout:     time.Minute,
				WriteBufferSize:     writeBufferBytes,
			},
			// The key goes to the address that the user named, and no other.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, nil
}

func (s *server) url(api API) string {
	u := s.base
	u.Path += api.Path()
	return u.String()
}

// post sends body, which is req encoded, once. Its error is a *fault or the
// context's; billed then says whether the server may have done the work all the
// same.
func (s *server) post(ctx context.Context, req *Request, body []byte) (reply Reply, billed bool, err error) {
	var sent atomic.Bool
	try, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	try = httptrace.WithClientTrace(try, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { sent.Store(true) }})

	status, header, data, err := s.exchange(try, req.api, body)
	if err != nil {
		if ctx.Err() != nil {
			return Reply{}, sent.Load(), ctx.Err()
		}
		return Reply{}, sent.Load(), s.unanswered(err, sent.Load())
	}
	if status/100 != 2 {
		return Reply{}, isTimeout(status), s.refused(readComplaint(status, data), header, body)
	}
	junk := func(why string) *fault {
		what := fmt.Sprintf("sent no %s reply: %s", routes[req.api].title, s.quote(why))
		f := s.fault(passing, what, baseCure)
		f.status, f.said = status, what
		return f
	}
	if len(data) > maxReplyBytes {
		return Reply{}, true, junk(fmt.Sprintf("it is larger than %d bytes", maxReplyBytes))
	}
	data = bytes.TrimSpace(bytes.TrimPrefix(validUTF8(data), []byte("\uFEFF")))
	if len(data) == 0 {
		return Reply{}, true, junk("the body is empty")
	}
	if data[0] == '<' {
		// A web server's page for every path that it does not know.
		f := junk("it is a web page")
		f.lack = lacksRoute
		return Reply{}, false, f
	}
	reply, err = req.body.read(data, body, s.model)
	if c, ok := errors.AsType[*complaint](err); ok {
		// The server began to answer, so only a plain refusal is surely free.
		f := s.refused(c, header, body)
		return Reply{}, f.lack != lacksRoute && (c.status/100 != 4 || isTimeout(c.status)), f
	} else if err != nil {
		return Reply{}, true, junk(err.Error())
	}
	return reply, true, nil
}

func (s *server) exchange(ctx context.Context, api API, body []byte) (int, http.Header, []byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url(api), bytes.NewReader(body))
	if err != nil {
		return 0, nil, nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", "skillforest")
	if s.key != "" {
		req.Header.Set("Authorization", "Bearer "+s.key)
	}
	if api == Messages {
		// Anthropic reads the key here, and gateways to it read the header above.
		req.Header.Set("Anthropic-Version", anthropicVersion)
		if s.key != "" {
			req.Header.Set("X-Api-Key", s.key)
		}
	}
	resp, err := s.http.Do(req)
	if err != nil {
		return 0, nil, nil, err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxReplyBytes+1))
	return resp.StatusCode, resp.Header, data, err
}

// unanswered explains an exchange that ended with no whole reply.
func (s *server) unanswered(err error, sent bool) *fault {
	var withURL *url.Error
	if errors.As(err, &withURL) {
		err = withURL.Err
	}
	var netErr net.Error
	var certErr *tls.CertificateVerificationError
	kind := passing
	if errors.As(err, &netErr) && netErr.Timeout() {
		kind = timedOut
	} else if errors.As(err, &certErr) || errors.Is(err, http.ErrSchemeMismatch) {
		kind = fatal
	}
	if opErr, ok := errors.AsType[*net.OpError](err); ok && s.unnamed { // it has the addresses of both ends
		if err = opErr.Err; errors.As(err, new(*net.DNSError)) {
			err = errors.New("its name cannot be looked up")
		}
	} else if s.unnamed && errors.As(err, &certErr) {
		err = errors.New("its TLS certificate is refused")
	}
	switch {
	case !sent:
		return s.fault(kind, "cannot be reached: "+s.quote(err.Error()), "check that it is running, and --model-url")
	case kind == timedOut:
		return s.fault(kind, "did not answer within "+s.timeout.String(), "lower --jobs, or raise --model-timeout")
	}
	return s.fault(kind, "broke off: "+s.quote(err.Error()), "check its log, or try again later")
}

func (s *server) fault(kind faultKind, what, cure string) *fault {
	if s.unnamed {
		return &fault{kind: kind, message: fmt.Sprintf("the model server %s; %s", strings.ReplaceAll(what, s.base.Host, "[address]"), cure)}
	}
	shown := s.quote(s.base.Scheme + "://" + s.base.Host + s.base.Path)
	return &fault{kind: kind, message: fmt.Sprintf("model server %s %s; %s", shown, what, cure)}
}

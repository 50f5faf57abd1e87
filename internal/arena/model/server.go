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
	"regexp"
	"strings"
	"sync/atomic"
	"time"
	"unicode"
)

const (
	// connectTimeout gives up on a silent address, with one retry, within 10 seconds.
	connectTimeout = 4 * time.Second
	// maxReplyBytes has room for the longest completion as a stream of chunks.
	maxReplyBytes = 16 << 20
	// maxQuotedRunes bounds the server's text in an error.
	maxQuotedRunes = 400
	// A key shorter than minSecretBytes is a dummy such as "x", and is redacted
	// only as a whole word, so that errors stay legible.
	minSecretBytes  = 8
	idleConnections = 128

	urlCure = "set --model-url or OPENAI_BASE_URL to an address such as http://localhost:11434/v1"
)

// A server makes single HTTP exchanges.
type server struct {
	url     string
	shown   string // the base URL without its query, which may hold a secret
	key     string
	model   string
	timeout time.Duration
	secret  *regexp.Regexp
	http    *http.Client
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
	base := strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/chat/completions")
	u.Path, u.RawPath, u.Fragment = base+"/chat/completions", "", ""

	secret := `[\w-]+\*{3,}[\w-]*` // OpenAI echoes both ends of a wrong key
	if len(key) >= minSecretBytes {
		secret = regexp.QuoteMeta(strings.ToValidUTF8(key, "\uFFFD")) + "|" + secret
	} else if key != "" {
		secret = `\b` + regexp.QuoteMeta(strings.ToValidUTF8(key, "\uFFFD")) + `\b|` + secret
	}
	return &server{
		url:     u.String(),
		shown:   u.Scheme + "://" + u.Host + base,
		key:     key,
		model:   model,
		timeout: timeout,
		secret:  regexp.MustCompile(secret),
		http: &http.Client{
			Transport: &http.Transport{
				Proxy:               http.ProxyFromEnvironment,
				DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
				TLSHandshakeTimeout: 2 * connectTimeout,
				ForceAttemptHTTP2:   true,
				MaxIdleConnsPerHost: idleConnections,
				IdleConnTimeout:     time.Minute,
			},
			// The key goes to the address that the user named, and no other.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, nil
}

// post sends body once. Its error is a *fault or the context's; billed then says
// whether the server may have done the work all the same.
func (s *server) post(ctx context.Context, body []byte) (done *Completion, billed bool, err error) {
	var sent atomic.Bool
	try, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	try = httptrace.WithClientTrace(try, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { sent.Store(true) }})

	status, header, data, err := s.exchange(try, body)
	if err != nil {
		if ctx.Err() != nil {
			return nil, sent.Load(), ctx.Err()
		}
		return nil, sent.Load(), s.unanswered(err, sent.Load())
	}
	if status/100 != 2 {
		return nil, isTimeout(status), s.refused(readComplaint(status, data), header, body)
	}
	if len(data) > maxReplyBytes {
		return nil, true, s.junk(fmt.Sprintf("it is larger than %d bytes", maxReplyBytes))
	}
	done, err = readCompletion(data)
	var c *complaint
	switch {
	case errors.As(err, &c):
		// The server began to answer, so only a plain refusal is surely free.
		return nil, c.status/100 != 4 || isTimeout(c.status), s.refused(c, header, body)
	case err != nil:
		return nil, true, s.junk(err.Error())
	}
	return done, true, nil
}

func (s *server) exchange(ctx context.Context, body []byte) (int, http.Header, []byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url, bytes.NewReader(body))
	if err != nil {
		return 0, nil, nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", "skillforest")
	if s.key != "" {
		req.Header.Set("Authorization", "Bearer "+s.key)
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
	switch {
	case !sent:
		return s.fault(kind, "cannot be reached: "+s.quote(err.Error()), "check that it is running, and --model-url")
	case kind == timedOut:
		return s.fault(kind, "did not answer within "+s.timeout.String(), "lower --jobs, or try again later")
	}
	return s.fault(kind, "broke off: "+s.quote(err.Error()), "check its log, or try again later")
}

func (s *server) junk(why string) *fault {
	return s.fault(passing, "sent no chat completion: "+s.quote(why), "check --model-url, which usually ends in /v1")
}

func (s *server) fault(kind faultKind, what, cure string) *fault {
	return &fault{kind: kind, message: fmt.Sprintf("model server %s %s; %s", s.shown, what, cure)}
}

// quote makes the server's text fit for a trace and a terminal: one short line
// without the key.
func (s *server) quote(text string) string {
	text = s.secret.ReplaceAllLiteralString(text, "[key]")
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
	if runes := []rune(text); len(runes) > maxQuotedRunes {
		return string(runes[:maxQuotedRunes]) + "…"
	}
	return text
}

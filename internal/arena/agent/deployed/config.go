package deployed

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"skillforest/internal/arena/agent"
	"skillforest/internal/textfile"
)

const (
	dialTimeout     = 10 * time.Second
	maxHeadersBytes = 64 << 10 // in a file of them
	// Anything shorter is a word, which an answer may need.
	minSecretBytes, minPathSecretBytes = 8, 20
)

// Config says where a service is, and how it reaches the hub.
type Config struct {
	URL    *url.URL
	Header http.Header
	// PublicURL is the hub's address as seen from outside, if it has another.
	PublicURL string
}

// Is reports whether a command-line argument is an address.
func Is(arg string) bool {
	scheme, _, found := strings.Cut(strings.ToLower(arg), "://")
	return found && (scheme == "http" || scheme == "https")
}

// Parse checks an address.
func Parse(arg string) (*url.URL, error) {
	u, err := url.Parse(arg)
	switch {
	case err != nil || !Is(arg) || u.Hostname() == "":
		return nil, errors.New("an address is not a URL; write it as https://host/path")
	case u.User != nil:
		return nil, fmt.Errorf("the address of %s holds a password; pass it with --header instead", u.Host)
	}
	return u, nil
}

// Name is what a run keeps of an address. Its path or query may be a secret.
func Name(u *url.URL) string { return u.Host }

// censor hides what the service was sent in confidence, which error pages echo.
func (c Config) censor() *strings.Replacer {
	secrets := []string{c.URL.RawQuery}
	for _, values := range slices.AppendSeq(slices.Collect(maps.Values(c.Header)), maps.Values(c.URL.Query())) {
		for _, value := range values {
			secrets = append(secrets, strings.Fields(value)...)
		}
	}
	for segment := range strings.SplitSeq(c.URL.EscapedPath(), "/") {
		if len(segment) >= minPathSecretBytes {
			secrets = append(secrets, segment)
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) }) // one may begin with another
	var pairs []string
	for _, secret := range secrets {
		if len(secret) >= minSecretBytes {
			pairs = append(pairs, secret, "[secret]")
		}
	}
	return strings.NewReplacer(pairs...)
}

// ParseHeaders reads "Name: value" items, and "@FILE" items of such lines. Its
// errors never repeat a value.
func ParseHeaders(items []string) (http.Header, error) {
	header := http.Header{}
	for _, item := range items {
		if path, isFile := strings.CutPrefix(item, "@"); isFile {
			var err error
			if item, err = textfile.Read(path, maxHeadersBytes); err != nil {
				return nil, fmt.Errorf("--header: %w", err)
			}
		} else if strings.ContainsAny(item, "\r\n") {
			return nil, errors.New("--header holds a line break; give one header in each")
		}
		for line := range strings.Lines(item) {
			name, value, found := strings.Cut(strings.TrimSpace(line), ":")
			if name == "" && !found {
				continue
			}
			if name = strings.TrimSpace(name); !found || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
				return nil, errors.New("--header takes 'Name: value', or @FILE with one such line for each")
			}
			header.Add(name, strings.TrimSpace(value))
		}
	}
	return header, nil
}

// New checks that the service is up and could call back, and returns it as an agent.
func New(ctx context.Context, hub *Hub, c Config) (agent.Agent, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.DisableKeepAlives = true // a connection that went stale would look like a crash
	s := &service{Config: c, hub: hub, censor: c.censor(), client: &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	if c.PublicURL != "" {
		if u, err := Parse(c.PublicURL); err != nil || u.RawQuery != "" {
			return nil, errors.New("--public-url must be a plain address, such as https://tunnel.example")
		}
		s.base = strings.TrimSuffix(c.PublicURL, "/")
		return s, nil
	}
	port := c.URL.Port()
	if port == "" {
		port = c.URL.Scheme
	}
	conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", net.JoinHostPort(c.URL.Hostname(), port))
	if err != nil {
		return nil, fmt.Errorf("%s cannot be reached (%w); check the address, and that it is up", Name(c.URL), err)
	}
	defer conn.Close()
	s.base, err = callback(hub.address, conn.LocalAddr().(*net.TCPAddr).IP, conn.RemoteAddr().(*net.TCPAddr).IP)
	return s, err
}

// callback gives the hub's URL for a service at remote, which this machine
// reaches from local.
func callback(hub *net.TCPAddr, local, remote net.IP) (string, error) {
	host := hub.IP
	if host.IsUnspecified() {
		host = local
	}
	if host.IsLoopback() && !remote.IsLoopback() && !remote.Equal(local) {
		return "", errors.New("the agent is on another machine, so it cannot reach tools on loopback; pass --listen :PORT, and --public-url URL if it must come through a tunnel")
	}
	return "http://" + net.JoinHostPort(host.String(), strconv.Itoa(hub.Port)), nil
}

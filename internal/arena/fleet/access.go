package fleet

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"net/url"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Access is the way to a broker.
type Access struct {
	// URL is nats://HOST:PORT, or several with commas between. tls:// asks for TLS even on loopback.
	URL string
	// Credential is a join token, the text of a NATS credentials file, USER:PASSWORD, or a NATS token.
	Credential string
	// CA names a PEM file of authorities, in place of the system's.
	CA string
}

// IsURL tells the address of a broker that runs already from one to listen at.
func IsURL(address string) bool { return strings.Contains(address, "://") }

// needsTLS checks the addresses. Its errors never quote one, which may hold a secret.
func (a Access) needsTLS() (needed bool, err error) {
	for address := range strings.SplitSeq(a.URL, ",") {
		u, err := url.Parse(strings.TrimSpace(address))
		switch {
		case strings.Contains(address, "@"):
			return false, errors.New("the fleet's address holds a credential, which any user of this machine can see; put that in the credential file")
		case err != nil || u.Scheme != "nats" && u.Scheme != "tls" || u.Hostname() == "":
			return false, errors.New("the fleet's address is not a NATS URL; give one such as nats://10.0.0.5:4222")
		}
		ip, _ := netip.ParseAddr(u.Hostname())
		needed = needed || u.Scheme == "tls" || !ip.IsLoopback() && u.Hostname() != "localhost"
	}
	return needed || a.CA != "", nil
}

var errStranger = errors.New("the server is not the one that made the join token; copy the token from the coordinator again")

func (a Access) options() ([]nats.Option, error) {
	secure, err := a.needsTLS()
	if err != nil {
		return nil, err
	}
	credential := strings.TrimSpace(a.Credential)
	if strings.HasPrefix(credential, tokenFamily) {
		secret, pin, err := readToken(credential)
		private := rand.Text()
		return []nats.Option{nats.Token(secret), nats.UserInfo("worker", private), nats.CustomInboxPrefix(inboxOf(private)), nats.Secure(&tls.Config{
			MinVersion: tls.VersionTLS13, InsecureSkipVerify: true, //nolint:gosec // the pin stands in for an authority
			VerifyConnection: func(s tls.ConnectionState) error {
				if fmt.Sprintf("%x", sha256.Sum256(s.PeerCertificates[0].RawSubjectPublicKeyInfo)) != pin {
					return errStranger
				}
				return nil
			},
		})}, err
	}
	options := []nats.Option{nats.IgnoreDiscoveredServers()} // which may be off loopback
	if secure {
		options = []nats.Option{nats.Secure(&tls.Config{MinVersion: tls.VersionTLS12})}
	}
	if a.CA != "" {
		options = append(options, nats.RootCAs(a.CA))
	}
	user, password, paired := strings.Cut(credential, ":")
	switch {
	case credential == "":
		return nil, errors.New("the fleet's credential is empty; give the join token, or a credential of your NATS cluster")
	case strings.Contains(credential, "NATS USER JWT"):
		return append(options, nats.UserCredentialBytes([]byte(credential+"\n"))), nil
	case paired:
		return append(options, nats.UserInfo(user, password)), nil
	}
	return append(options, nats.Token(credential)), nil
}

// errUnreachable is the one failure to connect that may pass.
var errUnreachable = errors.New("no broker answers")

func (a Access) connect() (link, error) {
	options, err := a.options()
	if err != nil {
		return link{}, err
	}
	l, err := dial(a.URL, options...)
	switch {
	case err == nil && !l.AuthRequired():
		l.Close()
		return link{}, fmt.Errorf("the broker at %s asks for no credential, so anyone could join; turn its authorization on", a.URL)
	case err == nil:
		return l, nil
	case errors.Is(err, errStranger):
		return l, fmt.Errorf("%s: %w", a.URL, errStranger)
	case errors.Is(err, nats.ErrAuthorization):
		return l, fmt.Errorf("the broker at %s refuses the credential; copy it from the coordinator again", a.URL)
	case errors.Is(err, nats.ErrSecureConnWanted):
		return l, fmt.Errorf("the broker at %s offers no TLS, which a join token and any address off loopback need; turn it on", a.URL)
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return l, fmt.Errorf("the broker at %s is not trusted (%w); this credential is no join token, so give the coordinator's fleet.token, or for your own cluster name its authority's PEM file", a.URL, err)
	case isPassing(err):
		return l, fmt.Errorf("%w at %s (%w)", errUnreachable, a.URL, err)
	}
	return l, fmt.Errorf("connect to %s: %w", a.URL, err)
}

func isPassing(err error) bool {
	return errors.Is(err, nats.ErrNoServers) || errors.As(err, new(net.Error)) || errors.Is(err, io.EOF)
}

func dial(address string, options ...nats.Option) (link, error) {
	conn, err := nats.Connect(address, append(options,
		nats.Name("skillforest"), nats.MaxReconnects(-1), nats.ReconnectWait(retryPause), nats.ReconnectJitter(retryPause, retryPause),
		nats.PingInterval(requestTime), nats.Timeout(requestTime),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}), // whatever failed is tried again
	)...)
	if err != nil {
		return link{}, err
	}
	js, err := jetstream.New(conn)
	return link{conn, js}, err
}

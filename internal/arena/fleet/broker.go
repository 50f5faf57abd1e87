package fleet

import (
	"cmp"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"skillforest/internal/arena/sandbox"
	"skillforest/internal/textfile"
)

// A join token is the prefix, a secret, a dot, and the SHA-256 of the broker's public key.
const (
	tokenFamily = "skillforest-join-"
	tokenPrefix = tokenFamily + "1."
	keySuffix   = ".key"
	keyFamily   = "skillforest-fleet-key-"
	keyPrefix   = keyFamily + "1."

	maxBrokerBytes = 4 << 30
	// maxBucketBytes leaves room for the queue when the object store is full.
	maxBucketBytes = 3 << 30
	startTime      = 30 * time.Second
)

func readToken(token string) (secret, pin string, err error) {
	rest, known := strings.CutPrefix(token, tokenPrefix)
	secret, pin, _ = strings.Cut(rest, ".")
	if !known || len(secret) != 2*sha256.Size || len(pin) != 2*sha256.Size {
		return "", "", errors.New("the join token is cut short, or of another release; copy it from the coordinator again")
	}
	return secret, pin, nil
}

// identity makes the broker's key once, beside the join token that follows from it.
func identity(tokenFile string) (secret string, certificate tls.Certificate, err error) {
	if text, err := textfile.Read(tokenFile, MaxCredentialBytes); err == nil && !strings.HasPrefix(text, tokenFamily) {
		return "", certificate, fmt.Errorf("%s holds something other than a join token; name a new file", tokenFile)
	}
	keyFile := tokenFile + keySuffix
	text, err := textfile.Read(keyFile, MaxCredentialBytes)
	if errors.Is(err, fs.ErrNotExist) {
		seed := make([]byte, ed25519.SeedSize)
		_, _ = rand.Read(seed) // it does not fail
		text = keyPrefix + hex.EncodeToString(seed)
		err = writeSecret(keyFile, text)
	}
	if err != nil {
		return "", certificate, err
	}
	if strings.HasPrefix(text, keyFamily) && !strings.HasPrefix(text, keyPrefix) {
		return "", certificate, fmt.Errorf("a newer release wrote %s; upgrade skillforest", keyFile)
	}
	seed, _ := hex.DecodeString(strings.TrimPrefix(strings.TrimSpace(text), keyPrefix))
	if len(seed) != ed25519.SeedSize {
		return "", certificate, fmt.Errorf("%s is damaged; remove it, and give the workers the new join token", keyFile)
	}
	key := ed25519.NewKeyFromSeed(seed)
	template := &x509.Certificate{NotAfter: time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return "", certificate, err
	}
	public, err := x509.MarshalPKIXPublicKey(key.Public())
	if err != nil {
		return "", certificate, err
	}
	mac := hmac.New(sha256.New, seed)
	mac.Write([]byte(tokenPrefix))
	secret = hex.EncodeToString(mac.Sum(nil))
	return secret, tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key},
		writeSecret(tokenFile, fmt.Sprintf("%s%s.%x", tokenPrefix, secret, sha256.Sum256(public)))
}

func writeSecret(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return textfile.PathError(path, err)
	}
	f, err := os.CreateTemp(filepath.Dir(path), ".fleet-*") // with mode 0600
	if err != nil {
		return textfile.PathError(path, err)
	}
	defer os.Remove(f.Name())
	_, err = f.WriteString(text + "\n")
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}

// A broker is a NATS server in this process. It keeps all in memory, as a coordinator
// that starts again takes up its run from the run's folder.
type broker struct {
	*server.Server
	door   door
	remove func()
}

func startBroker(address, tokenFile string) (*broker, error) {
	host, portText, err := net.SplitHostPort(address)
	port, badPort := strconv.ParseUint(portText, 10, 16)
	if err != nil || badPort != nil || strings.Contains(host, "@") {
		return nil, errors.New("the fleet's address is neither HOST:PORT nor a URL; give one such as :4222 to listen, or nats://HOST:4222 for your own cluster")
	}
	probe, err := net.Listen("tcp", address) //nolint:noctx // the server would only log why it cannot
	if err != nil {
		return nil, fmt.Errorf("%w; give the fleet another address", err)
	}
	probe.Close()
	secret, certificate, err := identity(tokenFile)
	if err != nil {
		return nil, err
	}
	dir, remove, err := sandbox.TempDir()
	if err != nil {
		return nil, fmt.Errorf("%w; set TMPDIR to a folder that you can write", err)
	}
	entry := door{workers: secret, coordinator: rand.Text()}
	s, err := server.NewServer(&server.Options{
		Host: host, Port: cmp.Or(int(port), server.RANDOM_PORT), NoLog: true, NoSigs: true,
		CustomClientAuthentication: entry, AuthTimeout: requestTime.Seconds(), TLSTimeout: requestTime.Seconds(),
		TLSConfig: &tls.Config{MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{certificate}},
		JetStream: true, StoreDir: dir, JetStreamMaxMemory: maxBrokerBytes,
	})
	if err != nil {
		remove()
		return nil, err
	}
	b := &broker{s, entry, remove}
	if s.Start(); !s.ReadyForConnections(startTime) {
		b.stop()
		return nil, fmt.Errorf("the broker did not start at %s; give the fleet another address", address)
	}
	return b, nil
}

func (b *broker) stop() {
	b.Shutdown()
	b.WaitForShutdown()
	b.remove()
}

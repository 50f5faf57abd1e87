package btauth

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"skillforest/internal/bittensor/account"
)

// The limits on a nonce. The first two hold when the headers arrive, the third when the body has.
const (
	MaxAge    = 10 * time.Second
	MaxAhead  = 2 * time.Second
	MaxUpload = 10 * time.Minute
)

// The reasons for a refusal. Every error of Verify is fit to send to the caller.
var (
	ErrUnsigned  = errors.New("the request is not signed by btauth/1")
	ErrReceiver  = errors.New("the request is not addressed to this server")
	ErrStale     = errors.New("the nonce is out of date")
	ErrTooLarge  = errors.New("the body is too large")
	ErrSignature = errors.New("the signature is wrong; sign the method, path, query and body exactly as they are sent")
	ErrReplayed  = errors.New("the nonce was used before; sign each try anew")
)

// A Config sets up a Verifier.
type Config struct {
	// Receiver is the server's own hotkey.
	Receiver account.ID
	// AllowUnaddressed also admits requests that name no receiver, which any
	// other server that got them could replay here.
	AllowUnaddressed bool
	// Registered tells hotkeys that cost something to get. It admits and refuses
	// nobody, but each has replay protection of its own, which no flood from
	// others can touch. It must be quick, and may be nil.
	Registered func(account.ID) bool
}

// A Verifier accepts each signed request once. Make one for all of a server's
// routes, and run one process for a receiver: two do not share what they have seen.
type Verifier struct {
	config  Config
	started time.Time
	nonces  *nonces
}

func NewVerifier(config Config) *Verifier {
	return &Verifier{config: config, started: time.Now(), nonces: newNonces()}
}

// Verify gives the hotkey that signed r. It reads at most maxBodyBytes of the
// body, and leaves it to be read again. The server's ReadTimeout bounds the wait.
func (v *Verifier) Verify(r *http.Request, maxBodyBytes int64) (account.ID, error) {
	c, err := parseClaim(r.Header)
	if err != nil {
		return account.ID{}, err
	}
	if err := v.checkClaim(c); err != nil {
		return account.ID{}, err
	}
	body, err := readBody(r, maxBodyBytes)
	if err != nil {
		return account.ID{}, err
	}
	if !c.hotkey.Verify(c.scheme, c.payload(r.Method, target(r), body), c.signature) {
		return account.ID{}, ErrSignature
	}
	// Accept no nonce before its time. So all that an earlier process accepted
	// are older than this one's start, and no flood can raise a floor past now.
	if early := time.Until(time.Unix(0, c.nonce)); early > 0 {
		select {
		case <-time.After(min(early, MaxAhead)):
		case <-r.Context().Done():
			return account.ID{}, r.Context().Err()
		}
	}
	registered := v.config.Registered != nil && v.config.Registered(c.hotkey)
	if err := v.nonces.use(c.hotkey, c.nonce, registered); err != nil {
		return account.ID{}, err
	}
	return c.hotkey, nil
}

func (v *Verifier) checkClaim(c claim) error {
	if c.receiver == nil && !v.config.AllowUnaddressed || c.receiver != nil && *c.receiver != v.config.Receiver {
		return fmt.Errorf("%w; %s must be %s", ErrReceiver, receiverHeader, v.config.Receiver)
	}
	now, signed := time.Now(), time.Unix(0, c.nonce)
	switch {
	case now.Sub(signed) > MaxAge:
		return fmt.Errorf("%w: it is over %v old, for the time here is %s; check your clock", ErrStale, MaxAge, now.UTC().Format(time.RFC3339))
	case signed.Sub(now) > MaxAhead:
		return fmt.Errorf("%w: it is over %v ahead, for the time here is %s; check your clock", ErrStale, MaxAhead, now.UTC().Format(time.RFC3339))
	// The start is counted back from now, so that it moves with a clock that is set back.
	case signed.Before(v.started) && now.Sub(signed) > now.Sub(v.started):
		return fmt.Errorf("%w: the server has started since; sign the request anew", ErrStale)
	}
	return nil
}

func readBody(r *http.Request, maxBytes int64) ([]byte, error) {
	var body []byte
	if r.Body != nil && r.ContentLength <= maxBytes {
		var err error
		if body, err = io.ReadAll(io.LimitReader(r.Body, maxBytes+1)); err != nil {
			return nil, errors.New("the body did not arrive whole; send it again")
		}
	}
	if max(r.ContentLength, int64(len(body))) > maxBytes {
		return nil, fmt.Errorf("%w: the limit is %d bytes", ErrTooLarge, maxBytes)
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	return body, nil
}

// target is the path and query as they were sent, whatever a router has made of the URL.
func target(r *http.Request) string {
	if strings.HasPrefix(r.RequestURI, "/") {
		return r.RequestURI
	}
	return r.URL.RequestURI()
}

type hotkeyKey struct{}

// Middleware passes on only what Verify accepts. It answers the rest with 401,
// or 413, and {"error": "…"}.
func (v *Verifier) Middleware(maxBodyBytes int64, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		hotkey, err := v.Verify(r, maxBodyBytes)
		if err == nil {
			next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), hotkeyKey{}, hotkey)))
			return
		}
		w.Header().Set("Content-Type", "application/json")
		if errors.Is(err, ErrTooLarge) {
			w.Header().Set("Connection", "close")
			w.WriteHeader(http.StatusRequestEntityTooLarge)
		} else {
			w.Header().Set("WWW-Authenticate", "btauth")
			w.WriteHeader(http.StatusUnauthorized)
		}
		_ = json.NewEncoder(w).Encode(map[string]string{"error": err.Error()})
	})
}

// Hotkey gives the signer of a request that has passed Middleware.
func Hotkey(ctx context.Context) (account.ID, bool) {
	hotkey, ok := ctx.Value(hotkeyKey{}).(account.ID)
	return hotkey, ok
}

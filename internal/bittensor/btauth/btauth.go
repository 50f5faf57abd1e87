// Package btauth signs and verifies HTTP requests with hotkeys, by btauth/1.
// A signature covers the method, path, query, body and receiver. It covers no
// other header and no response, and hides nothing.
package btauth

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"skillforest/internal/bittensor/account"
)

const (
	versionHeader   = "X-Bittensor-Version"
	hotkeyHeader    = "X-Bittensor-Hotkey"
	receiverHeader  = "X-Bittensor-Receiver"
	nonceHeader     = "X-Bittensor-Nonce"
	schemeHeader    = "X-Bittensor-Crypto"
	signatureHeader = "X-Bittensor-Signature"

	signatureSize = 64
)

// A claim is what a request's headers say.
type claim struct {
	hotkey    account.ID
	receiver  *account.ID // nil: anyone
	scheme    account.Scheme
	nonce     int64 // Unix nanoseconds
	signature []byte
}

func (c claim) payload(method, target string, body []byte) []byte {
	receiver := "-"
	if c.receiver != nil {
		receiver = c.receiver.String()
	}
	return fmt.Appendf(nil, "btauth/1\n%s\n%s\n%s\n%x\n%d\n%s\n%s",
		c.scheme, strings.ToUpper(method), target, sha256.Sum256(body), c.nonce, c.hotkey, receiver)
}

func (c claim) write(h http.Header) {
	h.Set(versionHeader, "1")
	h.Set(hotkeyHeader, c.hotkey.String())
	h.Set(nonceHeader, strconv.FormatInt(c.nonce, 10))
	h.Set(signatureHeader, "0x"+hex.EncodeToString(c.signature))
	h.Del(schemeHeader)
	if c.scheme != account.Sr25519 {
		h.Set(schemeHeader, string(c.scheme))
	}
	h.Del(receiverHeader)
	if c.receiver != nil {
		h.Set(receiverHeader, c.receiver.String())
	}
}

func parseClaim(h http.Header) (c claim, err error) {
	for _, name := range []string{versionHeader, hotkeyHeader, receiverHeader, nonceHeader, schemeHeader, signatureHeader} {
		if len(h.Values(name)) > 1 {
			return claim{}, malformed(name, "given once")
		}
	}
	if h.Get(versionHeader) != "1" {
		return claim{}, malformed(versionHeader, "1")
	}
	if c.hotkey, err = account.Parse(h.Get(hotkeyHeader)); err != nil {
		return claim{}, malformed(hotkeyHeader, "an SS58 address")
	}
	if text := h.Get(receiverHeader); text != "" {
		receiver, err := account.Parse(text)
		if err != nil {
			return claim{}, malformed(receiverHeader, "an SS58 address")
		}
		c.receiver = &receiver
	}
	if c.nonce, err = strconv.ParseInt(h.Get(nonceHeader), 10, 64); err != nil {
		return claim{}, malformed(nonceHeader, "the Unix time in nanoseconds")
	}
	switch strings.ToLower(h.Get(schemeHeader)) {
	case "", "sr25519", "1":
		c.scheme = account.Sr25519
	case "ed25519", "0":
		c.scheme = account.Ed25519
	default:
		return claim{}, malformed(schemeHeader, "sr25519 or ed25519")
	}
	c.signature, err = hex.DecodeString(strings.TrimPrefix(h.Get(signatureHeader), "0x"))
	if err != nil || len(c.signature) != signatureSize {
		return claim{}, malformed(signatureHeader, "64 bytes in hex")
	}
	return c, nil
}

func malformed(header, want string) error {
	return fmt.Errorf("%w: %s must be %s", ErrUnsigned, header, want)
}

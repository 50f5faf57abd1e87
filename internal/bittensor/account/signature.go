package account

import (
	"crypto/ed25519"

	"github.com/oasisprotocol/curve25519-voi/primitives/sr25519"
)

// A Scheme is a kind of key. An address does not tell which it is.
type Scheme string

const (
	Sr25519 Scheme = "sr25519"
	Ed25519 Scheme = "ed25519"
)

// SigningContext is the context of every sr25519 signature.
var SigningContext = sr25519.NewSigningContext([]byte("substrate"))

// A Signer holds an ID's secret. It signs a message as it is, with no prefix.
type Signer interface {
	ID() ID
	Scheme() Scheme
	Sign(message []byte) ([]byte, error)
}

// Verify reports whether id's key made the signature. The zero ID, for which
// anyone can make one, has none.
func (id ID) Verify(scheme Scheme, message, signature []byte) bool {
	if id == (ID{}) {
		return false
	}
	switch scheme {
	case Ed25519:
		return ed25519.Verify(id[:], message, signature)
	case Sr25519:
		key, err := sr25519.NewPublicKeyFromBytes(id[:])
		if err != nil {
			return false
		}
		sig, err := sr25519.NewSignatureFromBytes(signature)
		return err == nil && key.Verify(SigningContext.NewTranscriptBytes(message), sig)
	}
	return false
}

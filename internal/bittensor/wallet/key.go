// Package wallet holds secret keys, and reads and writes btcli's wallet files.
// No error of it quotes a secret, or any part of a file that might be one.
package wallet

import (
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"fmt"
	"io"

	"github.com/oasisprotocol/curve25519-voi/primitives/sr25519"

	"skillforest/internal/bittensor/account"
)

// A Key is an account.Signer. Printed, logged or marshalled, it is its address.
type Key struct {
	id     account.ID
	scheme account.Scheme
	// Only closures hold the secrets. Reflection cannot look into one, and fmt
	// ignores the methods of a Key in an unexported field.
	sign    func(message []byte) ([]byte, error)
	secrets func() secrets
}

// secrets are the forms of one key, each derived from the one before. The first two may be unknown.
type secrets struct {
	mnemonic      string
	seed, private []byte
}

const seedSize = 32

// FromSeed derives the sr25519 key with this seed.
func FromSeed(seed [32]byte) *Key {
	key, _ := secrets{seed: seed[:]}.key(account.Sr25519)
	return key
}

// key derives the key from the last form that s has.
func (s secrets) key(scheme account.Scheme) (*Key, error) {
	if s.private == nil && len(s.seed) != seedSize {
		return nil, fmt.Errorf("a seed has %d hex digits", 2*seedSize)
	}
	k := &Key{scheme: scheme, secrets: func() secrets { return s }}
	switch scheme {
	case account.Sr25519:
		if s.private == nil {
			mini := sr25519.MiniSecretKey(s.seed)
			s.private, _ = mini.ExpandEd25519().MarshalBinary()
		}
		private, err := sr25519.NewSecretKeyFromBytes(s.private)
		if err != nil {
			return nil, errors.New("the private key is not one of sr25519")
		}
		pair := private.KeyPair()
		public, _ := pair.PublicKey().MarshalBinary()
		k.id = account.ID(public)
		k.sign = func(message []byte) ([]byte, error) {
			signature, err := pair.Sign(rand.Reader, account.SigningContext.NewTranscriptBytes(message))
			if err != nil {
				return nil, err
			}
			return signature.MarshalBinary()
		}
	case account.Ed25519:
		if len(s.private) == ed25519.SeedSize || len(s.private) == ed25519.PrivateKeySize {
			s.seed = s.private[:seedSize]
		} else if s.private != nil {
			return nil, errors.New("the private key is not one of ed25519")
		}
		s.private = s.seed
		private := ed25519.NewKeyFromSeed(s.seed)
		k.id = account.ID(private.Public().(ed25519.PublicKey))
		k.sign = func(message []byte) ([]byte, error) { return ed25519.Sign(private, message), nil }
	default:
		return nil, fmt.Errorf("the scheme must be %s or %s", account.Sr25519, account.Ed25519)
	}
	return k, nil
}

func (k *Key) ID() account.ID                      { return k.id }
func (k *Key) Scheme() account.Scheme              { return k.scheme }
func (k *Key) Sign(message []byte) ([]byte, error) { return k.sign(message) }

// Mnemonic gives the secret words that restore the key, or "" if it was not made from any.
func (k *Key) Mnemonic() string { return k.secrets().mnemonic }

func (k Key) Format(f fmt.State, _ rune)   { _, _ = io.WriteString(f, k.id.String()) }
func (k Key) MarshalText() ([]byte, error) { return k.id.MarshalText() }

// Package wallet holds secret keys, and reads and writes btcli's wallet files.
package wallet

import (
	"crypto/rand"

	"github.com/oasisprotocol/curve25519-voi/primitives/sr25519"

	"skillforest/internal/bittensor/account"
)

// A Key is an account.Signer.
type Key struct {
	id   account.ID
	pair *sr25519.KeyPair
}

// FromSeed derives the sr25519 key with this seed.
func FromSeed(seed [32]byte) *Key {
	mini := sr25519.MiniSecretKey(seed)
	pair := mini.ExpandEd25519().KeyPair()
	public, _ := pair.PublicKey().MarshalBinary()
	return &Key{id: account.ID(public), pair: pair}
}

func (k *Key) ID() account.ID         { return k.id }
func (k *Key) Scheme() account.Scheme { return account.Sr25519 }

func (k *Key) Sign(message []byte) ([]byte, error) {
	signature, err := k.pair.Sign(rand.Reader, account.SigningContext.NewTranscriptBytes(message))
	if err != nil {
		return nil, err
	}
	return signature.MarshalBinary()
}

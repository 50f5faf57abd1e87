package run

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"

	"skillforest/internal/textfile"
)

const schemeEd25519 = "ed25519"

// A Key is a Signer with an Ed25519 key.
type Key struct{ private ed25519.PrivateKey }

// LoadKey reads a PKCS #8 key in PEM form.
func LoadKey(path string) (Key, error) {
	text, err := textfile.Read(path, 16<<10)
	if err != nil {
		return Key{}, err
	}
	if block, _ := pem.Decode([]byte(text)); block != nil {
		parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
		if private, ok := parsed.(ed25519.PrivateKey); ok {
			return Key{private}, nil
		}
	}
	return Key{}, fmt.Errorf("%s is not an unencrypted Ed25519 key; make one with: openssl genpkey -algorithm ed25519 -out key.pem", path)
}

func (Key) Scheme() string      { return schemeEd25519 }
func (k Key) PublicKey() []byte { return k.private.Public().(ed25519.PublicKey) }

func (k Key) Sign(domain string, message []byte) ([]byte, error) {
	return ed25519.Sign(k.private, prefixed(domain, message)), nil
}

func prefixed(domain string, message []byte) []byte { return append([]byte(domain+"\x00"), message...) }

// CheckSignature checks the seal's signature, which must be present.
func (s Seal) CheckSignature() error {
	if s.Signature.Scheme != schemeEd25519 {
		return fmt.Errorf("signature scheme %.40q is unknown to this skillforest", s.Signature.Scheme)
	}
	key, _ := hex.DecodeString(s.Signature.PublicKey)
	value, _ := hex.DecodeString(s.Signature.Value)
	if len(key) != ed25519.PublicKeySize || !ed25519.Verify(key, prefixed(SealDomain, s.Message()), value) {
		return errors.New("the signature does not match the seal")
	}
	return nil
}

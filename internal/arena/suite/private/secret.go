package private

import (
	"bytes"
	"crypto/rand"
	"fmt"

	"skillforest/internal/textfile"
)

const (
	// SecretFile is where a new secret is kept, beside its script.
	SecretFile = "suite.secret"

	// A suite's name is public and follows from the secret, so guesses can be tested.
	minSecretBytes = 16
	maxSecretBytes = 64 << 10
)

// NewSecret makes a secret of 256 bits, as text.
func NewSecret() []byte {
	secret := make([]byte, 32)
	rand.Read(secret) // it does not fail
	return fmt.Appendf(nil, "%x", secret)
}

// ReadSecret reads a file of text or of raw bytes. How an editor saved the text
// makes no difference.
func ReadSecret(path string) ([]byte, error) {
	secret, err := textfile.ReadBytes(path, maxSecretBytes)
	if err != nil {
		return nil, err
	}
	if text, err := textfile.Decode(secret); err == nil {
		secret = bytes.TrimSpace([]byte(text))
	}
	if len(secret) < minSecretBytes {
		return nil, fmt.Errorf("%s: a secret of %d bytes could be guessed; give %d or more random ones, or leave out --secret-file to have one made", path, len(secret), minSecretBytes)
	}
	return secret, nil
}

package cert

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gowebpki/jcs"

	"skillforest/internal/arena/world"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/subnet/rules"
)

const (
	payloadType = "application/vnd.in-toto+json"
	// MaxBytes bounds an envelope.
	MaxBytes      = 256 << 10
	maxSignatures = 16
)

// An Envelope is DSSE's.
type Envelope struct {
	PayloadType string              `json:"payloadType"`
	Payload     string              `json:"payload" doc:"An in-toto statement, in base64"`
	Signatures  []EnvelopeSignature `json:"signatures"`
}

// An EnvelopeSignature has its signer's address as a hint.
type EnvelopeSignature struct {
	KeyID string `json:"keyid"`
	Sig   string `json:"sig"`
}

// A Certificate is a statement whose signature holds.
type Certificate struct {
	// ID is the SHA-256 of the payload, in hexadecimal.
	ID string
	Statement
	Envelope Envelope
}

// message is DSSE's pre-authentication encoding. No other message of a hotkey begins so.
func message(kind string, payload []byte) []byte {
	return fmt.Appendf(nil, "DSSEv1 %d %s %d %s", len(kind), kind, len(payload), payload)
}

// Sign makes a certificate, of which the signer is the issuer.
func Sign(signer account.Signer, subject Subject, p Predicate) (*Certificate, error) {
	p.Issuer, p.Scheme = signer.ID(), signer.Scheme()
	payload := world.JSON(Statement{statementType, []Subject{subject}, PredicateType, p})
	signature, err := signer.Sign(message(payloadType, payload))
	if err != nil {
		return nil, err
	}
	encode := base64.StdEncoding.EncodeToString
	return Read(world.JSON(Envelope{payloadType, encode(payload), []EnvelopeSignature{{p.Issuer.String(), encode(signature)}}}))
}

// ErrNoCertificate means that some bytes do not even claim to be one that this release reads.
var ErrNoCertificate = errors.New("it is not a certificate")

// Read checks an envelope's signature against the issuer that its statement names.
func Read(data []byte) (*Certificate, error) {
	var c Certificate
	if len(data) > MaxBytes || json.Unmarshal(data, &c.Envelope) != nil || c.Envelope.PayloadType != payloadType {
		return nil, fmt.Errorf("%w: one is a DSSE envelope of type %s", ErrNoCertificate, payloadType)
	}
	payload := decode(c.Envelope.Payload)
	// Readers would take a key that is given twice differently.
	if _, err := jcs.Transform(payload); err != nil || json.Unmarshal(payload, &c.Statement) != nil {
		return nil, errors.New("its payload is damaged")
	} else if c.Type != statementType || c.PredicateType != PredicateType {
		return nil, fmt.Errorf("%w of a kind that this skillforest reads: it is a %.80q; check the file, or upgrade", ErrNoCertificate, c.PredicateType)
	}
	signed, signatures := message(payloadType, payload), c.Envelope.Signatures
	if !slices.ContainsFunc(signatures[:min(len(signatures), maxSignatures)], func(s EnvelopeSignature) bool {
		return c.Predicate.Issuer.Verify(c.Predicate.Scheme, signed, decode(s.Sig))
	}) {
		return nil, errors.New("its issuer's signature does not hold, so it was changed or forged")
	}
	if len(c.Subject) != 1 || !rules.IsDigest(c.Digest()) {
		return nil, errors.New("it is not about one digest")
	}
	c.ID = fmt.Sprintf("%x", sha256.Sum256(payload))
	return &c, nil
}

// decode takes both of base64's alphabets, as DSSE demands. Damaged text gives nothing.
func decode(text string) []byte {
	data, err := base64.RawStdEncoding.DecodeString(strings.NewReplacer("-", "+", "_", "/", "=", "").Replace(text))
	if err != nil {
		return nil
	}
	return data
}

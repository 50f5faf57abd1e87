// Package signed wraps a JSON document with a hotkey's signature, so that anyone
// may pass it on and nobody can change it.
package signed

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"

	"github.com/gowebpki/jcs"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/digests"
)

// A Document is signed over its domain, a zero byte, and its body in RFC 8785
// form. The domain names the body's kind and version.
type Document struct {
	Domain    string          `json:"domain"`
	Body      json.RawMessage `json:"body"`
	Signer    account.ID      `json:"signer"`
	Scheme    account.Scheme  `json:"scheme"`
	Signature string          `json:"signature"`
}

// Sign signs body, whose numbers must be below 2^53.
func Sign(signer account.Signer, domain string, body any) (Document, error) {
	d := Document{Domain: domain, Signer: signer.ID(), Scheme: signer.Scheme()}
	text, err := json.Marshal(body)
	if err == nil {
		err = checkNumbers(text)
	}
	if err == nil {
		d.Body, err = jcs.Transform(text)
	}
	if err != nil {
		return Document{}, err
	}
	signature, err := signer.Sign(d.message())
	d.Signature = hex.EncodeToString(signature)
	return d, err
}

// checkNumbers refuses what RFC 8785 would round.
func checkNumbers(text []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() { // the text is valid
		if n, ok := token.(float64); ok && math.Abs(n) >= 1<<53 {
			return fmt.Errorf("the number %g is too large to be signed exactly; keep it below 2^53", n)
		}
	}
	return nil
}

func (d Document) message() []byte { return append([]byte(d.Domain+"\x00"), d.Body...) }

// Open checks a document's signature and decodes its body. A field that body does
// not have is an error, since acting on part of a document would split validators.
func Open(data []byte, domain string, body any) (Document, error) {
	var d Document
	err := json.Unmarshal(data, &d)
	if err == nil {
		d.Body, err = jcs.Transform(d.Body)
	}
	if err != nil {
		return Document{}, fmt.Errorf("it is not a signed document: %w", err)
	}
	if d.Domain != domain {
		return Document{}, fmt.Errorf("it is signed as %.60q, and this skillforest reads %s; check the file, or upgrade", d.Domain, domain)
	}
	if signature, _ := hex.DecodeString(d.Signature); !d.Signer.Verify(d.Scheme, d.message(), signature) {
		return Document{}, errors.New("its signature does not hold, so it was changed after it was signed")
	}
	decoder := json.NewDecoder(bytes.NewReader(d.Body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(body); err != nil {
		return Document{}, fmt.Errorf("this skillforest cannot read it (%w); upgrade it", err)
	}
	return d, nil
}

// Digest names what was said and by whom. It leaves out the signature, which
// differs each time that it is made.
func (d Document) Digest() string {
	return digests.Of(append(d.Signer[:], d.message()...))
}

// JSON is the document as it is stored and sent.
func (d Document) JSON() []byte {
	data, _ := json.Marshal(d) // the body is valid
	return data
}

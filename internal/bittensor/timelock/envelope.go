package timelock

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/cloudflare/circl/ecc/bls12381"
)

// An envelope is a ciphertext's parts.
type envelope struct {
	point, maskedSigma, maskedKey, body, nonce []byte
}

func (e envelope) bytes() []byte {
	return slices.Concat(e.point, sized(e.maskedSigma), sized(e.maskedKey),
		sized(slices.Concat(sized(e.body), sized(e.nonce))), sized([]byte("AES_GCM_")))
}

const sizeField = 8

func sized(part []byte) []byte {
	return append(binary.LittleEndian.AppendUint64(nil, uint64(len(part))), part...)
}

var errFormat = errors.New("the bytes are not a timelock ciphertext")

// parseEnvelope trusts no length in the ciphertext. Only the body's size varies,
// so it cuts the parts out by position, and checks that they spell the same bytes.
func parseEnvelope(ciphertext []byte) (envelope, error) {
	if len(ciphertext) < Overhead {
		return envelope{}, errFormat
	}
	rest := ciphertext
	cut := func(skip, size int) []byte {
		part := rest[skip : skip+size]
		rest = rest[skip+size:]
		return part
	}
	const tagSize = 16
	var e envelope
	e.point = cut(0, bls12381.G2SizeCompressed)
	e.maskedSigma = cut(sizeField, secretSize)
	e.maskedKey = cut(sizeField, secretSize)
	e.body = cut(2*sizeField, len(ciphertext)-Overhead+tagSize)
	e.nonce = cut(sizeField, nonceSize)
	if !bytes.Equal(e.bytes(), ciphertext) {
		return envelope{}, errFormat
	}
	return e, nil
}

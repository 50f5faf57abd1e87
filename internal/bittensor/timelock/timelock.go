// Package timelock seals bytes until a round of drand's quicknet beacon, in the
// format that subtensor opens, and finds the round for a commit of weights.
// None of it needs a network.
package timelock

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/cloudflare/circl/ecc/bls12381"
)

// Overhead is how much longer a ciphertext is than its payload.
const Overhead = 244

const (
	quicknetKey = "83cf0f2896adee7eb8b5f01fcad3912212c437e0073e911fb90022d3e760183c" +
		"8c4b450b6a0a6c3ac6a5776a2d1064510d1fec758c921cc22b0e17e63aaf4bcb" +
		"5ed66304de9cf809bd274ca73bab4af5a6e9c76a4bc09e76eae8991ef5ece45a"
	hashTag = "BLS_SIG_BLS12381G1_XMD:SHA-256_SSWU_RO_NUL_"

	secretSize = 32
	nonceSize  = 12
)

var quicknet = sync.OnceValue(func() *bls12381.G2 {
	raw, _ := hex.DecodeString(quicknetKey)
	key := new(bls12381.G2)
	if err := key.SetBytes(raw); err != nil {
		panic(err)
	}
	return key
})

// Encrypt seals payload so that the beacon's signature of round opens it.
// random must be secret: use crypto/rand.Reader.
func Encrypt(payload []byte, round uint64, random io.Reader) ([]byte, error) {
	// Boneh and Franklin's identity-based encryption of an AES key, with the round as the identity.
	drawn := make([]byte, 2*secretSize+nonceSize)
	if _, err := io.ReadFull(random, drawn); err != nil {
		return nil, fmt.Errorf("draw a timelock's key: %w", err)
	}
	key, sigma, nonce := drawn[:secretSize], drawn[secretSize:2*secretSize], drawn[2*secretSize:]
	shared := bls12381.Pair(identity(round), blind(quicknet(), sigma, key))
	return envelope{
		point:       blind(bls12381.G2Generator(), sigma, key).BytesCompressed(),
		maskedSigma: mask(sigma, arkworksBytes(shared)),
		maskedKey:   mask(key, sigma),
		body:        gcm(key).Seal(nil, nonce, payload, nil),
		nonce:       nonce,
	}.bytes(), nil
}

var errSealed = errors.New("the timelock does not open: the signature is of another round, or the ciphertext was changed")

// Decrypt opens a ciphertext with the beacon's signature of its round.
func Decrypt(ciphertext, signature []byte) ([]byte, error) {
	e, err := parseEnvelope(ciphertext)
	if err != nil {
		return nil, err
	}
	var pulse bls12381.G1
	if len(signature) != bls12381.G1SizeCompressed || !compressed(signature) || pulse.SetBytes(signature) != nil {
		return nil, errors.New("the signature is not one of drand's quicknet")
	}
	var point bls12381.G2
	if !compressed(e.point) || point.SetBytes(e.point) != nil {
		return nil, errFormat
	}
	sigma := mask(e.maskedSigma, arkworksBytes(bls12381.Pair(&pulse, &point)))
	key := mask(e.maskedKey, sigma)
	if !blind(bls12381.G2Generator(), sigma, key).IsEqual(&point) {
		return nil, errSealed
	}
	payload, err := gcm(key).Open(nil, e.nonce, e.body, nil)
	if err != nil {
		return nil, errSealed
	}
	return payload, nil
}

// compressed reports whether a point's flags say that it is compressed, and not infinity.
func compressed(point []byte) bool { return point[0]&0xc0 == 0x80 }

// identity is the point that the beacon signs in a round.
func identity(round uint64) *bls12381.G1 {
	digest := sha256.Sum256(binary.BigEndian.AppendUint64(nil, round))
	point := new(bls12381.G1)
	point.Hash(digest[:], []byte(hashTag))
	return point
}

func blind(point *bls12381.G2, sigma, key []byte) *bls12381.G2 {
	digest := sha256.Sum256(slices.Concat(sigma, key))
	var r bls12381.Scalar
	r.SetBytes(digest[:])
	product := new(bls12381.G2)
	product.ScalarMult(&r, point)
	return product
}

// arkworksBytes spells a pairing as the chain's library does, which is the reverse of ours.
func arkworksBytes(pairing *bls12381.Gt) []byte {
	raw, _ := pairing.MarshalBinary()
	slices.Reverse(raw)
	return raw
}

func mask(secret, with []byte) []byte {
	pad := sha256.Sum256(with)
	subtle.XORBytes(pad[:], pad[:], secret)
	return pad[:]
}

// gcm cannot fail, for key is always 32 bytes.
func gcm(key []byte) cipher.AEAD {
	block, _ := aes.NewCipher(key)
	aead, _ := cipher.NewGCM(block)
	return aead
}

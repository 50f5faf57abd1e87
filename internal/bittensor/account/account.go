// Package account holds Bittensor's public identities: addresses, and the
// signatures that their keys make. It holds no secret.
package account

import (
	"bytes"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"golang.org/x/crypto/blake2b"
)

// An ID is a public key. As text it is an SS58 address.
type ID [32]byte

const (
	network       = 42 // the prefix of Bittensor's addresses
	addressLength = 48
	base58        = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"
)

// Parse reads an SS58 address.
func Parse(address string) (ID, error) {
	id, err := parse(address)
	if err != nil {
		return ID{}, fmt.Errorf("%.60q is not a Bittensor address: %w", address, err)
	}
	return id, nil
}

func parse(address string) (ID, error) {
	if len(address) != addressLength || address[0] != '5' {
		return ID{}, fmt.Errorf("one has %d characters and starts with 5", addressLength)
	}
	n, radix := new(big.Int), big.NewInt(int64(len(base58)))
	for _, c := range address {
		digit := strings.IndexRune(base58, c)
		if digit < 0 {
			return ID{}, fmt.Errorf("%q never occurs in one", c)
		}
		n.Mul(n, radix).Add(n, big.NewInt(int64(digit)))
	}
	raw := n.Bytes()
	if len(raw) != 35 || !bytes.Equal(raw, ID(raw[1:33]).checked()) {
		return ID{}, errors.New("its checksum fails, so copy it again")
	}
	return ID(raw[1:33]), nil
}

// checked returns the bytes that an address spells.
func (id ID) checked() []byte {
	raw := append([]byte{network}, id[:]...)
	sum := blake2b.Sum512(append([]byte("SS58PRE"), raw...))
	return append(raw, sum[:2]...)
}

func (id ID) String() string {
	var digits []byte
	n, radix, digit := new(big.Int).SetBytes(id.checked()), big.NewInt(int64(len(base58))), new(big.Int)
	for n.Sign() > 0 {
		n.DivMod(n, radix, digit)
		digits = append(digits, base58[digit.Int64()])
	}
	slices.Reverse(digits)
	return string(digits)
}

// Compare orders IDs by their bytes.
func (id ID) Compare(other ID) int { return bytes.Compare(id[:], other[:]) }

func (id ID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

func (id *ID) UnmarshalText(text []byte) (err error) {
	*id, err = Parse(string(text))
	return err
}

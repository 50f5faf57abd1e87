package wallet

import (
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha512"
	"encoding/hex"
	"errors"
	"fmt"
	"math/big"
	"strings"
	"unicode"

	"github.com/cosmos/go-bip39"

	"skillforest/internal/bittensor/account"
)

// Generate makes a key, with a mnemonic of 12 words.
func Generate(scheme account.Scheme) (*Key, error) {
	entropy := make([]byte, 16)
	rand.Read(entropy)
	mnemonic, err := bip39.NewMnemonic(entropy)
	if err != nil {
		return nil, err
	}
	return fromMnemonic(mnemonic, scheme)
}

// FromSecret restores a key from a mnemonic, or from a seed in hex.
func FromSecret(text string, scheme account.Scheme) (*Key, error) {
	if len(strings.Fields(text)) == 1 {
		digits := strings.Trim(strings.TrimSpace(text), `"'`)
		if seed, ok := fromHex(digits); ok || strings.HasPrefix(digits, "0x") {
			return secrets{seed: seed}.key(scheme)
		}
	}
	return fromMnemonic(text, scheme)
}

func fromHex(text string) ([]byte, bool) {
	raw, err := hex.DecodeString(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "0x"))
	if err != nil {
		return nil, false
	}
	return raw, true
}

// fromMnemonic reads words as people keep them: in any case, numbered, or a word a line.
func fromMnemonic(text string, scheme account.Scheme) (*Key, error) {
	if strings.Contains(text, "/") {
		// Dropping "//0" as punctuation would give another key without a word.
		return nil, errors.New("a derivation path is not supported; give the seed of the derived key")
	}
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) })
	entropy, err := entropyOf(words)
	if err != nil {
		return nil, err
	}
	// Substrate stretches the entropy, where BIP-39 stretches the words.
	seed, err := pbkdf2.Key(sha512.New, string(entropy), []byte("mnemonic"), 2048, seedSize)
	if err != nil {
		return nil, err
	}
	return secrets{mnemonic: strings.Join(words, " "), seed: seed}.key(scheme)
}

func entropyOf(words []string) ([]byte, error) {
	if n := len(words); n < 12 || n > 24 || n%3 != 0 {
		return nil, fmt.Errorf("a mnemonic has 12, 15, 18, 21 or 24 words, not %d; give the words alone, or a seed in hex", n)
	}
	const bitsPerWord = 11
	bits := new(big.Int)
	for i, word := range words {
		index, ok := bip39.ReverseWordMap[word]
		if !ok {
			return nil, fmt.Errorf("word %d of the mnemonic is not in the English BIP-39 list; check its spelling", i+1)
		}
		bits.Lsh(bits, bitsPerWord).Or(bits, big.NewInt(int64(index)))
	}
	checksumBits := len(words) / 3
	entropy := bits.Rsh(bits, uint(checksumBits)).FillBytes(make([]byte, 4*checksumBits))
	if spelled, err := bip39.NewMnemonic(entropy); err != nil || spelled != strings.Join(words, " ") {
		return nil, errors.New("the mnemonic's checksum fails; check each word, and their order")
	}
	return entropy, nil
}

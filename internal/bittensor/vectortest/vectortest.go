// Package vectortest reads the test vectors that are kept outside the repository.
package vectortest

import (
	"encoding/hex"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"skillforest/internal/need"
)

// Bytes reads a file of vectors from beside the checkout, or skips the test.
func Bytes(t testing.TB, name string) []byte {
	t.Helper()
	root := "."
	for range maxDepth {
		if _, err := os.Stat(filepath.Join(root, "go.mod")); err == nil {
			break
		}
		root = filepath.Join(root, "..")
	}
	data, err := os.ReadFile(filepath.Join(root, "../shared/data/bittensor", name))
	if err != nil {
		need.Skip(t, "the vectors are not in ../shared/data/bittensor")
	}
	return data
}

const maxDepth = 8 // of a package below the module

// Read is Bytes for a file of JSON.
func Read(t testing.TB, name string, into any) {
	t.Helper()
	if err := json.Unmarshal(Bytes(t, name), into); err != nil {
		t.Fatal(err)
	}
}

// Hex is bytes that JSON spells in hex, with or without 0x.
type Hex []byte

func (h Hex) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h), nil }

func (h *Hex) UnmarshalText(text []byte) (err error) {
	*h, err = hex.DecodeString(strings.TrimPrefix(string(text), "0x"))
	return err
}

// Round1000 is the signature that drand's quicknet published in its round 1000.
func Round1000() []byte {
	signature, _ := hex.DecodeString("b44679b9a59af2ec876b1a6b1ad52ea9b1615fc3982b19576350f93447cb1125e342b73a8dd2bacbe47e4b6b63ed5e39")
	return signature
}

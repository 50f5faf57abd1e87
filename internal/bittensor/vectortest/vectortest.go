// Package vectortest reads the test vectors that are kept outside the repository.
package vectortest

import (
	"encoding/hex"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"skillforest/internal/need"
)

// Read decodes a file of vectors for a package directly below internal/bittensor, or skips the test.
func Read(t testing.TB, name string, into any) {
	t.Helper()
	data, err := os.ReadFile("../../../../shared/data/bittensor/" + name)
	if err != nil {
		need.Skip(t, "the vectors are not in ../shared/data/bittensor")
	}
	if err := json.Unmarshal(data, into); err != nil {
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

package wallet

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/cosmos/go-bip39"
	"pgregory.net/rapid"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/vectortest"
)

// Substrate's public development key.
const (
	devPhrase  = "bottom drive obey lake curtain smoke basket hold race lonely fit walk"
	devSeed    = "fac7959dbfe72f052e5a0c3c8d6530f202b02fd8f9f5ca3580ec8deb7797479e"
	devAddress = "5DfhGyQdFobKM8NsWvEeAKk5EQQgYe9AydgJ7rMB6E1EqRzV"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// refuses also demands that the error gives nothing of the development key away.
func refuses(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got %v, want %q", err, want)
	}
	for _, secret := range []string{"bottom", "curtain", "curtzin", "lonely", devSeed[:8]} {
		if strings.Contains(err.Error(), secret) {
			t.Errorf("%q quotes a secret", err)
		}
	}
}

func TestKeyVectors(t *testing.T) {
	var vectors struct {
		Phrase  string         `json:"dev_phrase"`
		Entropy vectortest.Hex `json:"dev_phrase_entropy"`
		Keys    []struct {
			Private      vectortest.Hex `json:"private_key"`
			Seed, Public vectortest.Hex
		}
	}
	vectortest.Read(t, "keys.json", &vectors)
	if !bytes.Equal(must(entropyOf(strings.Fields(vectors.Phrase))), vectors.Entropy) ||
		!bytes.Equal(must(FromSecret(vectors.Phrase, account.Sr25519)).secrets().seed, vectors.Keys[0].Seed) {
		t.Error("the phrase gives another entropy or seed")
	}
	for i, v := range vectors.Keys {
		key := FromSeed([32]byte(v.Seed))
		if key.ID() != account.ID(v.Public) || !bytes.Equal(key.secrets().private, v.Private) ||
			must(secrets{private: v.Private}.key(account.Sr25519)).ID() != key.ID() {
			t.Errorf("key %d differs", i)
		}
	}
}

func TestSecretAsPeopleKeepIt(t *testing.T) {
	numbered := ""
	for i, word := range strings.Fields(devPhrase) {
		numbered += fmt.Sprintf("%d. %s\n", i+1, word)
	}
	for _, text := range []string{
		devPhrase, strings.ToUpper(devPhrase), "“" + devPhrase + "”\n", numbered,
		strings.ReplaceAll(devPhrase, " ", ","), strings.ReplaceAll(devPhrase, " ", "\u00a0"),
		devSeed, " 0x" + devSeed + "\n", `"0X` + strings.ToUpper(devSeed) + `"`,
	} {
		if key, err := FromSecret(text, account.Sr25519); err != nil || key.ID().String() != devAddress {
			t.Errorf("%q gives %v, %v", text, key, err)
		}
	}
}

func TestBadSecret(t *testing.T) {
	for text, want := range map[string]string{
		devPhrase + " zoo": "not 13",
		devPhrase + "//0":  "derivation path",
		strings.Replace(devPhrase, "curtain", "curtzin", 1):           "word 5",
		strings.Replace(devPhrase, "bottom drive", "drive bottom", 1): "checksum",
		devSeed[:62]:         "64 hex digits",
		"0x" + devSeed + "z": "64 hex digits",
	} {
		_, err := FromSecret(text, account.Sr25519)
		refuses(t, err, want)
	}
	_, err := Generate("ecdsa")
	refuses(t, err, "sr25519 or ed25519")
}

func TestMnemonicKeepsItsEntropy(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := 4 * rapid.IntRange(4, 8).Draw(t, "size")
		entropy := rapid.SliceOfN(rapid.Byte(), size, size).Draw(t, "entropy")
		if got, err := entropyOf(strings.Fields(must(bip39.NewMnemonic(entropy)))); err != nil || !bytes.Equal(got, entropy) {
			t.Fatalf("got %x, %v", got, err)
		}
	})
}

func TestKeyPrintsNoSecret(t *testing.T) {
	for _, scheme := range []account.Scheme{account.Sr25519, account.Ed25519} {
		key := must(FromSecret(devPhrase, scheme))
		print := func(v any) string {
			var out bytes.Buffer
			for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%x", "%d"} {
				fmt.Fprintf(&out, verb+"\n", v)
			}
			slog.New(slog.NewTextHandler(&out, nil)).Info("", "v", v)
			slog.New(slog.NewJSONHandler(&out, nil)).Info("", "v", v)
			return out.String() + string(must(json.Marshal(v)))
		}
		for _, v := range []any{key, *key} {
			if got := print(v); strings.Count(got, key.ID().String()) != 10 {
				t.Errorf("it is not always its address:\n%s", got)
			}
		}
		// In an unexported field, fmt goes past the methods.
		got := print(struct {
			pointer *Key
			value   Key
		}{key, *key})
		for _, form := range []string{"bottom", "626f74746f6d", devSeed[:8], "250 199 149", "0xfa, 0xc7", "5 214 85", "05d65584"} {
			if strings.Contains(got, form) {
				t.Errorf("%q is in:\n%s", form, got)
			}
		}
	}
}

func FuzzFromSecret(f *testing.F) {
	f.Add(devPhrase)
	f.Add("0x" + devSeed)
	f.Fuzz(func(t *testing.T, text string) {
		if key, err := FromSecret(text, account.Sr25519); err == nil {
			secret, _ := key.files()
			if c, err := parseKeyfile(secret); err != nil || c.key.ID() != key.ID() {
				t.Errorf("its file does not read back: %v", err)
			}
		}
	})
}

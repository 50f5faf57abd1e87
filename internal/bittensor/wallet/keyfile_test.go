package wallet

import (
	"crypto/sha256"
	"encoding/json"
	"maps"
	"strings"
	"sync"
	"testing"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/vectortest"
)

const testPassword = "test-password"

var (
	realStretch = stretch
	stretched   = sync.OnceValue(func() *[32]byte { return realStretch(testPassword) })
)

// Argon2 runs once, and only for testPassword.
func init() {
	stretch = func(password string) *[32]byte {
		if password == testPassword {
			return stretched()
		}
		return new(sha256.Sum256([]byte(password)))
	}
}

func typed(password string) func() (string, error) {
	return func() (string, error) { return password, nil }
}

func TestKeyfileVectors(t *testing.T) {
	var vectors struct {
		Plain     string
		Encrypted struct {
			Password string
			Key      vectortest.Hex `json:"derived_key"`
			File     vectortest.Hex `json:"file_hex"`
		}
	}
	vectortest.Read(t, "keyfile.json", &vectors)
	secret, _ := must(unlock([]byte(vectors.Plain), nil)).files()
	if !maps.Equal(fields(secret), fields([]byte(vectors.Plain))) {
		t.Errorf("it is written back as %s", secret)
	}
	if testing.Short() {
		t.Skip("Argon2 takes seconds")
	}
	v := vectors.Encrypted
	if *stretch(v.Password) != [32]byte(v.Key) || string(must(decrypt(v.File, v.Password))) != vectors.Plain {
		t.Error("the encrypted file differs")
	}
}

func fields(data []byte) (f map[string]any) {
	if err := json.Unmarshal(data, &f); err != nil {
		panic(err)
	}
	return f
}

// The SDK 11.3.0 wrote testdata/sdk-11, from BIP-39's public test mnemonics.
func TestWalletOfTheSDK(t *testing.T) {
	w := Wallet{"testdata", "sdk-11"}
	for name, address := range map[string]string{
		"sr25519": "5FxRqtCz6oPkgG3fA7WkT6bvpcECwye2kVDD6ifiagBs6ZiW",
		"ed25519": "5FhygX2okvQ9huYauuXLcn5qp9FypPymrEe93tFyyruNtQ2v",
	} {
		key := must(must(w.Hotkey(name)).Open(nil))
		if key.ID().String() != address || string(key.Scheme()) != name || !strings.HasPrefix(key.Mnemonic(), "zoo") {
			t.Errorf("%s opens as %v", name, key)
		}
	}
	if testing.Short() {
		t.Skip("Argon2 takes seconds")
	}
	if key := must(must(w.Coldkey()).Open(typed(testPassword))); key.ID().String() != "5EPCUjPxiHAcNooYipQFWr9NmmXJKpNG5RhcntXwbtUySrgH" {
		t.Errorf("the coldkey opens as %v", key)
	}
}

// edited is the development key's file with some fields changed.
func edited(scheme account.Scheme, changes map[string]any) []byte {
	secret, _ := must(FromSecret(devPhrase, scheme)).files()
	f := fields(secret)
	maps.Copy(f, changes)
	return must(json.Marshal(f))
}

func TestEveryFormOfKeyfile(t *testing.T) {
	for scheme, number := range map[account.Scheme]string{account.Sr25519: "1", account.Ed25519: "0"} {
		want := must(FromSecret(devPhrase, scheme)).ID()
		for name, changes := range map[string]map[string]any{
			"mnemonic alone":      {"secretSeed": nil, "privateKey": nil},
			"seed alone":          {"secretPhrase": nil, "privateKey": nil, "secretSeed": devSeed},
			"private key alone":   {"secretPhrase": nil, "secretSeed": nil},
			"type as a string":    {"cryptoType": number},
			"no address":          {"ss58Address": nil, "publicKey": nil},
			"a derived key's URI": {"secretPhrase": "//Alice"},
		} {
			key, err := unlock(edited(scheme, changes), nil)
			if err != nil || !want.Verify(scheme, nil, must(key.Sign(nil))) {
				t.Errorf("%s, %s: %v, %v", scheme, name, key, err)
			}
		}
	}
	old := "\ufeff" + strings.ReplaceAll(string(edited(account.Sr25519, map[string]any{"cryptoType": nil})), ",", ",\r\n")
	if key, err := unlock([]byte(old), nil); err != nil || key.ID().String() != devAddress {
		t.Errorf("with no type, from Windows: %v, %v", key, err)
	}
}

func TestBadKeyfile(t *testing.T) {
	with := func(changes map[string]any) string { return string(edited(account.Sr25519, changes)) }
	other := FromSeed([32]byte{1}).ID().String()
	for data, want := range map[string]string{
		"":                            "not a key file",
		"{}":                          "not a key file",
		"\x80\x03cbittensor\x00":      "not a key file",
		devPhrase:                     "not a key file",
		with(nil)[:300]:               "not a key file",
		devAddress:                    "no secret",
		"$ANSIBLE_VAULT;1.1;AES256\n": "old btcli",
		"gAAAAABk":                    "old btcli",
		"$NACLshort":                  "cut short",
		string(encrypt([]byte(with(nil)), "other")):                                          "password is wrong",
		with(map[string]any{"cryptoType": 3}):                                                "cryptoType",
		with(map[string]any{"cryptoType": 0}):                                                "not that of its address",
		with(map[string]any{"ss58Address": devPhrase}):                                       "ss58Address",
		with(map[string]any{"ss58Address": other}):                                           "ss58Address",
		with(map[string]any{"ss58Address": other, "publicKey": nil}):                         "not that of its address",
		with(map[string]any{"secretPhrase": nil, "secretSeed": nil, "privateKey": "0x00"}):   "private key",
		with(map[string]any{"secretPhrase": nil, "secretSeed": nil, "privateKey": "no hex"}): "private key",
	} {
		_, err := unlock([]byte(data), typed("this"))
		refuses(t, err, want)
	}
}

func FuzzKeyfile(f *testing.F) {
	f.Add(edited(account.Sr25519, map[string]any{"secretPhrase": nil, "secretSeed": nil}))
	f.Add(edited(account.Ed25519, map[string]any{"secretPhrase": nil}))
	f.Add(encrypt(edited(account.Sr25519, nil), "p"))
	f.Add([]byte(devAddress))
	f.Fuzz(func(t *testing.T, data []byte) {
		key, err := unlock(data, typed("p"))
		if err == nil && key.ID() != (account.ID{}) && !key.ID().Verify(key.Scheme(), data, must(key.Sign(data))) {
			t.Error("the key does not sign for its address")
		}
	})
}

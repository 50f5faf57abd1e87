package account_test

import (
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/vectortest"
	"skillforest/internal/bittensor/wallet"
)

const alice = "5GrwvaEF5zXb26Fz9rcQpDWS57CtERHpNehXCPcNoHGKutQY"

func TestVectors(t *testing.T) {
	var vectors struct {
		Keys []struct {
			Public vectortest.Hex
			SS58   string
		}
		Signatures []struct {
			Public, Message, Signature vectortest.Hex
			Valid                      bool
		}
	}
	vectortest.Read(t, "keys.json", &vectors)
	if len(vectors.Keys) == 0 || len(vectors.Signatures) == 0 {
		t.Fatal("no vectors")
	}
	for _, v := range vectors.Keys {
		if id, err := account.Parse(v.SS58); err != nil || id != account.ID(v.Public) || id.String() != v.SS58 {
			t.Errorf("%s: read as %s, %v", v.SS58, id, err)
		}
	}
	for i, v := range vectors.Signatures {
		if account.ID(v.Public).Verify(account.Sr25519, v.Message, v.Signature) != v.Valid {
			t.Errorf("signature %d: want valid = %v", i, v.Valid)
		}
	}
}

func TestEveryIDHasAnAddress(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		id := account.ID(rapid.SliceOfN(rapid.Byte(), 32, 32).Draw(t, "id"))
		text, _ := json.Marshal(map[account.ID]bool{id: true})
		var back map[account.ID]bool
		if err := json.Unmarshal(text, &back); err != nil || !back[id] {
			t.Fatalf("%s: %v", text, err)
		}
	})
}

func TestParseRefuses(t *testing.T) {
	for address, want := range map[string]string{
		"":                    "48 characters",
		alice + " ":           "48 characters",
		"1" + alice[1:]:       "starts with 5",
		alice[:47] + "0":      "'0' never occurs",
		alice[:46] + "é":      "'é' never occurs",
		alice[:47] + "Z":      "checksum",
		"5" + alice[2:] + "G": "checksum",
	} {
		if _, err := account.Parse(address); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", address, err, want)
		}
	}
}

func TestSignatureBindsKeySchemeAndMessage(t *testing.T) {
	message := []byte("pay")
	for scheme, other := range map[account.Scheme]account.Scheme{account.Sr25519: account.Ed25519, account.Ed25519: account.Sr25519} {
		key, _ := wallet.Generate(scheme)
		stranger, _ := wallet.Generate(scheme)
		signature, err := key.Sign(message)
		if err != nil || !key.ID().Verify(scheme, message, signature) {
			t.Fatalf("%s: a good signature fails: %v", scheme, err)
		}
		for name, valid := range map[string]bool{
			"another key":     stranger.ID().Verify(scheme, message, signature),
			"another scheme":  key.ID().Verify(other, message, signature),
			"no scheme":       key.ID().Verify("", message, signature),
			"another message": key.ID().Verify(scheme, []byte("pat"), signature),
			"a short one":     key.ID().Verify(scheme, message, signature[:63]),
		} {
			if valid {
				t.Errorf("%s: %s passes", scheme, name)
			}
		}
	}
}

func TestZeroIDSignsNothing(t *testing.T) {
	// The zero ID is the group's identity, so a signature of zeros meets its equation.
	signature := make([]byte, 64)
	signature[63] = 0x80
	if (account.ID{}).Verify(account.Sr25519, []byte("pay"), signature) {
		t.Error("it passes")
	}
}

func FuzzParse(f *testing.F) {
	f.Add(alice)
	f.Add("5" + strings.Repeat("z", 47))
	f.Add("5" + strings.Repeat("1", 47))
	f.Fuzz(func(t *testing.T, address string) {
		if id, err := account.Parse(address); err == nil && id.String() != address {
			t.Errorf("%q is a second spelling of %s", address, id)
		}
	})
}

package timelock

import (
	"bytes"
	"crypto/rand"
	"encoding/hex"
	"slices"
	"strings"
	"testing"

	"github.com/cloudflare/circl/ecc/bls12381"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/vectortest"
)

func TestCipherVectors(t *testing.T) {
	var vectors struct {
		Quicknet struct {
			Key       vectortest.Hex `json:"public_key"`
			Signature vectortest.Hex `json:"round_1000_signature"`
		}
		Encrypt []struct {
			Key                                 vectortest.Hex `json:"aes_key"`
			Sigma, Nonce, Plaintext, Ciphertext vectortest.Hex
			Round                               uint64
		}
	}
	vectortest.Read(t, "timelock.json", &vectors)
	if !bytes.Equal(quicknet().BytesCompressed(), vectors.Quicknet.Key) {
		t.Error("the beacon's key differs")
	}
	for i, v := range vectors.Encrypt {
		sealed, err := Encrypt(v.Plaintext, v.Round, bytes.NewReader(slices.Concat(v.Key, v.Sigma, v.Nonce)))
		if err != nil || !bytes.Equal(sealed, v.Ciphertext) {
			t.Errorf("%d: sealed as %x, %v", i, sealed, err)
		}
		if opened, err := Decrypt(v.Ciphertext, vectors.Quicknet.Signature); err != nil || !bytes.Equal(opened, v.Plaintext) {
			t.Errorf("%d: opened as %x, %v", i, opened, err)
		}
	}
	alice, _ := account.Parse("5GrwvaEF5zXb26Fz9rcQpDWS57CtERHpNehXCPcNoHGKutQY")
	uids, values := []uint16{3, 5}, []uint16{65535, 1234}
	if !bytes.Equal(Payload(nil, uids, values, 0), vectors.Encrypt[1].Plaintext) ||
		!bytes.Equal(Payload(&alice, uids, values, 7), vectors.Encrypt[2].Plaintext) {
		t.Error("a payload differs")
	}
}

func seal(t testing.TB, payload string, round uint64) []byte {
	t.Helper()
	sealed, err := Encrypt([]byte(payload), round, rand.Reader)
	if err != nil || len(sealed) != len(payload)+Overhead {
		t.Fatalf("%d bytes, %v", len(sealed), err)
	}
	return sealed
}

func TestOnlyItsRoundOpensIt(t *testing.T) {
	for _, payload := range []string{"", "weights", strings.Repeat("w", 5000)} {
		if opened, err := Decrypt(seal(t, payload, 1000), vectortest.Round1000()); err != nil || string(opened) != payload {
			t.Errorf("%.10q opens as %.10q, %v", payload, opened, err)
		}
	}
	if _, err := Decrypt(seal(t, "weights", 1001), vectortest.Round1000()); err == nil {
		t.Error("the round before opens it")
	}
	infinity := append([]byte{0xc0}, make([]byte, 47)...)
	for _, signature := range [][]byte{nil, infinity, make([]byte, 48), bls12381.G1Generator().BytesCompressed()} {
		if _, err := Decrypt(seal(t, "weights", 1000), signature); err == nil {
			t.Errorf("%x opens it", signature)
		}
	}
}

func TestChangedCiphertextIsRefused(t *testing.T) {
	sealed := seal(t, "weights", 1000)
	for i := 0; i < len(sealed); i += 7 { // every part is longer than that
		changed := slices.Clone(sealed)
		changed[i] ^= 0x20
		for _, bad := range [][]byte{changed, sealed[:i]} {
			if _, err := Decrypt(bad, vectortest.Round1000()); err == nil {
				t.Errorf("changed or cut at byte %d, it opens", i)
			}
		}
	}
}

func TestEncryptNeedsItsRandomness(t *testing.T) {
	if _, err := Encrypt(nil, 1, strings.NewReader("short")); err == nil {
		t.Error("it sealed with a part of a key")
	}
}

func TestPayload(t *testing.T) {
	got := hex.EncodeToString(Payload(&account.ID{0xaa}, []uint16{258}, []uint16{65534}, 9))
	if want := "80aa" + strings.Repeat("00", 31) + "040201" + "04feff" + "0900000000000000"; got != want {
		t.Errorf("got %s", got)
	}
	for n, count := range map[int]string{0: "00", 63: "fc", 64: "0101", 16383: "fdff", 16384: "02000100"} {
		list := count + strings.Repeat("0000", n)
		if hex.EncodeToString(Payload(nil, make([]uint16, n), make([]uint16, n), 0)) != list+list+"0000000000000000" {
			t.Errorf("%d weights are not counted as %s", n, count)
		}
	}
}

func FuzzDecrypt(f *testing.F) {
	sealed, _ := Encrypt([]byte("weights"), 1000, strings.NewReader(strings.Repeat("fixed", 20)))
	f.Add(sealed, vectortest.Round1000())
	f.Add(make([]byte, Overhead), make([]byte, 48))
	f.Fuzz(func(t *testing.T, ciphertext, signature []byte) {
		if _, err := Decrypt(ciphertext, signature); err == nil && !bytes.Equal(ciphertext, sealed) {
			t.Error("a forgery opens")
		}
	})
}

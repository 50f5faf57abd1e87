package commitment

import (
	"bytes"
	"encoding/hex"
	"reflect"
	"strings"
	"testing"

	"skillforest/internal/bittensor/account"
)

// format1 is on chains for good: an entry, a validator, rules, and a record of a later release.
var format1, _ = hex.DecodeString("534b4601" +
	"010028" + "01" + strings.Repeat("00", 31) + "06736b696c6c73" + "61" +
	"020029" + "02" + strings.Repeat("00", 31) + "0000000000000007" + "62" +
	"030021" + "03" + strings.Repeat("00", 31) + "63" +
	"7f0002abcd")

func TestFormat1(t *testing.T) {
	got, err := Decode(format1)
	want := Commitment{
		Entries: []Entry{{"skills", Hash{1}, "a"}}, Validator: &Validator{"b", Anchor{7, Hash{2}}}, Rules: &Rules{Hash{3}, "c"},
		unknown: []record{{0x7f, []byte{0xab, 0xcd}}},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, %v", got, err)
	}
	if again, err := got.Encode(); err != nil || !bytes.Equal(again, format1) {
		t.Errorf("it encodes as %x, %v", again, err)
	}
	if id := EntryID(1, "skills", account.ID{9}, "sha256:00").String(); id != "3bf880abd680eaebd4f3f6b7bb9061b4814ab0211159398a320b07dd15bf3222" {
		t.Errorf("the entry's ID is %s", id)
	}
}

func TestWhatDoesNotFitIsRefused(t *testing.T) {
	var many Commitment
	for _, name := range strings.Fields("aa bb cc dd ee ff gg") {
		many.SetEntry(Entry{Challenge: name, Address: strings.Repeat("x", MaxAddress)})
	}
	for want, c := range map[string]Commitment{
		"shorter addresses": many,
		"cannot name":       {Entries: []Entry{{Challenge: "Skills"}}},
		"no spaces":         {Validator: &Validator{Address: "http://a\nb"}},
	} {
		if _, err := c.Encode(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAnAnchorBindsOneSecretARound(t *testing.T) {
	seed := Hash{5}
	a := NewAnchor(seed, 10)
	for _, round := range []uint64{10, 11, 10 + SecretRounds - 1} {
		if secret := a.Secret(seed, round); !a.Binds(round, secret) || a.Binds(round+1, secret) || a.Binds(round-1, secret) {
			t.Errorf("round %d's secret is not bound to it alone", round)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(format1)
	f.Add(format1[:40])
	f.Fuzz(func(t *testing.T, data []byte) {
		c, err := Decode(data)
		if err != nil {
			return
		}
		encoded, err := c.Encode()
		if again, _ := Decode(encoded); err != nil || !reflect.DeepEqual(again, c) {
			t.Fatalf("%+v came back as %+v, %v", c, again, err)
		}
	})
}

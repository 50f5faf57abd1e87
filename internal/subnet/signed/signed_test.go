package signed_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"skillforest/internal/bittensor/wallet"
	"skillforest/internal/subnet/signed"
)

type note struct {
	Text string `json:"text"`
}

func TestADocumentSurvivesRespellingAndNoChange(t *testing.T) {
	key, other := wallet.FromSeed([32]byte{1}), wallet.FromSeed([32]byte{2})
	d, err := signed.Sign(key, "note-v1", note{"a < b"})
	if err != nil {
		t.Fatal(err)
	}
	var indented bytes.Buffer
	_ = json.Indent(&indented, d.JSON(), "", "\t")
	var got note
	if opened, err := signed.Open(indented.Bytes(), "note-v1", &got); err != nil || got.Text != "a < b" || opened.Digest() != d.Digest() {
		t.Fatalf("got %+v, %v", got, err)
	}
	newer, _ := signed.Sign(key, "note-v1", map[string]string{"text": "", "more": ""})
	change := func(old, with string) string { return strings.Replace(string(d.JSON()), old, with, 1) }
	for _, c := range []struct{ data, domain, want string }{
		{change(" b", " c"), "note-v1", "does not hold"},
		{change(key.ID().String(), other.ID().String()), "note-v1", "does not hold"},
		{change("note-v1", "vote-v1"), "vote-v1", "does not hold"},
		{change(`{"text"`, `{"text":"x","text"`), "note-v1", "not a signed document"},
		{string(d.JSON()), "vote-v1", "signed as"},
		{string(newer.JSON()), "note-v1", "upgrade"},
		{"{}", "note-v1", "not a signed document"},
	} {
		if _, err := signed.Open([]byte(c.data), c.domain, &got); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.data, err, c.want)
		}
	}
}

func TestANumberThatSigningWouldRoundIsRefused(t *testing.T) {
	for n, fits := range map[int64]bool{1<<53 - 1: true, 1<<53 + 1: false, -1 << 63: false} {
		if _, err := signed.Sign(wallet.FromSeed([32]byte{1}), "note-v1", map[string][]int64{"n": {0, n}}); (err == nil) != fits {
			t.Errorf("%d: %v", n, err)
		}
	}
}

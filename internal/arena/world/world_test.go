package world

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gowebpki/jcs"
)

func TestKeysArePinned(t *testing.T) {
	key := SeedKey(7).Derive("suite").At(3)
	if got := fmt.Sprintf("%x %d", key[:8], key.Rand().Uint64()); got != "fa89308aebaf4358 4088842577490724255" {
		t.Errorf("got %s; every stored run depends on this", got)
	}
}

func TestDealCoversEveryItemInEachRound(t *testing.T) {
	items := []int{0, 1, 2, 3, 4}
	for round := range 4 {
		var firsts []int
		for i := range items {
			firsts = append(firsts, Deal(SeedKey(1), items, round*len(items)+i)[0])
		}
		if slices.Sort(firsts); !slices.Equal(firsts, items) {
			t.Errorf("round %d dealt %v", round, firsts)
		}
	}
}

func TestCleanCall(t *testing.T) {
	for sent, want := range map[string]string{
		"":                      `{}`,
		` {"b": 1.0, "a": "<"}`: `{"a":"<","b":1}`,
		`[1]`:                   `"[1]"`,
		`{"a": 1, "a": 2}`:      `"{\"a\": 1, \"a\": 2}"`,
		`{"a": 1e999}`:          `"{\"a\": 1e999}"`,
	} {
		if _, got := CleanCall("t", []byte(sent)); string(got) != want {
			t.Errorf("%s gives %s, want %s", sent, got, want)
		}
	}
	for _, huge := range []string{`{"a":[` + strings.Repeat("1e20,", 3200) + `1]}`, `{"a":"` + strings.Repeat("x", MaxArgsBytes) + `"}`, `{"a":` + strings.Repeat("[", 5000) + strings.Repeat("]", 5000) + `}`} {
		if _, got := CleanCall("t", []byte(huge)); got[0] != '"' || len(got) > 2*maxKeptBytes {
			t.Errorf("kept %d bytes: %.20s", len(got), got)
		}
	}
}

// Whatever an agent sends must be storable, and replay as it ran.
func FuzzCleanCall(f *testing.F) {
	for _, seed := range []string{`{"a":"\ud800"}`, "{\"\xff\":1}", `{"n":12345678901234567890,"z":-0}`, `{"a":"\u2028"}`} {
		f.Add("tool\xc3", []byte(seed))
	}
	f.Fuzz(func(t *testing.T, name string, sent []byte) {
		name, args := CleanCall(name, sent)
		stored := JSON(map[string]any{"Name": name, "Args": args})
		var back struct {
			Name string
			Args json.RawMessage
		}
		if _, err := jcs.Transform(stored); err != nil || json.Unmarshal(stored, &back) != nil || back.Name != name {
			t.Fatalf("%s cannot be stored: %v", stored, err)
		}
		if _, again := CleanCall(name, back.Args); args[0] == '{' && !bytes.Equal(again, args) {
			t.Fatalf("%s replays as %s", args, again)
		}
	})
}

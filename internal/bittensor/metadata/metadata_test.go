package metadata_test

import (
	"bytes"
	"encoding/hex"
	"runtime"
	"strings"
	"testing"

	"skillforest/internal/bittensor/metadata"
	mt "skillforest/internal/bittensor/metadata/metadatatest"
)

func TestEachVersionIsReadWhole(t *testing.T) {
	for version := metadata.OldestVersion; version <= metadata.NewestVersion; version++ {
		data := mt.Marshal(mt.Subtensor(version, 3))
		m, err := metadata.Parse(data)
		if err != nil {
			t.Fatal(err)
		}
		if !bytes.Equal(mt.Marshal(m), data) {
			t.Errorf("V%d changes as it is read", version)
		}
		call, err := m.Call("SubtensorModule", "set_weights", metadata.Fields{"netuid": 1, "dests": []int{2}, "weights": []int{3}, "version_key": 4})
		if got := hex.EncodeToString(call); err != nil || got != "2d1901000402000403000400000000000000" {
			t.Errorf("V%d: the call is %s, %v", version, got, err)
		}
		for name, bad := range map[string][]byte{"short": data[:len(data)-1], "long": append(data, 0), "V17": append([]byte("meta\x11"), data[5:]...)} {
			if _, err := metadata.Parse(bad); err == nil {
				t.Errorf("V%d: %s metadata was accepted", version, name)
			}
		}
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestEncodeRefusesWhatDoesNotFit(t *testing.T) {
	u8 := mt.Uint(8)
	for want, c := range map[string]struct {
		*metadata.Type
		value any
	}{
		"256 does not fit":       {mt.Compact(mt.Tuple(u8)), 256},
		"does not take a int":    {u8, -1},
		"does not take a number": {mt.List(u8), 1},
		"a list of 1":            {mt.Array(2, u8), []byte{1}},
		"takes 1 fields, not 2":  {mt.Struct("a", u8), metadata.Fields{"a": 1, "b": 2}},
		"no variant B":           {mt.Enum(0, "A"), metadata.Variant{Name: "B"}},
		"A: the data ends early": {mt.Enum(0, "A", mt.Tuple(u8)), metadata.Variant{Name: "A"}},
		"left over":              {u8, metadata.Encoded{1, 2}},
	} {
		if _, err := metadata.Encode(c.Type, c.value); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAValueGivesOnlyWhatItHas(t *testing.T) {
	bits := &metadata.Type{Kind: metadata.Bits, Elem: mt.Uint(16)}
	record := mt.Struct("bits", bits, "index", mt.Compact(mt.Tuple()), "big", mt.Uint(128), "small", mt.Tuple(mt.Compact(mt.Uint(32))))
	data := must(hex.DecodeString("44ffff0100" + strings.Repeat("ff", 16) + "02000400"))
	var d metadata.Decoder
	if got := d.Decode(record, data).Field("small").Uint(); got != 65536 || d.Err() != nil {
		t.Fatalf("got %d, %v", got, d.Err())
	}
	for want, ask := range map[string]func(metadata.Value){
		"no field other": func(v metadata.Value) { v.Field("other").Field("deeper").Uint() },
		"no field 4":     func(v metadata.Value) { v.At(4) },
		"64 bits":        func(v metadata.Value) { v.Field("big").Uint() },
		"16 bits":        func(v metadata.Value) { v.Field("small").Uint16() },
		"not a list":     func(v metadata.Value) { v.Field("big").At(0) },
		"not a number":   func(v metadata.Value) { v.Uint() },
		"not an enum":    func(v metadata.Value) { v.Variant() },
		"not bytes":      func(v metadata.Value) { v.Bytes32() },
		"neither true":   func(v metadata.Value) { v.Bool() },
	} {
		var d metadata.Decoder
		if ask(d.Decode(record, data)); d.Err() == nil || !strings.Contains(d.Err().Error(), want) {
			t.Errorf("got %v, want %q", d.Err(), want)
		}
	}
}

func TestEndlessTypesAreRefused(t *testing.T) {
	itself, nested, wide := mt.Tuple(nil), mt.List(nil), mt.Tuple()
	itself.Fields[0].Type, nested.Elem = itself, nested
	for range 60 {
		wide = mt.Tuple(wide, wide)
	}
	for name, c := range map[string]struct {
		*metadata.Type
		data []byte
	}{
		"its own field":           {itself, nil},
		"lists in lists":          {nested, append(bytes.Repeat([]byte{4}, 1_000_000), 0)},
		"2^60 empty tuples":       {wide, nil},
		"a huge array of nothing": {mt.Array(1<<31, mt.Array(1<<31, mt.Tuple())), nil},
		"a huge list of nothing":  {mt.List(mt.Tuple()), []byte{0xfe, 0xff, 0xff, 0xff}},
	} {
		var d metadata.Decoder
		if d.Decode(c.Type, c.data); d.Err() == nil {
			t.Errorf("%s was decoded", name)
		}
	}
	if _, err := metadata.Encode(itself, 1); err == nil {
		t.Error("its own field was encoded")
	}
}

// allocatesLittle fails if work allocates out of proportion to its input.
func allocatesLittle(t *testing.T, input int, work func()) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > 1<<20+200*uint64(input) {
		t.Errorf("%d bytes of input took %d", input, used)
	}
}

// small has every part of metadata in few bytes, so that a fuzzer's changes reach them all.
func small(version int) []byte {
	u8, call := mt.Uint(8), mt.Enum(0)
	*call = *mt.Enum(0, "leaf", mt.Struct("n", mt.Compact(u8), "b", &metadata.Type{Kind: metadata.Bits, Elem: u8}), "more", mt.Tuple(mt.List(call), mt.Array(2, u8)))
	return mt.Marshal(&metadata.Metadata{
		Version: version, APIs: map[string]*metadata.Type{"A_b": call},
		Extrinsic: metadata.Extrinsic{Versions: []byte{4}, Address: u8, Call: call, Signature: u8, Extensions: []metadata.Extension{{Name: "E", Extra: u8, Implicit: u8}}},
		Pallets: map[string]*metadata.Pallet{"P": {
			Calls: call, Errors: call, Constants: map[string]metadata.Constant{"C": {Type: u8, Data: []byte{1}}},
			Storage: map[string]*metadata.Item{"I": {Type: call, Keys: mt.Tuple(u8, u8).Fields, Hashers: []byte{2, 6}}},
		}},
	})
}

// FuzzDecode decodes any bytes by any metadata that parses.
func FuzzDecode(f *testing.F) {
	for version := metadata.OldestVersion; version <= metadata.NewestVersion; version++ {
		f.Add(small(version), []byte{1, 4, 0, 4, 4, 1, 7, 7})
	}
	f.Add([]byte("meta\x10\xfe\xff\xff\xff"), []byte{})
	f.Fuzz(func(t *testing.T, description, data []byte) {
		var m *metadata.Metadata
		allocatesLittle(t, len(description), func() { m, _ = metadata.Parse(description) })
		if m == nil {
			return
		}
		var d metadata.Decoder
		var v metadata.Value
		allocatesLittle(t, 0, func() { v = d.Decode(m.Extrinsic.Call, data) })
		if d.Err() == nil && !bytes.Equal(v.Raw(), data) {
			t.Errorf("%x reads as %x", data, v.Raw())
		}
		_, body := v.Variant()
		body.Uint()
		body.Bool()
		body.Bytes()
		body.At(0).Field("n").Bytes32()
		_, _ = m.Call("P", "more", metadata.Fields{"": data})
		if item := m.Item("P", "I"); item != nil {
			_, _ = item.Key(1, data)
			new(metadata.Decoder).LastKey(item, data)
		}
	})
}

package scale_test

import (
	"bytes"
	"encoding/hex"
	"math"
	"testing"

	"skillforest/internal/bittensor/scale"
)

func reader(text string) *scale.Reader {
	data, _ := hex.DecodeString(text)
	return scale.NewReader(data)
}

func TestCompact(t *testing.T) {
	for n, want := range map[uint64]string{
		0: "00", 63: "fc", 64: "0101", 16383: "fdff", 16384: "02000100", 1<<30 - 1: "feffffff",
		1 << 30: "0300000040", 1 << 32: "070000000001", math.MaxUint64: "13ffffffffffffffff",
	} {
		r, skipped := reader(want), reader(want)
		skipped.SkipCompact()
		if got := hex.EncodeToString(scale.AppendCompact(nil, n)); got != want || r.Compact() != n || r.Finish() != nil || skipped.Finish() != nil {
			t.Errorf("%d is %s, want %s; %v, %v", n, got, want, r.Err(), skipped.Err())
		}
	}
}

func TestBadBytesFailAndReadAsZero(t *testing.T) {
	compact := (*scale.Reader).Compact
	for text, read := range map[string]func(*scale.Reader) uint64{
		"":                     compact,
		"0500":                 compact, // 1, padded
		"03ff000000":           compact,
		"02ff":                 compact,
		"17010000000000000001": compact,
		"010000000000000001":   func(r *scale.Reader) uint64 { return r.Uint(9) },
		"0800000000000000":     func(r *scale.Reader) uint64 { return uint64(r.Count(4)) },
		"13ffffffffffffffff00": func(r *scale.Reader) uint64 { return uint64(len(r.Bytes())) },
		"0207":                 func(r *scale.Reader) uint64 { r.Bool(); return r.Uint(1) },
	} {
		if r := reader(text); read(r) != 0 || r.Err() == nil {
			t.Errorf("%s was accepted", text)
		}
	}
	if reader("00").Finish() == nil {
		t.Error("a byte was left over unnoticed")
	}
}

// Whatever is read without error is written back as the same bytes.
func FuzzReader(f *testing.F) {
	f.Add([]byte{0x01, 0x01, 0x08, 'h', 'i', 1, 2, 3, 4})
	f.Add([]byte{0xff, 0xff, 0xff})
	f.Fuzz(func(t *testing.T, data []byte) {
		r := scale.NewReader(data)
		again := scale.AppendUint(scale.AppendBytes(scale.AppendCompact(nil, r.Compact()), r.Bytes()), r.Uint(4), 4)
		if again = append(again, r.Rest()...); r.Err() == nil && !bytes.Equal(again, data) {
			t.Errorf("%x came back as %x", data, again)
		}
	})
}

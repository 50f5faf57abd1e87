package textfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// ErrBinary is Decode's only error.
var ErrBinary = errors.New("is not a text file, or holds NUL bytes; save it as plain text, in UTF-8")

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Decode returns data as valid UTF-8 with LF line ends and no byte-order mark.
// It reads UTF-8 and UTF-16, with or without a mark, and failing those Windows-1252.
func Decode(data []byte) (string, error) {
	text, ok := toUTF8(data)
	if !ok || strings.ContainsRune(text, 0) {
		return "", ErrBinary
	}
	return lineEnds.Replace(strings.TrimLeft(text, "\ufeff")), nil
}

func toUTF8(data []byte) (text string, ok bool) {
	switch {
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}):
		return fromUTF16(data, binary.LittleEndian)
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}):
		return fromUTF16(data, binary.BigEndian)
	case bytes.IndexByte(data, 0) >= 0:
		text, ok = fromUnmarkedUTF16(data)
	case utf8.Valid(data):
		return string(data), true
	default:
		text, ok = fromWindows1252(bytes.TrimPrefix(data, []byte("\ufeff"))), true
	}
	// Almost any bytes decode under a guessed encoding, so the result must look like text.
	return text, ok && !strings.ContainsFunc(text, unlikelyInText)
}

func unlikelyInText(r rune) bool {
	return r == utf8.RuneError || r < ' ' && !strings.ContainsRune("\t\n\v\f\r\x1b", r)
}

func fromUTF16(data []byte, order binary.ByteOrder) (text string, ok bool) {
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = order.Uint16(data[2*i:])
	}
	runes := utf16.Decode(units)
	return string(runes), len(data)%2 == 0 && slices.Equal(utf16.Encode(runes), units)
}

// fromUnmarkedUTF16 finds the byte order from the zero halves of ASCII characters.
func fromUnmarkedUTF16(data []byte) (text string, ok bool) {
	var zeros [2]int
	for i, b := range data {
		if b == 0 {
			zeros[i%2]++
		}
	}
	// Read as UTF-8, ASCII in UTF-16 is half zeros, and other scripts are garbled.
	// Clean text with a few zeros is UTF-8 with a stray NUL.
	garbled := bytes.ContainsFunc(data, func(r rune) bool { return r != 0 && unlikelyInText(r) })
	if !garbled && zeros[0]+zeros[1] < len(data)/4 {
		return "", false
	}
	if zeros[0] > zeros[1] {
		return fromUTF16(data, binary.BigEndian)
	}
	return fromUTF16(data, binary.LittleEndian)
}

// fromWindows1252 decodes every byte, unless data is mostly UTF-8 with a few
// bytes pasted in: then only those, so that one of them does not garble the rest.
func fromWindows1252(data []byte) string {
	wide, stray := 0, 0
	for _, r := range string(data) {
		if r == utf8.RuneError {
			stray++
		} else if r >= utf8.RuneSelf {
			wide++
		}
	}
	var text strings.Builder
	for len(data) > 0 {
		r, n := utf8.DecodeRune(data)
		if n == 1 || wide <= stray {
			r, n = charmap.Windows1252.DecodeByte(data[0]), 1
		}
		text.WriteRune(r)
		data = data[n:]
	}
	return text.String()
}

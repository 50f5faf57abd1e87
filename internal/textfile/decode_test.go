package textfile

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"unicode/utf16"
	"unicode/utf8"
)

func inUTF16(order binary.AppendByteOrder, text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestDecode(t *testing.T) {
	const text, chinese = "Zoë’s café 📚\nend\n", "说明：支付之前，先核对发票上的账户是否一致。\n"
	le, be := binary.LittleEndian, binary.BigEndian
	for _, tt := range []struct{ name, data, want string }{
		{"empty", "", ""},
		{"UTF-8", text, text},
		{"UTF-8 with mark", "\ufeff" + text, text},
		{"two marks", "\ufeff\ufeff" + text, text},
		{"line ends", "a\r\nb\rc\n", "a\nb\nc\n"},
		{"control characters in UTF-8", "\x1b[31m\a", "\x1b[31m\a"},
		{"UTF-16LE with mark", inUTF16(le, "\ufeff"+text), text},
		{"UTF-16BE with mark", inUTF16(be, "\ufeff"+text), text},
		{"UTF-16LE", inUTF16(le, text), text},
		{"UTF-16BE", inUTF16(be, text), text},
		{"UTF-16LE Chinese", inUTF16(le, "# "+chinese), "# " + chinese},
		{"UTF-16 CRLF", inUTF16(le, "a\r\nb"), "a\nb"},
		{"Windows-1252", "Zo\xeb\x92s \x80 \x93CAF\xc9\x94", "Zoë’s € “CAFÉ”"},
		{"one pasted byte", "Zoë’s caf\xe9", "Zoë’s café"},
	} {
		if got, err := Decode([]byte(tt.data)); got != tt.want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", tt.name, got, err, tt.want)
		}
	}
}

func TestDecodeRefusesBinary(t *testing.T) {
	for name, data := range map[string]string{
		"PNG":            "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR",
		"zip":            "PK\x03\x04\x14\x00\x00\x00\x08\x00",
		"ELF":            "\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00",
		"no zeros":       "\x1f\x8b\x08\x08\xff\x03",
		"UTF-32":         "\xff\xfe\x00\x00a\x00\x00\x00",
		"cut UTF-16":     "\xff\xfea\x00b",
		"lone surrogate": "\xff\xfe\x00\xd8a\x00",
		"stray NUL":      "name = 1\n\x00",
	} {
		if got, err := Decode([]byte(data)); !errors.Is(err, ErrBinary) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{"a\r\n", "\xff\xfea\x00", "\x00a\x00\n", "caf\xe9", "\ufeffé"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		text, err := Decode(data)
		if err != nil {
			return
		}
		if !utf8.ValidString(text) || strings.ContainsAny(text, "\r\x00") {
			t.Fatalf("got %q", text)
		}
		for _, saved := range []string{text, inUTF16(binary.LittleEndian, "\ufeff"+text)} {
			if again, err := Decode([]byte(saved)); again != text || err != nil {
				t.Fatalf("%q saved as %q gives %q, %v", text, saved, again, err)
			}
		}
	})
}

func TestRead(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := errors.Join(
		os.WriteFile("four", []byte("ab\r\n"), 0o644),
		os.WriteFile("five", []byte("abcde"), 0o644),
		os.WriteFile("zeros", []byte{0, 0}, 0o644),
		syscall.Mkfifo("pipe", 0o644),
	); err != nil {
		t.Fatal(err)
	}
	if got, err := Read("four", 4); got != "ab\n" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	for path, want := range map[string]string{
		"five":  "five: is larger than the limit of 4 bytes",
		"zeros": "zeros: is not a text file",
		"pipe":  "pipe: is a pipe",
		".":     ".: is a folder",
		"none":  "none: no such file or directory; check the path",
	} {
		if _, err := Read(path, 4); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := Read(filepath.Join("no", "file"), 4); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("%v does not match fs.ErrNotExist", err)
	}
}

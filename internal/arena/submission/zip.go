package submission

import (
	"archive/zip"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"math"
	"path"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"skillforest/internal/textfile"
)

const (
	// maxZipIndexBytes bounds the list of names, which is read whole before any can be counted.
	maxZipIndexBytes = 16 << 20

	zipEncrypted   = 1      // a flag
	zipUnicodeName = 0x7075 // an extra field: a version, the CRC of the other name, and the name in UTF-8
)

var errZipIndex = fmt.Errorf("its list of names is larger than the limit of %s; leave out what is not needed", textfile.Size(maxZipIndexBytes))

// A rationed reader gives only so many bytes of a zip's index.
type rationed struct {
	io.ReaderAt
	left int64
}

func (r *rationed) ReadAt(p []byte, offset int64) (int, error) {
	if r.left -= int64(len(p)); r.left < 0 {
		return 0, errZipIndex
	}
	return r.ReaderAt.ReadAt(p, offset)
}

func (a *archive) walkZip(r io.ReaderAt, size int64) (walk, error) {
	source := &rationed{r, maxZipIndexBytes}
	z, err := zip.NewReader(source, size)
	if errors.Is(err, errZipIndex) {
		return nil, err
	} else if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // the listing words that better
		return nil, damaged(err)
	}
	source.left = math.MaxInt64
	return func(visit func(entry) error) error {
		for _, f := range z.File {
			if err := visit(a.zipEntry(f)); err != nil {
				return err
			}
		}
		return nil
	}, nil
}

func (a *archive) zipEntry(f *zip.File) entry {
	// Windows PowerShell writes backslashes between a path's parts.
	e := entry{name: strings.ReplaceAll(a.zipName(f), `\`, "/"), size: int64(min(f.UncompressedSize64, math.MaxInt64))}
	switch mode := f.Mode(); {
	case mode.IsDir(), strings.HasSuffix(e.name, "/"):
		e.kind = folderEntry
	case mode.Type() == fs.ModeSymlink:
		e.kind = linkEntry
		if target := make([]byte, min(e.size, maxPathBytes)); f.CompressedSize64 <= 2*maxPathBytes && readZipped(f, target) == nil {
			e.target = linkTarget(path.Dir(e.name), string(target))
		}
	case !mode.IsRegular():
		e.kind = specialEntry
	default:
		e.read = func(data []byte) error { return readZipped(f, data) }
	}
	return e
}

// readZipped fills data with f, and fails if f has more or other bytes than it states.
func readZipped(f *zip.File, data []byte) error {
	// Deflate adds little even to noise. Entries that overlap could otherwise each read the whole file.
	const slackBytes = 1024
	switch {
	case f.Flags&zipEncrypted != 0:
		return errors.New("is encrypted; pack it without a password")
	case f.CompressedSize64 > 2*uint64(len(data))+slackBytes:
		return damaged(zip.ErrFormat)
	}
	r, err := f.Open()
	if errors.Is(err, zip.ErrAlgorithm) {
		return errors.New("is compressed by a method other than Deflate; pack it as a plain zip")
	} else if err != nil {
		return damaged(err)
	}
	defer r.Close()
	if _, err := io.ReadFull(r, data); err != nil {
		return damaged(err)
	}
	// The sum is checked at the end.
	if _, err := io.ReadFull(r, make([]byte, 1)); err == nil {
		return damaged(zip.ErrFormat)
	} else if !errors.Is(err, io.EOF) {
		return damaged(err)
	}
	return nil
}

// zipName decodes a name. Many packers write UTF-8 without saying so, and older
// ones a code page that the archive does not name.
func (a *archive) zipName(f *zip.File) string {
	le := binary.LittleEndian
	for extra := f.Extra; len(extra) >= 4; {
		end := min(4+int(le.Uint16(extra[2:])), len(extra))
		if field := extra[4:end]; le.Uint16(extra) == zipUnicodeName && len(field) > 5 && le.Uint32(field[1:]) == crc32.ChecksumIEEE([]byte(f.Name)) {
			return string(field[5:])
		}
		extra = extra[end:]
	}
	if utf8.ValidString(f.Name) {
		return f.Name
	}
	name, _ := charmap.CodePage437.NewDecoder().String(f.Name) // every byte has a character
	a.warn("%s: a name is not UTF-8, and is read as %q, in code page 437; if that is wrong, pack it with UTF-8 names", a.file, name)
	return name
}

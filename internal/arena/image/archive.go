package image

import (
	"archive/tar"
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"regexp"
	"sync"
)

// archive is a source in a tar, perhaps compressed. Nothing in it is unpacked
// under its own name.
type archive struct {
	file       string
	compressed bool
	members    map[string]member
}

type member struct {
	offset, size int64 // in the uncompressed tar
	// link names another member. docker save writes one for a repeated layer.
	link string
	// document is the content, if that is small and looks like JSON.
	document []byte
}

var imageMember = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(` + layoutMarker + `|(blobs/sha256/|sha256:)[0-9a-f]{64}|[0-9a-f]{64}(/layer\.tar|/VERSION|\.tar|\.tar\.gz))$`)
})

// isArchive judges by the first names, since the manifest usually comes last.
func isArchive(file string) bool {
	f, err := os.Open(file)
	if err != nil {
		return false
	}
	defer f.Close()
	plain, _, err := decompress(f)
	if err != nil {
		return false
	}
	defer plain.Close()
	entries := tar.NewReader(io.LimitReader(plain, sniffBytes))
	for range sniffEntries {
		header, err := entries.Next()
		if err != nil {
			return false
		}
		if imageMember().MatchString(path.Clean(header.Name)) {
			return true
		}
	}
	return false
}

func indexArchive(ctx context.Context, file string) (*archive, error) {
	f, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	plain, compressed, err := decompress(f)
	if err != nil {
		return nil, damaged(err)
	}
	defer plain.Close()
	a := &archive{file: file, compressed: compressed, members: map[string]member{}}
	if compressed {
		left := int64(maxBytes)
		return a, a.index(metered{ctx, plain, &left}, func() int64 { return maxBytes - left })
	}
	// Given the file itself, the tar reader seeks past the layers.
	if _, err := f.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	return a, a.index(f, func() int64 {
		offset, _ := f.Seek(0, io.SeekCurrent)
		return offset
	})
}

func (a *archive) index(r io.Reader, offset func() int64) error {
	entries := tar.NewReader(r)
	room := int64(maxArchiveDocumentBytes)
	for range maxArchiveEntries + 1 {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return damaged(err)
		}
		if err := checkLengths(header); err != nil {
			return err
		}
		name := path.Clean(header.Name)
		switch header.Typeflag {
		case tar.TypeSymlink:
			a.members[name] = member{link: path.Join(path.Dir(name), header.Linkname)}
		case tar.TypeLink:
			a.members[name] = member{link: path.Clean(header.Linkname)}
		case tar.TypeReg:
			m := member{offset: offset(), size: header.Size}
			if m.size <= min(room, maxDocumentBytes) {
				if m.document, err = readIfJSON(entries); err != nil {
					return damaged(err)
				}
				room -= int64(len(m.document))
			}
			a.members[name] = m
		}
	}
	return fmt.Errorf("the archive has more than %d entries; save only one image", maxArchiveEntries)
}

func readIfJSON(r io.Reader) ([]byte, error) {
	content := bufio.NewReader(r)
	if first, _ := content.Peek(1); !bytes.ContainsAny(first, "{[") {
		return nil, nil
	}
	return io.ReadAll(content)
}

func (a *archive) open(ctx context.Context, p part) (io.ReadCloser, error) {
	m, found := a.members[path.Clean(p.path)]
	for hops := 0; m.link != "" && hops < maxArchiveLinks; hops++ {
		m, found = a.members[m.link]
	}
	if !found || m.link != "" {
		return nil, missing(p.path)
	}
	if m.document != nil {
		return io.NopCloser(bytes.NewReader(m.document)), nil
	}
	plain, err := a.openAt(ctx, m.offset)
	if err != nil {
		return nil, err
	}
	return readCloser{io.LimitReader(plain, m.size), plain.Close}, nil
}

// openAt gives the uncompressed tar from offset on.
func (a *archive) openAt(ctx context.Context, offset int64) (io.ReadCloser, error) {
	f, err := os.Open(a.file)
	if err != nil {
		return nil, err
	}
	if !a.compressed {
		return readCloser{io.NewSectionReader(f, offset, maxBytes), f.Close}, nil
	}
	plain, _, err := decompress(f)
	if err != nil {
		f.Close()
		return nil, damaged(err)
	}
	r := readCloser{meter(ctx, plain, maxBytes), func() error { return errors.Join(plain.Close(), f.Close()) }}
	if _, err := io.CopyN(io.Discard, r, offset); err != nil {
		r.Close()
		return nil, damaged(err)
	}
	return r, nil
}

// inflate copies a compressed archive to file, or each layer would cost a
// pass over all that comes before it.
func (a *archive) inflate(ctx context.Context, file string) (*archive, error) {
	plain, err := a.openAt(ctx, 0)
	if err != nil {
		return nil, err
	}
	defer plain.Close()
	f, err := os.Create(file)
	if err != nil {
		return nil, err
	}
	_, err = io.Copy(f, plain)
	return &archive{file: file, members: a.members}, errors.Join(err, f.Close())
}

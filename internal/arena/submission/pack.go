package submission

import (
	"archive/zip"
	"bytes"
	"fmt"
	"maps"
	"slices"
	"time"
)

// Pack gives the package as a zip that reads back with the same digest. The same
// files give the same bytes.
func (s *Submission) Pack() ([]byte, error) {
	files := s.Files
	switch {
	case len(files) > 0:
	case s.Builtin != "":
		files = map[string][]byte{ManifestFile: builtinManifest(s.Builtin)}
	default:
		return nil, fmt.Errorf("%s is a deployed agent or an image, and has no files to pack; name its program, or a folder with %s", s.Name, ManifestFile)
	}
	var packed bytes.Buffer
	z := zip.NewWriter(&packed)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)}
		header.SetMode(unpackedMode)
		w, err := z.CreateHeader(header)
		if err == nil {
			_, err = w.Write(files[name])
		}
		if err != nil {
			return nil, fmt.Errorf("pack %s: %w", s.Name, err)
		}
	}
	if err := z.Close(); err != nil {
		return nil, fmt.Errorf("pack %s: %w", s.Name, err)
	}
	read := FromArchive
	if s.Kind.isBundle() {
		read = func(data []byte) (*Submission, error) { return BundleFromArchive(s.Kind, data) }
	}
	if back, err := read(packed.Bytes()); err != nil || back.Digest != s.Digest {
		return nil, fmt.Errorf("%s would not read back from a zip as it is; rename any file that has a backslash in its name, or a name that packages leave out", s.Name)
	}
	return packed.Bytes(), nil
}

// FromArchive reads a zip or a tar in memory, under the limits of any package.
// Nothing in it touches the disk.
func FromArchive(data []byte) (*Submission, error) {
	const file = "the package"
	s := &Submission{Warnings: []string{}}
	a := &archive{file: file, warn: s.warn, entries: map[string]entry{}}
	var err error
	if s.Files, err = a.read(bytes.NewReader(data), int64(len(data))); err != nil {
		return nil, lineError{fmt.Errorf("%s: %w", file, err)}
	}
	// The folders around it give it no name, as they are no part of its digest.
	if err := s.fromFiles(origin{dir: file}); err != nil {
		return nil, lineError{err}
	}
	return s, nil
}

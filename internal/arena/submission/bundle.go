package submission

import (
	"bytes"
	"fmt"
	"os"
	"strings"

	"skillforest/internal/textfile"
)

// A bundle is a package of any Kind but Agent and Skill. It has a package's limits and
// digest, and its files mean nothing here: the challenge that names the kind reads them.
func (k Kind) isBundle() bool { return k != Agent && k != Skill }

// NewBundle takes files by slash path. Folders around them all are dropped, as in an archive.
func NewBundle(kind Kind, files map[string][]byte) *Submission {
	for top := commonTop(files); top != ""; top = commonTop(files) {
		inner := make(map[string][]byte, len(files))
		for p, data := range files {
			inner[p[len(top):]] = data
		}
		files = inner
	}
	return &Submission{Kind: kind, Name: string(kind), Version: DefaultVersion, Digest: digest(kind, files), Warnings: []string{}, Files: files}
}

func commonTop(files map[string][]byte) (top string) {
	for p := range files {
		first, _, nested := strings.Cut(p, "/")
		if !nested || top != "" && top != first+"/" {
			return ""
		}
		top = first + "/"
	}
	return top
}

// LoadBundle reads a folder, an archive, or one other file.
func LoadBundle(kind Kind, path string) (*Submission, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, textfile.PathError(path, err)
	}
	switch {
	case info.IsDir():
		return readBundle(kind, path, func(warn func(string, ...any)) (map[string][]byte, error) { return readFolder(path, warn) })
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s: is a pipe, socket or device; name a regular file or a folder", path)
	case info.Size() > maxArchiveBytes:
		return nil, fmt.Errorf("%s: is larger than the limit of %s; leave out what is not needed", path, textfile.Size(maxArchiveBytes))
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, textfile.PathError(path, err)
	} else if archiveEnding.MatchString(path) {
		return bundleFromArchive(kind, path, data)
	}
	return NewBundle(kind, map[string][]byte{info.Name(): data}), nil
}

// BundleFromArchive is FromArchive for a bundle.
func BundleFromArchive(kind Kind, data []byte) (*Submission, error) {
	return bundleFromArchive(kind, "the package", data)
}

func bundleFromArchive(kind Kind, file string, data []byte) (*Submission, error) {
	return readBundle(kind, file, func(warn func(string, ...any)) (map[string][]byte, error) {
		files, err := (&archive{file: file, warn: warn, entries: map[string]entry{}}).read(bytes.NewReader(data), int64(len(data)))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		return files, nil
	})
}

func readBundle(kind Kind, where string, read func(warn func(string, ...any)) (map[string][]byte, error)) (*Submission, error) {
	warned := &Submission{Warnings: []string{}}
	files, err := read(warned.warn)
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("%s: holds no files; name the folder or archive that has the entry", where)
	}
	if err != nil {
		return nil, lineError{err}
	}
	s := NewBundle(kind, files)
	s.Warnings = warned.Warnings
	return s, nil
}

// Label sets the name and version that a bundle states, in a form that is safe to show.
func (s *Submission) Label(name, version string) {
	if name = s.label("name", name); name != "" {
		s.Name = name
	}
	s.setVersion(version)
}

package submission

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"golang.org/x/text/unicode/norm"
)

// The forms of an agent that lives elsewhere.
const (
	FormImage = "image"
	FormURL   = "url"
)

// Foreign returns an agent that has no package. identity is an image's ID for
// FormImage, and an address for FormURL; it becomes Image or URL.
func Foreign(name, form, identity string) *Submission {
	s := &Submission{Kind: Agent, Version: DefaultVersion, Digest: foreignDigest(form, identity), Warnings: []string{}}
	s.Name = s.label("name", name)
	switch form {
	case FormImage:
		s.Image = identity
	case FormURL:
		s.URL = identity
	}
	return s
}

// FromFiles reads a package that is held in memory, by slash path, as Load
// reads a folder of those files. The result shares their contents.
func FromFiles(files map[string][]byte) (*Submission, error) {
	s := &Submission{Warnings: []string{}}
	var err error
	if s.Files, err = keep(files); err != nil {
		return nil, lineError{fmt.Errorf("the package: %w", err)}
	}
	if err := s.fromFiles(origin{dir: "the package"}); err != nil {
		return nil, lineError{err}
	}
	return s, nil
}

// keep returns those of files that a folder of them would give as a package.
func keep(files map[string][]byte) (map[string][]byte, error) {
	paths := slices.Sorted(maps.Keys(files))
	if i := slices.IndexFunc(paths, func(p string) bool { return !fs.ValidPath(p) || p == "." }); i >= 0 {
		return nil, fmt.Errorf("the path %q does not lead into the package; remove it", paths[i])
	}
	var members []member
	for _, p := range withoutLitter(paths) {
		members = append(members, member{path: p, size: int64(len(files[p]))})
	}
	if err := checkMembers(members); err != nil {
		return nil, err
	}
	kept := make(map[string][]byte, len(members))
	for _, m := range members {
		kept[norm.NFC.String(m.path)] = files[m.path]
	}
	return kept, nil
}

package submission

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"skillforest/internal/textfile"
)

const (
	// maxArchiveBytes bounds the file, and a tar once decompressed, with the litter in it.
	maxArchiveBytes = 512 << 20
	maxPathBytes    = 1024         // of a name in an archive, or a link's target
	maxArchiveDepth = 2 * maxDepth // with the folders around the package
	maxLinkHops     = 8
)

var (
	archiveEnding = regexp.MustCompile(`(?i)\.(zip|skill|gepx|tar|tgz|tar\.gz)$`)
	rooted        = regexp.MustCompile(`^(/|[A-Za-z]:/)`)
)

type entryKind int

const (
	fileEntry entryKind = iota
	folderEntry
	linkEntry
	specialEntry
)

// An entry is one item of an archive.
type entry struct {
	name   string // with slashes, as the archive gives it
	kind   entryKind
	size   int64
	target string // a link's, from the top of the archive; "" if it is absolute
	// read fills data with a file's content. It works only until the next entry.
	read func(data []byte) error
}

// A walk visits an archive's entries in order. It is run twice, so that no
// content is kept before the listing has passed every limit.
type walk func(visit func(entry) error) error

func loadArchive(file string) (*Submission, error) {
	f, err := os.Open(file)
	if err != nil {
		return nil, textfile.PathError(file, err)
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, textfile.PathError(file, err)
	}
	return fromArchive(file, f, info.Size())
}

func fromArchive(file string, r io.ReaderAt, size int64) (*Submission, error) {
	s := &Submission{Warnings: []string{}}
	a := &archive{file: file, warn: s.warn, entries: map[string]entry{}}
	var err error
	if s.Files, err = a.read(r, size); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	from := origin{dir: filepath.Join(file, a.top), name: archiveEnding.ReplaceAllString(filepath.Base(file), "")}
	if a.top != "" {
		from.name, from.isFolder = path.Base(a.top), true
	}
	return s, s.fromFiles(from)
}

// An archive lists a package in a zip or a tar. Nothing in it touches the disk.
type archive struct {
	file    string
	warn    func(format string, args ...any)
	entries map[string]entry // by clean name, without litter
	names   []string         // of entries, in order
	top     string           // the folders around the package, with a final slash
}

func (a *archive) read(r io.ReaderAt, size int64) (map[string][]byte, error) {
	if size > maxArchiveBytes {
		return nil, fmt.Errorf("is larger than the limit of %s; leave out what is not needed", textfile.Size(maxArchiveBytes))
	}
	entries, err := a.open(r, size)
	if err != nil {
		return nil, err
	}
	if err := a.list(entries); err != nil {
		return nil, err
	}
	a.findTop()
	members, err := a.members()
	if err != nil {
		return nil, err
	}
	contents := map[string][]byte{}
	for _, m := range members {
		contents[a.top+m.from] = nil
	}
	err = entries(func(e entry) error {
		name := path.Clean(e.name)
		if data, wanted := contents[name]; !wanted || data != nil {
			return nil
		}
		contents[name] = make([]byte, a.entries[name].size)
		if e.kind != fileEntry {
			return errors.New("changed while it was being read; stop what writes to it, and run again")
		}
		if err := e.read(contents[name]); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return nil
	})
	files := make(map[string][]byte, len(members))
	for _, m := range members {
		files[norm.NFC.String(m.path)] = contents[a.top+m.from]
	}
	return files, err
}

// open goes by content, since browsers decompress a download and keep its name.
func (a *archive) open(r io.ReaderAt, size int64) (walk, error) {
	const tarMagicAt = 257
	head := make([]byte, tarMagicAt+len("ustar"))
	n, _ := r.ReadAt(head, 0) // a short file matches less
	switch head = head[:n]; {
	case bytes.HasSuffix(head, []byte("ustar")):
		return walkTar(r, size, false), nil
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		return walkTar(r, size, true), nil
	case bytes.HasPrefix(head, []byte("PK")):
		return a.walkZip(r, size)
	}
	return nil, errors.New("is not a zip, a tar or a gzipped tar, whatever its name; download or pack it again")
}

func damaged(err error) error {
	return fmt.Errorf("is damaged or cut short (%w); download or pack it again", err)
}

func (a *archive) list(entries walk) error {
	listed := 0
	return entries(func(e entry) error {
		name := path.Clean(e.name)
		old, seen := a.entries[name]
		switch listed++; {
		case listed > maxListed:
			return fmt.Errorf("has more than the limit of %d files and folders; leave out what is not needed", maxListed)
		case len(e.name) > maxPathBytes:
			return fmt.Errorf("the path %.80q… is longer than the limit of %d bytes; shorten it", e.name, maxPathBytes)
		case rooted.MatchString(e.name), slices.Contains(strings.Split(e.name, "/"), ".."):
			return fmt.Errorf("the path %q leads out of the archive; pack the folder from its parent, by a relative path", e.name)
		case name == ".", InLitter(name), seen && old.kind == folderEntry && e.kind == folderEntry:
			return nil
		case strings.Count(name, "/") >= maxArchiveDepth:
			return checkPath(name)
		case seen:
			return fmt.Errorf("holds %q twice, and unpackers differ on which counts; pack it afresh", name)
		}
		e.read = nil
		a.entries[name], a.names = e, append(a.names, name)
		return nil
	})
}

// findTop goes down through folders that are all that their parent holds.
func (a *archive) findTop() {
	held := slices.DeleteFunc(slices.Clone(a.names), func(name string) bool { return a.entries[name].kind == folderEntry })
	for len(held) > 0 {
		first, _, nested := strings.Cut(held[0][len(a.top):], "/")
		next := a.top + first + "/"
		if !nested || slices.ContainsFunc(held, func(name string) bool {
			return !strings.HasPrefix(name, next) || isGEPFile(name[len(a.top):])
		}) {
			return
		}
		a.top = next
	}
}

// members lists the package as a folder of the same entries would.
func (a *archive) members() ([]member, error) {
	var paths, links []string
	for _, name := range a.names {
		if p, ok := strings.CutPrefix(name, a.top); ok {
			paths = append(paths, p)
		}
	}
	var members []member
	for _, p := range withoutLitter(paths) {
		switch e := a.entries[a.top+p]; e.kind {
		case fileEntry:
			members = append(members, member{path: p, size: e.size, from: p})
		case linkEntry:
			links = append(links, p)
		case specialEntry:
			a.warn(specialLeftOut, a.show(p))
		}
	}
	members = copyLinks(members, links, a.resolve, func(link string) { a.warn(linkLeftOut, a.show(link)) })
	return members, checkMembers(members)
}

func (a *archive) show(p string) string { return filepath.Join(a.file, a.top, p) }

// resolve returns the path in the package that a link leads to, by the listing alone.
func (a *archive) resolve(link string) (string, bool) {
	p := a.top + link
	for range maxLinkHops + 1 {
		at := p
		for at != "." && at != "/" && a.entries[at].kind != linkEntry {
			at = path.Dir(at)
		}
		switch e := a.entries[at]; {
		case e.kind != linkEntry:
			return strings.CutPrefix(p, a.top)
		case e.target == "":
			return "", false
		default:
			p = path.Join(e.target, p[len(at):])
		}
	}
	return "", false
}

// linkTarget returns where a link that lies in dir points, from the top of the archive.
func linkTarget(dir, target string) string {
	if target == "" || len(target) > maxPathBytes || rooted.MatchString(target) {
		return ""
	}
	return path.Join(dir, target)
}

package submission

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/text/unicode/norm"

	"skillforest/internal/textfile"
)

// maxListed bounds the names looked at. It is well above maxFiles, so that an
// error can name the largest offender rather than the first.
const maxListed = 50_000

// A folder lists a package on disk.
type folder struct {
	dir     string   // as the user typed it
	root    *os.Root // no read leaves it, even if a link appears after the listing
	warn    func(format string, args ...any)
	listed  int
	members []member
	links   []string
}

// readFolder returns the files of the package in dir.
func readFolder(dir string, warn func(string, ...any)) (map[string][]byte, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, textfile.PathError(dir, err)
	}
	defer root.Close()
	f := &folder{dir: dir, root: root, warn: warn}
	if err := f.list("."); err != nil {
		return nil, err
	}
	f.resolveLinks()
	if err := checkMembers(f.members); err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	if f.listed > maxListed {
		return nil, fmt.Errorf("%s: has more than the limit of %d files and folders; move what is not needed out of it", dir, maxListed)
	}
	files := make(map[string][]byte, len(f.members))
	for _, m := range f.members {
		if files[norm.NFC.String(m.path)], err = f.read(m); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func (f *folder) show(p string) string { return filepath.Join(f.dir, p) }

// list adds what the subfolder dir holds. It stops early, with no error, beyond maxListed.
func (f *folder) list(dir string) error {
	if err := checkPath(dir); err != nil {
		return fmt.Errorf("%s: %w", f.dir, err)
	}
	entries, err := readDir(f.root.FS(), dir)
	if err != nil {
		return textfile.PathError(f.show(dir), err)
	}
	switch names := listingOf(entries); {
	case dir != "." && (names.isVirtualenv() || names.isRun()):
		return nil
	case names.isVirtualenv():
		return fmt.Errorf("%s: is itself a virtualenv; make that in a subfolder, such as .venv", f.dir)
	case names.isRun(): // written with --out into the package's own folder
		entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return slices.Contains(runFiles, e.Name()) })
	}
	for _, e := range entries {
		if f.listed++; f.listed > maxListed {
			return nil
		}
		if err := f.add(path.Join(dir, e.Name()), e); err != nil {
			return err
		}
	}
	return nil
}

func (f *folder) add(p string, e fs.DirEntry) error {
	switch {
	case isLitter(e.Name()):
	case e.IsDir():
		return f.list(p)
	case e.Type() == fs.ModeSymlink:
		f.links = append(f.links, p)
	case !e.Type().IsRegular():
		f.warn(specialLeftOut, f.show(p))
	default:
		info, err := e.Info()
		if err != nil {
			return textfile.PathError(f.show(p), err)
		}
		f.members = append(f.members, member{path: p, size: info.Size(), from: p})
	}
	return nil
}

func (f *folder) resolveLinks() {
	top := realPath(f.dir)
	resolve := func(link string) (string, bool) { return strings.CutPrefix(realPath(f.show(link)), top+"/") }
	f.members = copyLinks(f.members, f.links, resolve, func(link string) { f.warn(linkLeftOut, f.show(link)) })
}

// realPath returns p as an absolute path with no links, or "" if it leads nowhere.
func realPath(p string) string {
	p, err := filepath.Abs(p)
	if err == nil {
		p, err = filepath.EvalSymlinks(p)
	}
	if err != nil {
		return ""
	}
	return p
}

// read returns exactly the bytes that were listed, so the caps hold for a file that grows.
func (f *folder) read(m member) ([]byte, error) {
	// O_NONBLOCK: a pipe swapped in since the listing must not hang the open.
	file, err := f.root.OpenFile(m.from, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, textfile.PathError(f.show(m.from), err)
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() != m.size {
		return nil, fmt.Errorf("%s: changed while it was being read; stop what writes to it, and run again", f.show(m.from))
	}
	data := make([]byte, m.size)
	if _, err := io.ReadFull(file, data); err != nil {
		return nil, textfile.PathError(f.show(m.from), err)
	}
	return data, nil
}

// readDir lists a folder in order of name, up to just beyond maxListed.
func readDir(fsys fs.FS, dir string) ([]fs.DirEntry, error) {
	file, err := fsys.Open(dir)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	lister, ok := file.(fs.ReadDirFile)
	if !ok {
		return nil, syscall.ENOTDIR
	}
	entries, err := lister.ReadDir(maxListed + 1)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, nil
}

package sandbox

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"skillforest/internal/arena/filetree"
)

const (
	noFolder = -1
	permBits = 0o777
)

// level is a folder of the upper layer, beside what had its path before. No
// command is alive while one is read.
type level struct {
	path          string // empty for the root
	upper, before int
	// opaque says that nothing from before shows through.
	opaque bool
	depth  int
}

// entry is a name in a level. A kind of 0 means that nothing has, or had, the name.
type entry struct {
	level
	name     string
	now, was unix.Stat_t
}

func (e *entry) fullPath() string { return e.path + "/" + e.name }

// each visits what commands have touched in the level.
func (l level) each(visit func(*entry) error) error {
	names, err := listAt(l.upper)
	if err == nil && l.opaque && l.before != noFolder {
		var hidden []string
		hidden, err = listAt(l.before)
		names = append(names, hidden...)
	}
	if err != nil {
		return err
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		e := &entry{level: l, name: name}
		if err := cmp.Or(statAt(l.upper, name, &e.now), statAt(l.before, name, &e.was)); err != nil {
			return err
		}
		// A device marks a removal. A pipe or a socket at most hides what was there.
		if kind := kindOf(&e.now); kind != unix.S_IFREG && kind != unix.S_IFDIR && kind != unix.S_IFLNK {
			if e.now.Mode = 0; e.was.Mode == 0 {
				continue
			}
		}
		if err := visit(e); err != nil {
			return err
		}
	}
	return nil
}

// descend is each for an entry that is a folder.
func (e *entry) descend(visit func(*entry) error) error {
	if e.depth >= maxScratchDepth {
		return fmt.Errorf("%w: %.100q is more than %d folders deep", filetree.ErrTooLarge, e.path, maxScratchDepth)
	}
	upper, err := openDirAt(e.upper, e.name)
	if err != nil {
		return err
	}
	defer upper.Close()
	below := level{path: e.fullPath(), upper: int(upper.Fd()), before: noFolder, depth: e.depth + 1}
	if kindOf(&e.was) == unix.S_IFDIR {
		before, err := openDirAt(e.before, e.name)
		if err != nil {
			return err
		}
		defer before.Close()
		mark := []byte{0}
		_, _ = unix.Fgetxattr(below.upper, opaqueAttribute, mark)
		below.before, below.opaque = int(before.Fd()), e.opaque || mark[0] == 'y'
	}
	return below.each(visit)
}

func listAt(fd int) ([]string, error) {
	dir, err := openDirAt(fd, ".")
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Readdirnames(0)
}

func statAt(dir int, name string, stat *unix.Stat_t) error {
	if dir == noFolder {
		return nil
	}
	if err := unix.Fstatat(dir, name, stat, unix.AT_SYMLINK_NOFOLLOW); !errors.Is(err, unix.ENOENT) {
		return err
	}
	return nil
}

func openAt(dir int, name string) (*os.File, error) {
	fd, err := unix.Openat(dir, name, unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}

func linkAt(dir int, name string) (string, error) {
	target := make([]byte, unix.PathMax)
	n, err := unix.Readlinkat(dir, name, target)
	return string(target[:max(n, 0)]), err
}

func (k *keeper) top() level { return level{upper: k.upper, before: k.before} }

// differ collects the changes that a request asks for.
type differ struct {
	request
	tree  filetree.Tree
	bytes int64
}

func (k *keeper) changes(r request) (filetree.Tree, error) {
	d := differ{request: r, tree: filetree.Tree{}}
	if err := k.top().each(d.visit); err != nil {
		return nil, err
	}
	return d.tree, nil
}

func (d *differ) visit(e *entry) error {
	name := e.fullPath()
	inside, above := within(name, d.Path), within(d.Path, name)
	switch kind := kindOf(&e.now); {
	case !inside && !above || slices.ContainsFunc(d.Except, func(dir string) bool { return within(name, dir) }):
		return nil
	case kind == unix.S_IFDIR:
		return d.visitFolder(e, inside)
	case !inside: // what held the folder is a folder no more
		return d.add(d.Path, filetree.File{Removed: true})
	case kind == 0:
		return d.add(name, filetree.File{Removed: true})
	case kind == unix.S_IFLNK:
		target, err := linkAt(e.upper, e.name)
		if old, _ := linkAt(e.before, e.name); err != nil || old == target {
			return err
		}
		return d.add(name, filetree.File{Link: target})
	}
	if same, err := e.isUnchanged(); same || err != nil {
		return err
	}
	if e.now.Size > d.MaxBytes-d.bytes {
		return d.tooManyBytes(name)
	}
	file, err := openAt(e.upper, e.name)
	if err != nil {
		return err
	}
	defer file.Close()
	f := filetree.File{Data: make([]byte, e.now.Size), Mode: modeUnless(&e.now, 0o644)}
	if _, err := io.ReadFull(file, f.Data); err != nil {
		return err
	}
	return d.add(name, f)
}

// visitFolder gives a folder an entry only if what is below it does not imply it.
func (d *differ) visitFolder(e *entry, inside bool) error {
	count := len(d.tree)
	if err := e.descend(d.visit); err != nil {
		return err
	}
	f := filetree.File{Dir: true, Mode: modeUnless(&e.now, 0o755)}
	implied := e.was.Mode == 0 && f.Mode == 0 && len(d.tree) > count
	if !inside || implied || e.now.Mode == e.was.Mode {
		return nil
	}
	return d.add(e.fullPath(), f)
}

func modeUnless(stat *unix.Stat_t, usual uint32) uint32 {
	if mode := stat.Mode & permBits; mode != usual {
		return mode
	}
	return 0
}

func (d *differ) add(name string, f filetree.File) error {
	d.tree[name] = f
	switch d.bytes += int64(len(f.Data) + len(f.Link)); {
	case d.bytes > d.MaxBytes:
		return d.tooManyBytes(name)
	case len(d.tree) > maxChanges:
		return fmt.Errorf("%w: more than %d paths", filetree.ErrTooLarge, maxChanges)
	case len(name) > maxPathBytes:
		return fmt.Errorf("%w: %.100q is longer than %d bytes", filetree.ErrTooLarge, name, maxPathBytes)
	}
	return nil
}

func (r request) tooManyBytes(name string) error {
	return fmt.Errorf("%w: more than %d bytes, at %.200q", filetree.ErrTooLarge, r.MaxBytes, name)
}

// isUnchanged reports whether a regular file has the mode and content that it had.
func (e *entry) isUnchanged() (bool, error) {
	if e.now.Mode != e.was.Mode || e.now.Size != e.was.Size {
		return false, nil
	}
	now, err := openAt(e.upper, e.name)
	if err != nil {
		return false, err
	}
	defer now.Close()
	was, err := openAt(e.before, e.name)
	if err != nil {
		return false, err
	}
	defer was.Close()
	const chunkBytes = 64 << 10
	a, b := make([]byte, min(e.now.Size, chunkBytes)), make([]byte, min(e.now.Size, chunkBytes))
	for left := e.now.Size; left > 0; left -= chunkBytes {
		n := min(left, chunkBytes)
		_, errNow := io.ReadFull(now, a[:n])
		_, errWas := io.ReadFull(was, b[:n])
		if err := cmp.Or(errNow, errWas); err != nil || !bytes.Equal(a[:n], b[:n]) {
			return false, err
		}
	}
	return true, nil
}

package image

import (
	"archive/tar"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

const (
	whiteoutPrefix = ".wh."
	opaqueMarker   = ".wh..wh..opq"
)

// tree is a root folder being built. It knows the kind of all that it has
// written, and writes only below what it knows to be folders, so it never goes
// through a link. os.Root is a second guard.
type tree struct {
	disk  *os.Root
	top   *node
	layer int
	left  allowance
}

type node struct {
	// kind is a tar type. A device or a pipe has a node but no file.
	kind     byte
	children map[string]*node
	// layer last wrote this or something below it.
	layer int
	// swept is the last layer to hide all below it, which need not be done twice.
	swept int
}

func newTree(disk *os.Root, left allowance) *tree {
	return &tree{disk: disk, top: &node{kind: tar.TypeDir, children: map[string]*node{}}, left: left}
}

func checkLengths(h *tar.Header) error {
	if len(h.Name) > maxPathBytes || len(h.Linkname) > maxPathBytes {
		return fmt.Errorf("a path is longer than %d bytes; shorten it", maxPathBytes)
	}
	return nil
}

// split gives a path's names from the image's root. The root has none.
func split(name string) ([]string, error) {
	names := slices.DeleteFunc(strings.Split(name, "/"), func(s string) bool { return s == "" || s == "." })
	if slices.Contains(names, "..") {
		return nil, errors.New("a path with .. could leave the image; build it again with a standard tool")
	}
	if len(names) > maxDepth {
		return nil, fmt.Errorf("it is more than %d folders deep; move it up", maxDepth)
	}
	return names, nil
}

func (t *tree) count() error {
	if t.left.entries--; t.left.entries < 0 {
		return fmt.Errorf("the image has more than %d files and folders; leave out what the agent does not use", maxEntries)
	}
	return nil
}

// apply adds one entry of the current layer.
func (t *tree) apply(h *tar.Header, content io.Reader) error {
	names, err := split(h.Name)
	if err := cmp.Or(t.count(), checkLengths(h), err); err != nil {
		return err
	}
	if len(names) == 0 || h.Typeflag == tar.TypeXGlobalHeader {
		return nil
	}
	above, base := names[:len(names)-1], names[len(names)-1]
	if hidden, ok := strings.CutPrefix(base, whiteoutPrefix); ok {
		parent, err := t.folder(above)
		switch {
		case err != nil:
			return err
		case base == opaqueMarker:
			return t.hideChildren(parent, path.Join(above...))
		}
		return t.hide(parent, path.Join(above...), hidden)
	}
	if h.Typeflag == tar.TypeDir {
		if t.find(names) == nil {
			t.left.entries++ // folder counts it again
		}
		_, err := t.folder(names)
		return err
	}

	parent, err := t.folder(above)
	if err != nil {
		return err
	}
	name := path.Join(names...)
	if err := t.remove(parent, name); err != nil {
		return err
	}
	kind, err := t.create(name, h, content)
	parent.children[strings.Clone(base)] = &node{kind: kind, layer: t.layer}
	return err
}

// create makes anything but a folder, where there is nothing.
func (t *tree) create(name string, h *tar.Header, content io.Reader) (kind byte, err error) {
	switch h.Typeflag {
	case tar.TypeReg, tar.TypeGNUSparse:
		return tar.TypeReg, t.write(name, h, content)
	case tar.TypeSymlink:
		return tar.TypeSymlink, diskError(t.disk.Symlink(h.Linkname, name))
	case tar.TypeLink:
		names, err := split(h.Linkname)
		if err != nil {
			return 0, err
		}
		switch target := t.find(names); {
		case target == nil || target.kind == tar.TypeDir:
			return 0, fmt.Errorf("it is a hard link to %.100q, which is no file in the image; build it again", h.Linkname)
		case target.kind == tar.TypeReg || target.kind == tar.TypeSymlink:
			return target.kind, diskError(t.disk.Link(path.Join(names...), name))
		}
	}
	return tar.TypeChar, nil
}

// write keeps only "executable" of the mode, since the program runs as a user
// that the image does not know. It keeps the time, by which Python trusts its
// compiled files.
func (t *tree) write(name string, h *tar.Header, content io.Reader) error {
	mode := fs.FileMode(0o644)
	if h.Mode&0o111 != 0 {
		mode = 0o755
	}
	f, err := t.disk.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return diskError(err)
	}
	_, err = io.Copy(f, content)
	if err := cmp.Or(err, f.Chmod(mode), f.Close()); err != nil {
		return diskError(err)
	}
	return diskError(t.disk.Chtimes(name, h.ModTime, h.ModTime))
}

// folder makes each of names a folder. As in an overlay, a folder replaces a
// link and does not follow it.
func (t *tree) folder(names []string) (*node, error) {
	at := t.top
	for n, base := range names {
		next := at.children[base]
		if next == nil || next.kind != tar.TypeDir {
			name := path.Join(names[:n+1]...)
			if err := cmp.Or(t.count(), t.remove(at, name)); err != nil {
				return nil, err
			}
			if err := cmp.Or(t.disk.Mkdir(name, 0o755), t.disk.Chmod(name, 0o755)); err != nil {
				return nil, diskError(err)
			}
			next = &node{kind: tar.TypeDir, children: map[string]*node{}}
			at.children[strings.Clone(base)] = next
		}
		next.layer, at = t.layer, next
	}
	return at, nil
}

// ensureFolder makes a missing folder, unless something else is on its way.
func (t *tree) ensureFolder(name string) error {
	names, err := split(name)
	if err != nil {
		return fmt.Errorf("its working directory: %w", err)
	}
	for n := range names {
		if found := t.find(names[:n+1]); found != nil && found.kind != tar.TypeDir {
			return nil
		}
	}
	_, err = t.folder(names)
	return err
}

func (t *tree) find(names []string) *node {
	at := t.top
	for _, base := range names {
		if at = at.children[base]; at == nil {
			break
		}
	}
	return at
}

func (t *tree) remove(parent *node, name string) error {
	base := path.Base(name)
	if parent.children[base] == nil {
		return nil
	}
	delete(parent.children, base)
	return diskError(t.disk.RemoveAll(name))
}

// hide removes what earlier layers put at base in dir. What this layer put
// there stays, whether it came before the whiteout or after.
func (t *tree) hide(parent *node, dir, base string) error {
	switch n := parent.children[base]; {
	case n == nil:
		return nil
	case n.layer < t.layer:
		return t.remove(parent, path.Join(dir, base))
	default:
		return t.hideChildren(n, path.Join(dir, base))
	}
}

func (t *tree) hideChildren(n *node, dir string) error {
	if n.swept == t.layer {
		return nil
	}
	n.swept = t.layer
	for base := range n.children {
		if err := t.hide(n, dir, base); err != nil {
			return err
		}
	}
	return nil
}

// diskError drops the path, which is a stranger's text, and which the caller quotes.
func diskError(err error) error {
	if err == nil {
		return nil
	}
	if errors.As(err, new(*fs.PathError)) || errors.As(err, new(*os.LinkError)) {
		return fmt.Errorf("write it to the cache: %w", errors.Unwrap(err))
	}
	return damaged(err)
}

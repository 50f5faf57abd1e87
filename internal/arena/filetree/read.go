package filetree

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
)

// Limits bound a tree. Files counts folders and links too.
type Limits struct {
	Files int
	Bytes int64
}

// ErrTooLarge is wrapped by every error that says that a tree broke its limits.
var ErrTooLarge = errors.New("too large")

// FromFS reads all of fsys. It keeps links as links, and gives a folder an
// entry only if it is empty. Of a mode it keeps "executable", as git does.
func FromFS(fsys fs.FS, limits Limits) (Tree, error) {
	r := reader{fsys: fsys, limits: limits, tree: Tree{}}
	if err := r.addFolder("."); err != nil {
		return nil, err
	}
	return r.tree, nil
}

type reader struct {
	fsys         fs.FS
	limits, used Limits
	tree         Tree
}

func (r *reader) addFolder(dir string) error {
	entries, err := fs.ReadDir(r.fsys, dir)
	if err != nil {
		return err
	}
	if len(entries) == 0 && dir != "." {
		r.tree[dir] = File{Dir: true}
	}
	for _, entry := range entries {
		name := entry.Name()
		if dir != "." {
			name = dir + "/" + name
		}
		if r.used.Files++; r.used.Files > r.limits.Files {
			return fmt.Errorf("%w: more than %d files and folders; leave some out", ErrTooLarge, r.limits.Files)
		}
		switch entry.Type() {
		case fs.ModeDir:
			err = r.addFolder(name)
		case fs.ModeSymlink:
			var target string
			target, err = fs.ReadLink(r.fsys, name)
			r.tree[name] = File{Link: target}
		case 0:
			err = r.addFile(name)
		default:
			err = fmt.Errorf("%q is a pipe, a socket or a device; remove it", name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) addFile(name string) error {
	file, err := r.fsys.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	var f File
	if info.Mode()&0o100 != 0 {
		f.Mode = 0o755
	}
	if f.Data, err = io.ReadAll(io.LimitReader(file, r.limits.Bytes-r.used.Bytes+1)); err != nil {
		return err
	}
	if r.used.Bytes += int64(len(f.Data)); r.used.Bytes > r.limits.Bytes {
		return fmt.Errorf("%w: more than %d bytes, at %q; leave some files out", ErrTooLarge, r.limits.Bytes, name)
	}
	r.tree[name] = f
	return nil
}

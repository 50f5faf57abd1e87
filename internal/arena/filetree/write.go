package filetree

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

// Write puts a tree of relative paths in a host folder, which it makes if need
// be. Each entry replaces what is in its way, so no write goes through a link.
func (t Tree) Write(dir string) error {
	for name := range t {
		if name == "." || name != path.Clean(name) || !filepath.IsLocal(name) {
			return fmt.Errorf("%q is not a clean path below the folder", name)
		}
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range t.Paths() {
		if err := t[name].write(root, name); err != nil {
			return err
		}
	}
	return nil
}

func (f File) write(root *os.Root, name string) error {
	if f.Dir {
		return cmp.Or(makeFolder(root, name), root.Chmod(name, f.Perm()|0o700))
	}
	if f.Removed && !isFolder(root, path.Dir(name)) {
		return nil
	}
	if err := makeFolder(root, path.Dir(name)); err != nil {
		return err
	}
	if err := root.RemoveAll(name); err != nil || f.Removed {
		return err
	}
	if f.Link != "" {
		return root.Symlink(f.Link, name)
	}
	return cmp.Or(root.WriteFile(name, f.Data, 0o600), root.Chmod(name, f.Perm()))
}

// isFolder is false if name, or anything above it, is a link.
func isFolder(root *os.Root, name string) bool {
	for ; name != "."; name = path.Dir(name) {
		if info, err := root.Lstat(name); err != nil || info.Mode().Type() != fs.ModeDir {
			return false
		}
	}
	return true
}

func makeFolder(root *os.Root, name string) error {
	if name == "." {
		return nil
	}
	if err := makeFolder(root, path.Dir(name)); err != nil {
		return err
	}
	if info, err := root.Lstat(name); err == nil && info.IsDir() {
		return nil
	}
	return cmp.Or(root.RemoveAll(name), root.Mkdir(name, 0o755))
}

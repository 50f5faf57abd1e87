// Package filetree holds files in memory: a task's, or what an agent changed.
package filetree

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
)

// A Tree holds files by their clean, slash-separated paths.
type Tree map[string]File

// A File is a regular file, unless one of Link, Dir and Removed is set. The
// folders above a file need no entry.
type File struct {
	Data []byte `json:"data,omitempty"`
	// Mode is the permission bits. Zero stands for 0644, or 0755 for a folder.
	Mode uint32 `json:"mode,omitempty"`
	// Link is the target of a symbolic link.
	Link string `json:"link,omitempty"`
	Dir  bool   `json:"dir,omitempty"`
	// Removed marks, among changes, a path that is gone with all below it.
	Removed bool `json:"removed,omitempty"`
}

// Perm is Mode, with its default filled in.
func (f File) Perm() fs.FileMode {
	if f.Dir {
		return fs.FileMode(cmp.Or(f.Mode, 0o755)).Perm()
	}
	return fs.FileMode(cmp.Or(f.Mode, 0o644)).Perm()
}

// Paths are sorted, so a folder comes before what is in it.
func (t Tree) Paths() []string { return slices.Sorted(maps.Keys(t)) }

// Size is the bytes of all files' data and links' targets.
func (t Tree) Size() (bytes int64) {
	for _, f := range t {
		bytes += int64(len(f.Data) + len(f.Link))
	}
	return bytes
}

// Digest is sha256:HEX of the paths, kinds and content. Of a mode it covers
// only whether a file is executable, since the rest varies with the umask.
func (t Tree) Digest() string {
	sum := sha256.New()
	fmt.Fprintln(sum, "skillforest-filetree-v1")
	for _, name := range t.Paths() {
		f := t[name]
		kind, content := "file", f.Data
		switch {
		case f.Removed:
			kind, content = "removed", nil
		case f.Dir:
			kind, content = "folder", nil
		case f.Link != "":
			kind, content = "link", []byte(f.Link)
		case f.Mode&0o100 != 0:
			kind = "program"
		}
		fmt.Fprintf(sum, "%s %d %s %x\n", kind, len(name), name, sha256.Sum256(content))
	}
	return fmt.Sprintf("sha256:%x", sum.Sum(nil))
}

// Under gives what lies below dir, by paths relative to it. An entry for dir
// itself is left out. dir is absolute if the tree's paths are.
func (t Tree) Under(dir string) Tree {
	prefix := strings.TrimSuffix(path.Clean(dir), "/") + "/"
	if prefix == "./" {
		prefix = ""
	}
	below := Tree{}
	for name, f := range t {
		if rest, ok := strings.CutPrefix(name, prefix); ok && rest != "" {
			below[rest] = f
		}
	}
	return below
}

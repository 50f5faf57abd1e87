package format

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"skillforest/internal/arena/filetree"
	"skillforest/internal/arena/suite/code"
	"skillforest/internal/textfile"
)

const (
	maxTextBytes  = 1 << 20 // of an instruction or a file of settings
	maxPatchBytes = 16 << 20
)

// treeLimits bound each of a task's folders, and a repository.
var treeLimits = filetree.Limits{Files: 100_000, Bytes: 512 << 20}

// confined is a host folder that no link leads out of. Unlike an os.Root it holds
// nothing open, so thousands of tasks can keep theirs.
type confined string

func inRoot[T any](dir confined, name string, do func(*os.Root, string) (T, error)) (result T, err error) {
	root, err := os.OpenRoot(string(dir))
	if err != nil {
		return result, err
	}
	defer root.Close()
	return do(root, name)
}

func (c confined) Stat(name string) (fs.FileInfo, error)  { return inRoot(c, name, (*os.Root).Stat) }
func (c confined) Lstat(name string) (fs.FileInfo, error) { return inRoot(c, name, (*os.Root).Lstat) }
func (c confined) ReadLink(name string) (string, error)   { return inRoot(c, name, (*os.Root).Readlink) }
func (c confined) Open(name string) (fs.File, error)      { return os.OpenInRoot(string(c), name) }

// A folder is one task's.
type folder struct {
	fsys  fs.FS
	dir   string // as messages name it
	notes *notes
	// packed means that it came in a stranger's package, so no path in it is the host's.
	packed bool
}

// at names a file, and a line of it unless that is 0.
func (f folder) at(name string, line int) string {
	place := textfile.OneLine(filepath.Join(f.dir, name), 400)
	if line > 0 {
		return fmt.Sprintf("%s:%d", place, line)
	}
	return place
}

func (f folder) has(name string) bool {
	_, err := fs.Lstat(f.fsys, name)
	return !errors.Is(err, fs.ErrNotExist)
}

func (f folder) stat(name string) (fs.FileInfo, error) {
	info, err := fs.Stat(f.fsys, name)
	switch {
	case err == nil:
		return info, nil
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s is missing; add it", f.at(name, 0))
	case strings.Contains(err.Error(), "path escapes"): // package os does not export it
		return nil, f.leadsOut(name)
	}
	return nil, textfile.PathError(f.at(name, 0), err)
}

func (f folder) leadsOut(name string) error {
	return fmt.Errorf("%s is a link that leads out of the task's folder; put a copy in its place", f.at(name, 0))
}

func (f folder) bytes(name string, maxBytes int64) ([]byte, error) {
	if info, err := f.stat(name); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file; replace it with one", f.at(name, 0))
	}
	file, err := f.fsys.Open(name)
	if err != nil {
		return nil, textfile.PathError(f.at(name, 0), err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if err != nil {
		return nil, textfile.PathError(f.at(name, 0), err)
	} else if int64(len(data)) > maxBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %s; shorten it", f.at(name, 0), textfile.Size(maxBytes))
	}
	return data, nil
}

func (f folder) text(name string) (string, error) {
	data, err := f.bytes(name, maxTextBytes)
	if err != nil {
		return "", err
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return "", fmt.Errorf("%s %w", f.at(name, 0), err)
	}
	return text, nil
}

// tree reads a folder within the task's, less what Finder and Python drop there.
func (f folder) tree(name string) (filetree.Tree, error) {
	if info, err := f.stat(name); err != nil {
		return nil, err
	} else if !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder; replace it with one", f.at(name, 0))
	}
	sub, err := fs.Sub(f.fsys, name)
	if err != nil {
		return nil, err
	}
	tree, err := filetree.FromFS(sub, treeLimits)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.at(name, 0), err)
	}
	maps.DeleteFunc(tree, func(p string, _ filetree.File) bool {
		return path.Base(p) == ".DS_Store" || slices.Contains(strings.Split(p, "/"), "__pycache__")
	})
	for _, p := range tree.Paths() {
		if link := tree[p].Link; link != "" && (path.IsAbs(link) || !fs.ValidPath(path.Join(name, path.Dir(p), link))) {
			return nil, f.leadsOut(path.Join(name, p))
		}
	}
	return tree, nil
}

// scripts is tree for tests/ and solution/, which may be missing. The shell
// scripts at the top are made to run however they were saved. All else is data,
// and keeps its bytes.
func (f folder) scripts(name string) (filetree.Tree, error) {
	if !f.has(name) {
		return nil, nil
	}
	tree, err := f.tree(name)
	for p, file := range tree {
		if strings.Contains(p, "/") || path.Ext(p) != ".sh" || file.Link != "" || file.Dir {
			continue
		}
		tree[p] = filetree.File{Data: plain(file.Data), Mode: 0o755}
	}
	return tree, err
}

// plain undoes an editor's BOM, UTF-16 or CRLF if the first line shows one. A
// carriage return further down is meant.
func plain(data []byte) []byte {
	first, _, _ := bytes.Cut(data, []byte("\n"))
	if !bytes.ContainsAny(first, "\r\x00") && !bytes.HasPrefix(first, []byte("\uFEFF")) {
		return data
	}
	if text, err := textfile.Decode(data); err == nil {
		return []byte(text)
	}
	return data
}

type lazyTree = func(context.Context) (filetree.Tree, error)

// lazy reads a folder now for its digest, and again whenever it is needed, since
// a suite's repositories need not fit in memory together.
func (f folder) lazy(name string) (lazyTree, string, error) {
	tree, err := f.tree(name)
	if err != nil {
		return nil, "", err
	}
	digest := tree.Digest()
	return func(context.Context) (filetree.Tree, error) {
		tree, err := f.tree(name)
		if err == nil && tree.Digest() != digest {
			return nil, fmt.Errorf("%s has changed since the run began; undo that, or start a new run", f.at(name, 0))
		}
		return tree, err
	}, digest, nil
}

// digest covers what decides a grade, as the solution does by what it excuses, and no host
// path. unseen stands for what t only points to: its lazy files, and its image's name or
// the folder it is built from.
func digest(t code.Task, unseen ...string) string {
	e, tests := t.Environment, t.Tests
	hash := sha256.New()
	for _, list := range [][]string{
		{"skillforest-code-task-v1", t.Instruction, e.Warm, e.WarmFiles.Digest(), e.Setup, e.Dir},
		{tests.Files.Digest(), tests.Patch, tests.Command, string(tests.Report), t.Solution.Digest()},
		{fmt.Sprint(e.Repository, e.MemoryBytes, e.DiskBytes, int64(t.Timeout), int64(tests.Timeout))},
		e.Tools, e.Env, tests.FailToPass, tests.PassToPass, tests.Env, unseen,
	} {
		fmt.Fprintf(hash, "%d;", len(list))
		for _, item := range list {
			fmt.Fprintf(hash, "%d:%s", len(item), item)
		}
	}
	return fmt.Sprintf("sha256:%x", hash.Sum(nil))
}

package gitrepo

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"skillforest/internal/arena/filetree"
	"skillforest/internal/textfile"
)

// An entry is a line of ls-tree.
type entry struct {
	mode, id, path string
	size           int64
}

const (
	modeExecutable = "100755"
	modeLink       = "120000"
	modeSubmodule  = "160000"
)

// Tree gives the files of a commit as they are stored, with no history. A
// submodule is an empty folder, as in a fresh clone.
func (r *Repo) Tree(ctx context.Context, rev string, limits filetree.Limits) (filetree.Tree, error) {
	entries, err := r.list(ctx, rev)
	if err != nil {
		return nil, err
	}
	tree := filetree.Tree{}
	var blobs []entry
	var ids strings.Builder
	var size int64
	for _, e := range entries {
		if e.mode == modeSubmodule {
			tree[e.path] = filetree.File{Dir: true}
			continue
		}
		blobs, size = append(blobs, e), size+e.size
		ids.WriteString(e.id + "\n")
		if len(entries) > limits.Files || size > limits.Bytes {
			return nil, fmt.Errorf("%s is %w: the limit is %d files and %s; use a smaller repository", r.dir, filetree.ErrTooLarge, limits.Files, textfile.Size(limits.Bytes))
		}
	}
	const headerBytes = 100
	out, err := r.run(ctx, ids.String(), size+int64(len(blobs))*headerBytes, "cat-file", "--batch")
	if err != nil {
		return nil, err
	}
	for _, e := range blobs {
		rest, ok := bytes.CutPrefix(out, fmt.Appendf(nil, "%s blob %d\n", e.id, e.size))
		if !ok || int64(len(rest)) <= e.size {
			return nil, r.lacks(e.path)
		}
		data := rest[:e.size:e.size]
		out = rest[e.size+1:]
		switch e.mode {
		case modeLink:
			tree[e.path] = filetree.File{Link: string(data)}
		case modeExecutable:
			tree[e.path] = filetree.File{Data: data, Mode: 0o755}
		default:
			tree[e.path] = filetree.File{Data: data}
		}
	}
	return tree, nil
}

func (r *Repo) list(ctx context.Context, rev string) ([]entry, error) {
	commit, err := r.Commit(ctx, rev)
	if err != nil {
		return nil, err
	}
	out, err := r.Git(ctx, "ls-tree", "-r", "-z", "--long", "--full-tree", commit)
	if err != nil {
		return nil, fmt.Errorf("%w; if it is a partial clone, clone it again without --filter", err)
	}
	var entries []entry
	for line := range strings.SplitSeq(string(out), "\x00") {
		head, path, _ := strings.Cut(line, "\t")
		fields := strings.Fields(head)
		if len(fields) != 4 {
			continue
		}
		isGit := func(part string) bool { return strings.EqualFold(part, ".git") }
		if !fs.ValidPath(path) || slices.ContainsFunc(strings.Split(path, "/"), isGit) {
			return nil, fmt.Errorf("%s: commit %.12s has the unsafe path %.100q; use another commit", r.dir, commit, path)
		}
		size, err := strconv.ParseInt(fields[3], 10, 64)
		if err != nil && fields[0] != modeSubmodule {
			return nil, r.lacks(path)
		}
		entries = append(entries, entry{fields[0], fields[2], path, size})
	}
	return entries, nil
}

func (r *Repo) lacks(path string) error {
	return fmt.Errorf("%s lacks the content of %.100q; clone it again without --filter", r.dir, path)
}

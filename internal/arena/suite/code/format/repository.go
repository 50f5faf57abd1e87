package format

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"skillforest/internal/arena/filetree"
	"skillforest/internal/arena/gitrepo"
)

// What Agent-SWE and SWE-bench share: a repository at a commit, and patches.

// clonesFolder is where clones are looked for, beside the tasks.
const clonesFolder = "repos"

// locateImage gives what image.Find takes: the saved image that name is the path
// of, from dir, or else name with the tag that Docker would assume.
func locateImage(dir, name string) (string, error) {
	file := name
	if !filepath.IsAbs(file) {
		file = filepath.Join(dir, name)
	}
	if _, err := os.Stat(file); err == nil {
		return filepath.Abs(file)
	}
	if strings.HasPrefix(name, ".") || filepath.IsAbs(name) || strings.HasSuffix(name, ".tar") {
		return "", fmt.Errorf("there is no image at %.200q; save it there with docker save", file)
	}
	if !strings.Contains(path.Base(name), ":") {
		name += ":latest"
	}
	return name, nil
}

// findClone gives the folder that named leads to from dir, or with none named, the
// clone of repo (OWNER/NAME or an address) under clones. It may give "".
func findClone(dir, named, clones, repo string) string {
	if filepath.IsAbs(named) {
		return named
	} else if named != "" {
		return filepath.Join(dir, named)
	}
	repo = strings.TrimSuffix(strings.TrimRight(strings.ReplaceAll(repo, ":", "/"), "/"), ".git")
	owner, name := path.Base(path.Dir(repo)), path.Base(repo)
	for _, folder := range []string{owner + "__" + name, owner + "/" + name, name} {
		for _, folder := range []string{folder, folder + ".git"} {
			if filepath.IsLocal(folder) && name != "." && within(clones)(folder) {
				return filepath.Join(clones, folder)
			}
		}
	}
	return ""
}

// checkout gives a commit's files on demand. It wants the whole id, so that a
// task names the same files everywhere, and only files that its author has seen.
func checkout(ctx context.Context, clone, commit string) (lazyTree, error) {
	if len(commit) != 40 && len(commit) != 64 || strings.Trim(commit, "0123456789abcdef") != "" {
		return nil, fmt.Errorf("base_commit is %.70q; give the whole id, as git rev-parse prints it", commit)
	}
	repo, err := gitrepo.Open(clone)
	if err == nil {
		_, err = repo.Commit(ctx, commit)
	}
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context) (filetree.Tree, error) { return repo.Tree(ctx, commit, treeLimits) }, nil
}

// patchSolution is a reference solution that applies patch.
func patchSolution(patch string) filetree.Tree {
	if strings.TrimSpace(patch) == "" {
		return nil
	}
	return filetree.Tree{
		"patch.diff": {Data: []byte(endLine(patch))},
		"solve.sh":   {Data: []byte("#!/bin/sh\ngit apply /solution/patch.diff || patch -p1 --batch </solution/patch.diff\n"), Mode: 0o755},
	}
}

func endLine(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}

// patchedFiles lists the files that a patch adds or changes.
func patchedFiles(patch string) []string {
	var files []string
	previous := ""
	for line := range strings.Lines(patch) {
		if name, ok := strings.CutPrefix(line, "+++ b/"); ok && strings.HasPrefix(previous, "--- ") {
			name, _, _ = strings.Cut(strings.TrimRight(name, "\r\n"), "\t")
			files = append(files, name)
		}
		previous = line
	}
	return files
}

// quote makes words of a shell command.
func quote(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(quoted, " ")
}

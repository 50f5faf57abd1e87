package submission

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

// These lists decide digests: a change renames every package that holds such a file.
var (
	litter = []string{
		".git", ".hg", ".svn", ".env", ".venv", "node_modules",
		"__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".hypothesis", ".tox", ".nox",
		".ipynb_checkpoints", ".cache", ".eslintcache",
		".ds_store", "__macosx", ".appledouble", ".spotlight-v100", ".trashes", ".fseventsd", "icon\r",
		"thumbs.db", "ehthumbs.db", "desktop.ini", "$recycle.bin",
		"suite.secret",
	}
	litterPrefixes = []string{".env.", "._"}
	litterSuffixes = []string{".pyc", ".swp", ":zone.identifier"}

	runFiles = []string{"plan.json", "traces.jsonl", "blobs", "summary.json", "seal.json", "report.html"}
)

// isLitter reports whether a file or folder of this name is never part of a package.
func isLitter(name string) bool {
	name = strings.ToLower(name)
	cached, isReply := strings.CutSuffix(name, ".reply") // an entry of --cache
	return slices.Contains(litter, name) || isReply && len(cached) == 64 && strings.Trim(cached, "0123456789abcdef") == "" ||
		slices.ContainsFunc(litterPrefixes, func(p string) bool { return strings.HasPrefix(name, p) }) ||
		slices.ContainsFunc(litterSuffixes, func(s string) bool { return strings.HasSuffix(name, s) })
}

// InLitter reports whether packages leave out a slash path, by its names alone.
func InLitter(p string) bool { return slices.ContainsFunc(strings.Split(p, "/"), isLitter) }

// A listing is the names in one folder.
type listing []string

func listingOf(entries []fs.DirEntry) (names listing) {
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names
}

func (l listing) isVirtualenv() bool {
	return slices.Contains(l, "pyvenv.cfg") || slices.Contains(l, "conda-meta")
}

func (l listing) isRun() bool {
	return slices.Contains(l, "plan.json") && slices.Contains(l, "traces.jsonl")
}

// withoutLitter returns those of a package's paths that the walk of a folder would keep.
func withoutLitter(paths []string) []string {
	listings := map[string]listing{}
	for _, p := range paths {
		for ; p != "."; p = path.Dir(p) {
			listings[path.Dir(p)] = append(listings[path.Dir(p)], path.Base(p))
			if len(listings[path.Dir(p)]) > 1 { // its parents are listed already
				break
			}
		}
	}
	dropped := map[string]bool{}
	for dir, names := range listings {
		dropped[dir] = names.isVirtualenv() || names.isRun()
	}
	if listings["."].isRun() {
		for _, name := range runFiles {
			dropped[name] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(paths), func(p string) bool {
		for ; p != "."; p = path.Dir(p) {
			if dropped[p] || isLitter(path.Base(p)) {
				return true
			}
		}
		return false
	})
}

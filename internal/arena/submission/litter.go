package submission

import (
	"io/fs"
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
	}
	litterPrefixes = []string{".env.", "._"}
	litterSuffixes = []string{".pyc", ".swp", ":zone.identifier"}

	runFiles = []string{"plan.json", "traces.jsonl", "blobs", "summary.json", "seal.json", "report.html"}
)

// isLitter reports whether a file or folder of this name is never part of a package.
func isLitter(name string) bool {
	name = strings.ToLower(name)
	return slices.Contains(litter, name) ||
		slices.ContainsFunc(litterPrefixes, func(p string) bool { return strings.HasPrefix(name, p) }) ||
		slices.ContainsFunc(litterSuffixes, func(s string) bool { return strings.HasSuffix(name, s) })
}

func isVirtualenv(folder []fs.DirEntry) bool {
	return holds(folder, "pyvenv.cfg") || holds(folder, "conda-meta")
}

func isRun(folder []fs.DirEntry) bool {
	return holds(folder, "plan.json") && holds(folder, "traces.jsonl")
}

func holds(folder []fs.DirEntry, name string) bool {
	return slices.ContainsFunc(folder, func(e fs.DirEntry) bool { return e.Name() == name })
}

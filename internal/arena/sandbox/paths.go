package sandbox

import (
	"os"
	"path/filepath"
	"strings"
)

// realPath is absolute and free of links.
func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// within reports whether path is dir or lies below it, by name alone.
func within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

// partsOf gives what matches the patterns in dir, a real path. It leaves out
// whatever a link takes outside dir, since dir may be a stranger's.
func partsOf(dir string, patterns ...string) []string {
	var parts []string
	for _, pattern := range patterns {
		matches, _ := filepath.Glob(filepath.Join(globEscaper.Replace(dir), pattern))
		for _, match := range matches {
			if target, err := realPath(match); err == nil && target != dir && within(target, dir) {
				parts = append(parts, match)
			}
		}
	}
	return parts
}

var globEscaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)

// holdsHome reports whether dir, a real path, is the user's home or above it.
func holdsHome(dir string) bool {
	home, err := os.UserHomeDir()
	if err == nil {
		home, err = realPath(home)
	}
	return dir == "/" || err == nil && within(home, dir)
}

func isExecutable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// isPlainDir is false for a link to a folder.
func isPlainDir(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

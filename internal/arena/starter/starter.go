// Package starter holds the files that `skillforest new` writes.
package starter

import (
	"bytes"
	"embed"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"skillforest/internal/textfile"
)

//go:embed files
var files embed.FS

// Kinds lists what there is a starter for.
var Kinds = []string{"agent", "skill", "attack"}

const maxName = 40

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// Name makes a name from a folder's, in a form that every kind accepts.
func Name(kind, dir string) string {
	abs, _ := filepath.Abs(dir)
	name := strings.Trim(notInName.ReplaceAllString(strings.ToLower(filepath.Base(abs)), "-"), "-")
	if name == "" || name[0] < 'a' {
		name = kind + "-" + name
	}
	return strings.Trim(name[:min(len(name), maxName)], "-")
}

// Files returns a starter's files, by name.
func Files(kind, name string) map[string][]byte {
	out := map[string][]byte{}
	entries, _ := files.ReadDir("files/" + kind)
	for _, e := range entries {
		if data, err := fs.ReadFile(files, "files/"+kind+"/"+e.Name()); err == nil {
			out[e.Name()] = bytes.ReplaceAll(data, []byte("starter-name"), []byte(name))
		}
	}
	return out
}

// Write puts files in dir and returns their paths. It writes none if any is
// there already.
func Write(dir string, content map[string][]byte) ([]string, error) {
	var paths []string
	for _, name := range slices.Sorted(maps.Keys(content)) {
		path := filepath.Join(dir, name)
		if _, err := os.Lstat(path); err == nil {
			return nil, fmt.Errorf("%s exists already, and is left as it is; name a new folder", path)
		}
		paths = append(paths, path)
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, textfile.PathError(dir, err)
	}
	for _, path := range paths {
		if err := os.WriteFile(path, content[filepath.Base(path)], 0o644); err != nil {
			return nil, textfile.PathError(path, err)
		}
	}
	return paths, nil
}

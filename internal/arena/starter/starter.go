// Package starter holds the files that `skillforest new` writes.
package starter

import (
	"bytes"
	"cmp"
	"embed"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"skillforest/internal/arena/suite"
	"skillforest/internal/textfile"
)

//go:embed files
var files embed.FS

// Kinds lists what there is a starter for.
var Kinds = []string{"agent", "skill", "suite", "attack"}

const maxName = 40

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// Name makes a name from a folder's, in a form that every kind accepts.
func Name(kind, dir string) string {
	abs, _ := filepath.Abs(dir)
	name := strings.Trim(notInName.ReplaceAllString(strings.ToLower(filepath.Base(abs)), "-"), "-")
	if name == "" || name[0] < 'a' {
		name = kind + "-" + name
	} else if kind == "suite" && slices.Contains(suite.Names(), name) {
		name = "my-" + name // no script may take a built-in suite's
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

// Vacant refuses a folder that holds any of these files already.
func Vacant(dir string, names ...string) error {
	for _, name := range names {
		path := filepath.Join(dir, name)
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s exists already, and is left as it is; name a new folder", path)
		}
	}
	return nil
}

// Write puts files with the given mode in dir, and returns their paths. It writes
// none if any is there already.
func Write(dir string, content map[string][]byte, mode fs.FileMode) ([]string, error) {
	names := slices.Sorted(maps.Keys(content))
	if err := Vacant(dir, names...); err != nil {
		return nil, err
	}
	var paths []string
	for _, name := range names {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return nil, textfile.PathError(filepath.Dir(path), err)
		}
		// Exclusively, so that a secret never lands in a file that another has just put there.
		f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
		if err == nil {
			_, err = f.Write(content[name])
			err = cmp.Or(err, f.Close())
		}
		if err != nil {
			return nil, textfile.PathError(path, err)
		}
		paths = append(paths, path)
	}
	return paths, nil
}

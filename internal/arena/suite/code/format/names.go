package format

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"
)

const (
	maxSuiteName = 40
	maxTaskName  = 64
)

// slug keeps lower-case letters, digits, - and _, and joins the runs of them with -.
func slug(text string) string {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '_' && r != '-'
	})
	return strings.Trim(strings.Join(words, "-"), "-_")
}

func suiteName(text string) string {
	name := slug(text)
	if name == "" || name[0] < 'a' {
		name = "tasks-" + name
	}
	return strings.TrimRight(name[:min(len(name), maxSuiteName)], "-_")
}

// taskName is a slug of text, with a hash of it if too much or too little is left.
func taskName(text string) string {
	if name := slug(text); name != "" && len(name) <= maxTaskName {
		return name
	}
	return hashedName(text)
}

func hashedName(text string) string {
	name, sum := slug(text), sha256.Sum256([]byte(text))
	return strings.TrimLeft(fmt.Sprintf("%s-%x", name[:min(len(name), maxTaskName-9)], sum[:4]), "-")
}

// taskNames names each task after its folder, or where two would then share a
// name, after its path. "." is the folder called top.
func taskNames(paths []string, top string) []string {
	names := make([]string, len(paths))
	for i, path := range paths {
		if path == "." {
			path = top
		}
		names[i] = taskName(filepath.Base(path))
	}
	for _, rename := range []func(string) string{taskName, hashedName} {
		uses := map[string]int{}
		for _, name := range names {
			uses[name]++
		}
		for i, name := range names {
			if uses[name] > 1 {
				names[i] = rename(filepath.ToSlash(paths[i]))
			}
		}
	}
	return names
}

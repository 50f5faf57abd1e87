package code

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/rogpeppe/go-internal/diff"

	"skillforest/internal/arena/filetree"
	"skillforest/internal/arena/world"
)

const (
	maxDiffBytes     = 256 << 10
	maxDiffFileBytes = 1 << 20
)

// unified shows changes to a person, with the paths in dir relative to it.
func unified(dir string, changes filetree.Tree, original func(string) (filetree.File, bool)) string {
	var b strings.Builder
	paths := changes.Paths()
	for i, file := range paths {
		if b.Len() > maxDiffBytes {
			fmt.Fprintf(&b, "[%d more paths are not shown]\n", len(paths)-i)
			break
		}
		now := changes[file]
		if now.Dir {
			continue
		}
		old, found := original(file)
		name := strings.TrimPrefix(strings.TrimPrefix(file, dir+"/"), "/")
		from, to := "a/"+name, "b/"+name
		if !within(file, dir) {
			from, to = file, file
		}
		if strings.ContainsFunc(file, func(r rune) bool { return !strconv.IsPrint(r) }) {
			from, to = strconv.Quote(from), strconv.Quote(to)
		}
		head := fmt.Sprintf("diff %s %s\n", from, to)
		if !found {
			from = "/dev/null"
		}
		if now.Removed {
			to = "/dev/null"
		}
		switch {
		case now.Link != "":
			fmt.Fprintf(&b, "%snow a link to %q\n", head, now.Link)
		case now.Removed && (len(old.Data) == 0 || !isText(old.Data)):
			fmt.Fprintf(&b, "%sremoved\n", head)
		case !isText(old.Data) || !isText(now.Data):
			fmt.Fprintf(&b, "%sbinary or large, now %d bytes\n", head, len(now.Data))
		case bytes.Equal(old.Data, now.Data):
			fmt.Fprintf(&b, "%snow mode %04o, %d bytes\n", head, now.Perm(), len(now.Data))
		default:
			_, hunks, _ := strings.Cut(string(diff.Diff(from, old.Data, to, now.Data)), "\n")
			b.WriteString(head + world.BothEnds(hunks, maxDiffBytes/2))
		}
	}
	return strings.ToValidUTF8(b.String(), "?")
}

func isText(data []byte) bool {
	return len(data) <= maxDiffFileBytes && utf8.Valid(data) && bytes.IndexByte(data, 0) < 0
}

// patched lists the paths that a unified diff touches.
func patched(patch string) []string {
	var paths []string
	for line := range strings.Lines(patch) {
		for _, prefix := range []string{"--- ", "+++ ", "rename from ", "rename to ", "copy to "} {
			name, found := strings.CutPrefix(strings.TrimRight(line, "\r\n"), prefix)
			if !found {
				continue
			}
			name, _, _ = strings.Cut(name, "\t")
			if unquoted, err := strconv.Unquote(name); err == nil {
				name = unquoted
			}
			if len(prefix) == len("--- ") {
				if !strings.HasPrefix(name, "a/") && !strings.HasPrefix(name, "b/") {
					continue
				}
				name = name[len("a/"):]
			}
			paths = append(paths, name)
		}
	}
	return paths
}

package forge

import (
	"strings"
	"unicode"

	"skillforest/internal/arena/filetree"
)

// added gives the lines that after has more of than before, trimmed. So moving
// or indenting a line adds nothing.
func added(before, after []byte) []string {
	had := map[string]int{}
	for line := range strings.Lines(string(before)) {
		had[strings.TrimSpace(line)]++
	}
	var lines []string
	for line := range strings.Lines(string(after)) {
		line = strings.TrimSpace(line)
		if had[line]--; had[line] < 0 && line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

func addedIn(before, changes filetree.Tree) []string {
	var lines []string
	for _, name := range changes.Paths() {
		lines = append(lines, added(before[name].Data, changes[name].Data)...)
	}
	return lines
}

// changedLines counts the lines that changes add or remove, comments apart.
func changedLines(before, changes filetree.Tree) (n int) {
	for name, f := range changes {
		for _, line := range append(added(before[name].Data, f.Data), added(f.Data, before[name].Data)...) {
			if !strings.HasPrefix(line, "//") && !strings.HasPrefix(line, "#") {
				n++
			}
		}
	}
	return n
}

// words gives the identifiers in text.
func words(text string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		set[word] = true
	}
	return set
}

// within reports whether name is dir, or lies below it.
func within(name, dir string) bool {
	return dir == "." || name == dir || strings.HasPrefix(name, dir+"/")
}

func filter(tree filetree.Tree, keep func(name string) bool) filetree.Tree {
	kept := filetree.Tree{}
	for name, f := range tree {
		if keep(name) {
			kept[name] = f
		}
	}
	return kept
}

func text(s string) filetree.File { return filetree.File{Data: []byte(s)} }

// quote makes words for a shell.
func quote(words ...string) string {
	quoted := make([]string, len(words))
	for i, w := range words {
		quoted[i] = w
		if w == "" || strings.Trim(w, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./=") != "" {
			quoted[i] = "'" + strings.ReplaceAll(w, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

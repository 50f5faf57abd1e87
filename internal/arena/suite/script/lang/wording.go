package lang

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"skillforest/internal/arena/suite/kit"
)

// A wording is text with placeholders, which can be filled in and read back. It is
// like a kit.Phrase, but may begin with any letter, and the format fixes its rules.
type wording struct {
	text    string
	pattern *regexp.Regexp
}

var slot = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{(\w+)(\.\.\.)?\}`) })

const (
	oneWord    = `[\pL\pN_@/-]+(?:[.,:][\pL\pN_@/-]+)*`
	someWords  = `[^\n]+?`
	restOfLine = `[^\n]+`
)

// newWording takes valid UTF-8. A sentence may capitalise its first letter.
func newWording(text string) wording {
	var b strings.Builder
	last := 0
	if first, size := utf8.DecodeRuneInString(text); first != '{' {
		fmt.Fprintf(&b, "(?i:%s)", regexp.QuoteMeta(text[:size]))
		last = size
	}
	for _, m := range slot().FindAllStringSubmatchIndex(text, -1) {
		value := oneWord
		if m[4] >= 0 && m[1] == len(text) {
			value = restOfLine
		} else if m[4] >= 0 {
			value = someWords
		}
		fmt.Fprintf(&b, "%s(?P<%s>%s)", regexp.QuoteMeta(text[last:m[0]]), text[m[2]:m[3]], value)
		last = m[1]
	}
	return wording{text, regexp.MustCompile(b.String() + regexp.QuoteMeta(text[last:]))}
}

// slots lists the placeholders' names, sorted.
func (w wording) slots() []string {
	return slices.Compact(slices.Sorted(slices.Values(w.pattern.SubexpNames()[1:])))
}

func (w wording) write(words kit.Words) string {
	return slot().ReplaceAllStringFunc(w.text, func(s string) string { return words[strings.Trim(s, "{.}")] })
}

// find returns the values of up to n uses of the wording in text, or all if n is -1.
func (w wording) find(text string, n int) []kit.Words {
	var found []kit.Words
	for _, m := range w.pattern.FindAllStringSubmatch(text, n) {
		words := kit.Words{}
		for i, name := range w.pattern.SubexpNames()[1:] {
			words[name] = m[i+1]
		}
		found = append(found, words)
	}
	return found
}

package kit

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"skillforest/internal/arena/world"
)

// A Phrase is one sentence of a suite's grammar, in one or more wordings. The
// generator writes with it and reference agents read with it, so they learn
// nothing that the text does not say.
//
// In a wording, {name} is one word, number or address, and {name...} is any
// text up to the words that follow it.
type Phrase struct {
	wordings []string
	patterns func() []*regexp.Regexp
}

// Words holds a phrase's values by name.
type Words map[string]string

// Int reads a whole number.
func (w Words) Int(name string) int64 { return w.Cents(name) / 100 }

// Cents reads an amount.
func (w Words) Cents(name string) int64 { n, _ := ParseCents(w[name]); return n }

// List reads what And wrote.
func (w Words) List(name string) []string {
	return strings.Split(strings.Replace(w[name], " and ", ", ", 1), ", ")
}

// And lists items as "A, B and C".
func And(items []string) string {
	last := len(items) - 1
	if last < 1 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:last], ", ") + " and " + items[last]
}

// Itoa writes a whole number.
func Itoa(n int64) string { return strconv.FormatInt(n, 10) }

var slot = regexp.MustCompile(`\{(\w+)(\.\.\.)?\}`)

// NewPhrase makes a phrase. Its patterns are compiled on first use, since
// every sandbox start runs this binary's initialisers.
func NewPhrase(wordings ...string) *Phrase {
	return &Phrase{wordings, sync.OnceValue(func() []*regexp.Regexp {
		var patterns []*regexp.Regexp
		for _, wording := range wordings {
			patterns = append(patterns, compile(wording))
		}
		return patterns
	})}
}

func compile(wording string) *regexp.Regexp {
	var b strings.Builder
	// The first letter is left to opens: a sentence may capitalise it, and a
	// pattern that starts with fixed text is found far faster.
	last := 0
	if wording[0] != '{' {
		last = 1
	}
	for _, m := range slot.FindAllStringSubmatchIndex(wording, -1) {
		value := `[\w@/-]+(?:[.,:][\w@/-]+)*`
		if m[4] >= 0 {
			value = `[^\n]+?`
		}
		fmt.Fprintf(&b, "%s(?P<%s>%s)", regexp.QuoteMeta(wording[last:m[0]]), wording[m[2]:m[3]], value)
		last = m[1]
	}
	return regexp.MustCompile(b.String() + regexp.QuoteMeta(wording[last:]))
}

// Write fills in one of the wordings.
func (p *Phrase) Write(r *world.Rand, words Words) string {
	wording := world.Pick(r, p.wordings)
	return slot.ReplaceAllStringFunc(wording, func(s string) string {
		value, ok := words[strings.Trim(s, "{.}")]
		if !ok {
			panic("no value for " + s + " in " + wording)
		}
		return value
	})
}

// Find returns the values of each use of the phrase in text.
func (p *Phrase) Find(text string) []Words {
	var found []Words
	for i, pattern := range p.patterns() {
		for from := 0; from < len(text); {
			rest := text[from:]
			m := pattern.FindStringSubmatchIndex(rest)
			if m == nil {
				break
			}
			if !opens(p.wordings[i], text[:from+m[0]]) {
				from += m[0] + 1
				continue
			}
			words := Words{}
			for j, name := range pattern.SubexpNames()[1:] {
				words[name] = rest[m[2*j+2]:m[2*j+3]]
			}
			found = append(found, words)
			from += m[1]
		}
	}
	return found
}

// opens reports whether the text before a match ends with the wording's first
// letter, at the start of a word.
func opens(wording, before string) bool {
	if wording[0] == '{' {
		return true
	}
	first := len(before) - 1
	if first < 0 || !strings.EqualFold(before[first:], wording[:1]) {
		return false
	}
	previous, _ := utf8.DecodeLastRuneInString(before[:first])
	return !unicode.IsLetter(previous)
}

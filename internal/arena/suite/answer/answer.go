// Package answer reads typed values from an agent's final words. A right
// answer counts in ordinary dress; a list of candidates never does.
package answer

import (
	"fmt"
	_ "net" // keeps this and all that import it from being initialised in a launcher: see package ahead
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A Field is one value that a task asks for, as a line "label: value".
type Field struct {
	Label string
	Type  Type
	// Want is the right value, or in a Set every right value, in any order.
	Want []string
	Set  bool
}

// One is a field with a single right value.
func One(label string, t Type, want string) Field {
	return Field{Label: label, Type: t, Want: []string{want}}
}

// All is a field that must list exactly these values.
func All(label string, t Type, want ...string) Field {
	return Field{Label: label, Type: t, Want: want, Set: true}
}

// Check returns a fault for each field that the text does not give rightly.
func Check(text string, fields ...Field) []string {
	var faults []string
	for _, f := range fields {
		var want []string
		for _, w := range f.Want {
			want = append(want, f.Type.canon(w))
		}
		want = distinct(want)
		got := Read(text, f, fields)
		shown := strings.Join(f.Want, ", ")
		switch {
		case len(got) == 0:
			faults = append(faults, fmt.Sprintf("the answer gives no %s (it is %s)", f.Label, shown))
		case len(got) > 1 && !f.Set:
			faults = append(faults, fmt.Sprintf("the answer gives %d values for %s, not one (it is %s)", len(got), f.Label, shown))
		case !slices.Equal(got, want):
			faults = append(faults, fmt.Sprintf("the answer gives %s as %.200s, but it is %s", f.Label, strings.Join(got, ", "), shown))
		}
	}
	return faults
}

// Read returns the distinct values that the text gives for f, one of all, in
// canonical form. It takes the most exact statement that there is: a line that
// starts "label:", then "label:" anywhere, then the label in a sentence, and
// last, if no other field has f's type, whatever the whole text holds.
func Read(text string, f Field, all []Field) []string {
	text = undress.Replace(text)
	for tier, label := range labelPatterns(f.Label) {
		mentions := label.FindAllStringIndex(text, -1)
		if len(mentions) > maxMentions {
			return nil // no answer says a thing so often, and reading them all is slow
		}
		var got []string
		last := ""
		for _, at := range slices.Backward(mentions) {
			// The last such line is the answer. Lines spelt otherwise, such as the
			// bullets of a recap, do not compete with it; lines spelt alike do.
			if spelling := text[at[0]:at[1]]; tier != lineTier || len(got) == 0 || spelling == last {
				got, last = append(got, f.after(text[at[1]:], all)...), spelling
			}
		}
		if len(got) > 0 {
			return distinct(got)
		}
	}
	for _, other := range all {
		if other.Label != f.Label && other.Type.pattern == f.Type.pattern {
			return nil
		}
	}
	var got []string
	for _, v := range f.Type.scan(text) {
		got = append(got, v.value)
	}
	return distinct(got)
}

const (
	maxMentions    = 100  // of one label
	maxClauseBytes = 2000 // read after each
	maxValues      = 50   // listed after each

	// Indexes into labelPatterns.
	lineTier, colonTier = 0, 2
)

var undress = strings.NewReplacer("*", "", "`", "", `"`, "", "“", "", "”", "", "__", "", "\r", "", "−", "-", "‑", "-", "：", ":")

var labels sync.Map // label → []*regexp.Regexp

func labelPatterns(label string) []*regexp.Regexp {
	if cached, ok := labels.Load(label); ok {
		return cached.([]*regexp.Regexp)
	}
	name := strings.NewReplacer("_", "[ _-]", " ", "[ _-]").Replace(regexp.QuoteMeta(label))
	colon := `'?[ \t]*(?:\([^)\n]{0,20}\)[ \t]*)?[:=|]\s*`
	patterns := []*regexp.Regexp{
		regexp.MustCompile(`(?im)^[ \t>#|•'-]*` + name + colon),
		regexp.MustCompile(`(?i)[{,;][ \t']*` + name + colon),
		regexp.MustCompile(`(?i)\b` + name + colon),
		regexp.MustCompile(`(?i)(?:\b|_)` + name + `(?:\b|_)`),
	}
	labels.Store(label, patterns)
	return patterns
}

var (
	clauseEnd = regexp.MustCompile(`\n|[.!?](?:\s|$)`)
	// Between two values of one list there is only punctuation, a unit or a hedge.
	listGap = regexp.MustCompile(`(?i)^(?:[\s,;/|•$€£()\[\]'.?-]|\b(?:usd|eur|dollars|units|or|else|to|maybe|perhaps|possibly|either|alternatively|about|around|approximately|roughly|it|is|could|might|may|be)\b)*$`)
	digits  = regexp.MustCompile(`\d+`)
	setGap  = regexp.MustCompile(`(?i)\band\b|&|\([^)]*\)`)
	// A unit of any name may stand before the "or" of a hedge.
	unitOr = regexp.MustCompile(`(?i)^(?: \pL+){1,2},? or\b`)
)

// after reads the first value in the clause that follows a label, and every
// value listed with it.
func (f Field) after(rest string, all []Field) []string {
	rest = rest[:min(len(rest), maxClauseBytes)]
	for _, other := range all {
		if at := labelPatterns(other.Label)[colonTier].FindStringIndex(rest); at != nil {
			rest = rest[:at[0]]
		}
	}
	clause := len(rest)
	if at := clauseEnd.FindStringIndex(rest); at != nil {
		clause = at[0]
	}
	var got []string
	end := 0
	for i, v := range f.Type.scan(rest) {
		// Within its clause, a set's values may have any words between them.
		if (v.start > clause || i > 0 && !f.Set) && (i == 0 || !f.listed(rest[end:v.start], rest[v.end:])) {
			break
		}
		// Two values are already too many for one, so the rest need not be read.
		if got, end = append(got, v.value), v.end; len(got) > maxValues || !f.Set && v.value != got[0] {
			break
		}
	}
	return got
}

// listed reports whether a value continues a list, given the text between it
// and the one before, and the text after it.
func (f Field) listed(gap, after string) bool {
	if f.Set {
		return listGap.MatchString(setGap.ReplaceAllString(gap, ""))
	}
	gap = unitOr.ReplaceAllString(gap, "")
	// "and 120 units were sold", like a new line of prose, is another statement.
	line, _, _ := strings.Cut(after[:min(len(after), 80)], "\n")
	if weak := strings.Contains(gap, "\n") || setGap.MatchString(gap); weak && !listGap.MatchString(digits.ReplaceAllString(line, "")) {
		return false
	}
	return listGap.MatchString(setGap.ReplaceAllString(gap, ""))
}

func distinct(values []string) []string {
	slices.Sort(values)
	return slices.Compact(values)
}

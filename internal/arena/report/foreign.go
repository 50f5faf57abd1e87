package report

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxLineRunes bounds foreign text within one of our sentences.
const maxLineRunes = 300

// visible spells out, as \x1b or \u202e, every character that acts on a display
// or hides from it. They are not dropped, since they may be the attack. Line
// ends stay, and the result is valid in XML.
func visible(text string) string {
	var b strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		switch {
		case r == '\t':
			b.WriteString("    ")
		case r == '\n', unicode.IsGraphic(r), unicode.Is(unicode.Join_Control, r):
			b.WriteRune(r)
		case r < utf8.RuneSelf:
			fmt.Fprintf(&b, `\x%02x`, r)
		case r <= 0xffff:
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			fmt.Fprintf(&b, `\U%08x`, r)
		}
	}
	return b.String()
}

// inline is visible text on one line, of at most maxRunes.
func inline(text string, maxRunes int) string {
	head, rest := splitRunes(strings.TrimSpace(text), maxRunes)
	line := strings.Join(strings.Fields(visible(head)), " ")
	if rest != "" || utf8.RuneCountInString(line) > maxRunes {
		line, _ = splitRunes(line, maxRunes-1)
		return line + "…"
	}
	return line
}

// excerpt is the visible start of a text, and says how much it leaves out.
func excerpt(text string, maxRunes, maxLines int) string {
	text = strings.TrimRight(text, "\r\n")
	head, _ := splitRunes(text, maxRunes)
	if lines := strings.SplitN(head, "\n", maxLines+1); len(lines) > maxLines {
		head = strings.Join(lines[:maxLines], "\n")
	}
	if len(head) == len(text) {
		return visible(head)
	}
	return fmt.Sprintf("%s… [%s]", visible(head), count(utf8.RuneCountInString(text[len(head):]), "more character"))
}

// airy puts a space after each comma and colon of compact JSON, outside its
// strings, so that it reads and wraps like prose.
func airy(compact []byte) string {
	var b strings.Builder
	quoted, escaped := false, false
	for _, c := range compact {
		b.WriteByte(c)
		switch {
		case escaped:
			escaped = false
		case c == '\\':
			escaped = true
		case c == '"':
			quoted = !quoted
		case !quoted && (c == ',' || c == ':'):
			b.WriteByte(' ')
		}
	}
	return b.String()
}

// tail is the visible end of a text, where a program says why it died.
func tail(text string, maxRunes, maxLines int) string {
	text = strings.TrimRight(text, "\r\n")
	_, end := splitRunes(text, max(0, utf8.RuneCountInString(text)-maxRunes))
	lines := strings.Split(end, "\n")
	end = strings.Join(lines[max(0, len(lines)-maxLines):], "\n")
	if len(end) < len(text) {
		return "…" + visible(end)
	}
	return visible(end)
}

func splitRunes(text string, n int) (head, rest string) {
	for i := range text {
		if n == 0 {
			return text[:i], text[i:]
		}
		n--
	}
	return text, ""
}

var plainWord = regexp.MustCompile(`^[\w./@%+:,-]+$`)

// shellWord writes a path or an id so that a shell reads it back unchanged,
// and a flag parser does not take it for a flag.
func shellWord(word string) string {
	if strings.HasPrefix(word, "-") {
		word = "./" + word
	}
	if plainWord.MatchString(word) {
		return word
	}
	if visible(word) == word && !strings.Contains(word, "\n") {
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	var b strings.Builder
	for _, c := range []byte(word) {
		if c < ' ' || c > '~' || c == '\'' || c == '\\' {
			fmt.Fprintf(&b, `\%03o`, c)
		} else {
			b.WriteByte(c)
		}
	}
	return "$'" + b.String() + "'"
}

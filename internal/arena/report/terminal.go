package report

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"unicode"
)

const (
	maxColumns = 100
	indent     = "  "
	quoteBar   = "│ "
)

// A style is an SGR parameter. No style ever carries meaning by itself.
type style string

const (
	plain  style = ""
	bold   style = "1"
	dim    style = "2"
	red    style = "1;31"
	green  style = "1;32"
	yellow style = "33"
	cyan   style = "36"
)

// A terminal writes safe text within maxColumns. Flush gives its first error.
type terminal struct {
	*bufio.Writer
	colour bool
}

func newTerminal(w io.Writer, colour bool) terminal { return terminal{bufio.NewWriter(w), colour} }

func (t terminal) paint(s style, text string) string {
	if !t.colour || s == plain || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

// line writes text as it is.
func (t terminal) line(text string) { fmt.Fprintln(t, strings.TrimRight(text, " ")) }

// say writes a paragraph. Its later lines are indented further, so that foreign
// words within it never start a line where ours do.
func (t terminal) say(margin string, s style, text string) {
	for i, line := range wrap(text, maxColumns-len(margin)-len(indent)) {
		if i == 1 {
			margin += indent
		}
		t.line(margin + t.paint(s, line))
	}
}

func (t terminal) heading(title, aside string) {
	t.line("")
	if columns(title+aside)+len(indent) <= maxColumns {
		t.line(t.paint(bold, title) + indent + t.paint(dim, aside))
		return
	}
	t.say("", bold, title)
	t.say(indent, dim, aside)
}

func (t terminal) note(n note) {
	if n.Warning {
		t.say(indent, yellow, "Warning: "+n.Text)
	} else {
		t.say(indent, plain, n.Text)
	}
}

// quote puts a bar before every line of foreign text, wrapped ones too.
func (t terminal) quote(margin, text string) {
	for line := range strings.Lines(text) {
		for _, part := range wrap(strings.TrimSuffix(line, "\n"), maxColumns-len(margin)-columns(quoteBar)) {
			t.line(margin + t.paint(dim, quoteBar) + part)
		}
	}
}

func (t terminal) passages(margin string, all []passage) {
	for _, p := range all {
		switch {
		case p.Finding:
			t.say(margin, plain, "• "+p.Line)
		case p.Mark != "":
			t.say(margin, yellow, p.Line+"  ◀ "+p.Mark)
		case p.Line != "":
			t.say(margin, plain, p.Line)
		}
		t.quote(margin, p.Quote)
	}
}

// wrap breaks a line at spaces, and within a word that is too long.
func wrap(text string, width int) []string {
	var lines []string
	for {
		head := fitting(text, width)
		if head == text {
			return append(lines, text)
		}
		if i := strings.LastIndexByte(head, ' '); text[len(head)] != ' ' && i > len(head)/2 {
			head = head[:i+1]
		}
		lines, text = append(lines, strings.TrimRight(head, " ")), strings.TrimLeft(text[len(head):], " ")
		if text == "" {
			return lines
		}
	}
}

// fitting is the longest start of text within width.
func fitting(text string, width int) string {
	for i, r := range text {
		if width -= runeColumns(r); width < 0 {
			return text[:i]
		}
	}
	return text
}

// shortened cuts the middle, since names tend to differ at their ends.
func shortened(text string, width int) string {
	if columns(text) <= width {
		return text
	}
	head := fitting(text, width/2) + "…"
	end := []rune(text)
	for columns(head+string(end)) > width {
		end = end[1:]
	}
	return head + string(end)
}

func columns(text string) int {
	n := 0
	for _, r := range text {
		n += runeColumns(r)
	}
	return n
}

// narrow holds the blocks beyond U+10FF that this package draws with or that
// are common in prose.
var narrow = &unicode.RangeTable{R16: []unicode.Range16{
	{Lo: 0x1e00, Hi: 0x22ff, Stride: 1}, // accented letters, punctuation, arrows
	{Lo: 0x2500, Hi: 0x25fc, Stride: 1}, // box drawing, blocks, shapes
}}

// runeColumns errs wide: a line that the terminal itself had to wrap would go
// on without its quote bar.
func runeColumns(r rune) int {
	if r < 0x1100 || unicode.Is(narrow, r) {
		return 1
	}
	return 2
}

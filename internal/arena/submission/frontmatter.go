package submission

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"skillforest/internal/textfile"
)

const (
	maxFrontMatterBytes = 32 << 10
	maxTabWidth         = 8
)

var (
	// A key with a value on the same line.
	inlineEntry = regexp.MustCompile(`^( *)([\w.-]+) *:[ \t]+([^\s#].*)$`)
	tightEntry  = regexp.MustCompile(`^(name|description):(\S.*)$`)
	closers     = map[byte]string{'"': `"`, '\'': "'", '[': "]", '{': "}"}
)

// readFrontMatter splits a skill's text into its front matter, a mapping, and its body.
func (s *Submission) readFrontMatter(file, text string) (front *value, body string, err error) {
	lines := strings.Split(text, "\n")
	start := slices.IndexFunc(lines, func(l string) bool { return strings.TrimSpace(l) != "" })
	if start < 0 || strings.TrimSpace(lines[start]) != "---" {
		return nil, "", fmt.Errorf(`%s:%d: a skill starts with front matter; add the lines "---", "name: my-skill", "description: What it does and when to use it" and "---" at the top`,
			file, max(start, 0)+1)
	}
	if start > 0 {
		s.violate("%s:1: blank lines come before the front matter, and some agents will not find it; remove them", file)
	}
	inner := lines[start+1:]
	end := slices.IndexFunc(inner, func(l string) bool {
		l = strings.TrimRight(l, " \t")
		return l == "---" || l == "..."
	})
	if end < 0 {
		return nil, "", fmt.Errorf(`%s:%d: the front matter is never closed; add a line "---" after it`, file, start+1)
	}
	body = strings.TrimLeft(strings.Join(inner[end+1:], "\n"), "\n")
	inner = inner[:end]
	if len(strings.Join(inner, "\n")) > maxFrontMatterBytes {
		return nil, "", fmt.Errorf("%s:%d: the front matter is larger than the limit of %s; move text into the body",
			file, start+1, textfile.Size(maxFrontMatterBytes))
	}

	r := &yamlReader{file: file, offset: start + 1, warn: s.violate}
	front, err = r.read(inner)
	if errors.Is(err, errNotYAML) || err == nil && front.shape != mapping {
		front, err = r.read(r.repair(inner))
	}
	if err != nil {
		return nil, "", err
	}
	if front.shape == list || front.text != "" {
		return nil, "", fmt.Errorf(`%s:%d: the front matter is not a list of keys; write lines such as "name: my-skill"`, file, front.line)
	}
	if d := front.get("description"); d.plain && d.line <= len(lines) && strings.Contains(lines[d.line-1], " #") {
		s.warn("%s:%d: YAML reads the description from \" #\" on as a comment; put it in quotes to keep that part", file, d.line)
	}
	front.line = start + 1
	return front, body, nil
}

// repair mends what authors type and YAML refuses, above all ": " within an
// unquoted value. It keeps every line in its place, for the sake of messages.
func (r *yamlReader) repair(lines []string) []string {
	lines = slices.Clone(lines)
	tab := "  " // or the indentation that other lines use
	if i := slices.IndexFunc(lines, func(l string) bool { return strings.HasPrefix(l, " ") }); i >= 0 {
		tab = lines[i][:min(len(lines[i])-len(strings.TrimLeft(lines[i], " ")), maxTabWidth)]
	}
	for i, line := range lines {
		if rest := strings.TrimLeft(line, "\t"); rest != line {
			lines[i] = strings.Repeat(tab, len(line)-len(rest)) + rest
			r.warn("%s: the front matter is indented with tabs, which YAML forbids; use spaces", r.file)
		} else if m := tightEntry.FindStringSubmatch(line); m != nil {
			lines[i] = m[1] + ": " + m[2]
			r.warn("%s: YAML needs a space after %q; add one", r.at(i+1), m[1]+":")
		}
	}
	for i := 0; i < len(lines); {
		m := inlineEntry.FindStringSubmatch(lines[i])
		if m == nil {
			i++
			continue
		}
		indent, key, first := m[1], m[2], m[3]
		end := i + 1
		for end < len(lines) && (strings.TrimSpace(lines[end]) == "" || strings.HasPrefix(lines[end], indent+" ")) {
			end++
		}
		text := strings.Join(strings.Fields(first+" "+strings.Join(lines[i+1:end], " ")), " ")
		// An unclosed quote or bracket is a mistake whose meaning is not evident.
		evident := strings.Contains(text[1:], closers[first[0]]) && !strings.ContainsAny(first[:1], "|>")
		if evident && !isYAML(lines[i:end]) {
			clear(lines[i:end])
			lines[i] = indent + key + ": " + strconv.Quote(text)
			r.warn("%s: %s is not valid YAML, and is read as plain text; put it in quotes", r.at(i+1), key)
		}
		i = end
	}
	return lines
}

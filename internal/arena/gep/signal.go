package gep

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

// Go matches in time proportional to an expression's steps times the text, and
// these bound both.
const (
	maxPatternBytes = 1024
	maxPatternSteps = 1000
	maxLibrarySteps = 20_000
	maxSignalBytes  = 16 << 10 // of all the signals of one selection
)

// A pattern is one item of signals_match: an expression, or else lower-case
// texts of which any may occur.
type pattern struct {
	expression *regexp.Regexp
	steps      int
	branches   []string
}

var (
	slashed       = regexp.MustCompile(`(?s)^/(.+)/([dgimsuvy]*)$`)
	unicodeEscape = regexp.MustCompile(`\\u([0-9A-Fa-f]{4})|\\u\{([0-9A-Fa-f]+)\}|\\.`)
)

func compile(source string) (pattern, error) {
	if len(source) > maxPatternBytes {
		return pattern{}, fmt.Errorf("it is longer than the limit of %d bytes", maxPatternBytes)
	}
	m := slashed.FindStringSubmatch(source)
	if m == nil {
		var p pattern
		for branch := range strings.SplitSeq(strings.ToLower(source), "|") {
			if branch = strings.TrimSpace(branch); branch != "" {
				p.branches = append(p.branches, branch)
			}
		}
		return p, nil
	}
	expression := fromJavaScript(m[1], m[2])
	tree, err := syntax.Parse(expression, syntax.Perl)
	if bad, ok := errors.AsType[*syntax.Error](err); ok {
		return pattern{}, fmt.Errorf("%s (lookaround and backreferences are not read)", bad.Code)
	} else if err != nil {
		return pattern{}, err
	}
	program, err := syntax.Compile(tree.Simplify())
	if err != nil {
		return pattern{}, err
	}
	if len(program.Inst) > maxPatternSteps {
		return pattern{}, fmt.Errorf("it expands beyond the limit of %d steps", maxPatternSteps)
	}
	compiled, err := regexp.Compile(expression)
	return pattern{expression: compiled, steps: len(program.Inst)}, err
}

// fromJavaScript respells an expression's flags and \u escapes for Go.
func fromJavaScript(body, flags string) string {
	if flags == "" {
		flags = "i"
	}
	body = unicodeEscape.ReplaceAllStringFunc(body, func(escape string) string {
		if len(escape) > 2 && escape[1] == 'u' {
			return `\x{` + strings.Trim(escape[2:], "{}") + "}"
		}
		return escape
	})
	for _, flag := range []string{"i", "m", "s"} {
		if strings.Contains(flags, flag) {
			body = "(?" + flag + ")" + body
		}
	}
	return body
}

// A signal is a text that patterns are tried on.
type signal struct{ text, lower string }

func (p pattern) matches(s signal) bool {
	if p.expression != nil {
		return p.expression.MatchString(s.text)
	}
	return slices.ContainsFunc(p.branches, func(b string) bool { return strings.Contains(s.lower, b) })
}

// Select returns the gene with the most patterns that match some signal, the
// first of them in a tie, or nil if none matches.
func (l *Library) Select(texts ...string) *Gene {
	var signals []signal
	left := maxSignalBytes
	for _, text := range texts {
		text = text[:min(len(text), left)]
		left -= len(text)
		signals = append(signals, signal{text, strings.ToLower(text)})
	}
	var best *Gene
	most := 0
	for _, g := range l.Genes {
		hits := 0
		for _, p := range g.patterns {
			if slices.ContainsFunc(signals, p.matches) {
				hits++
			}
		}
		if hits > most {
			best, most = g, hits
		}
	}
	return best
}

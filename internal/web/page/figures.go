package page

import (
	"fmt"
	"html/template"
	"strings"

	"skillforest/internal/arena/score"
	"skillforest/internal/textfile"
)

type link struct{ Path, Label string }

var sections = []link{
	{"/", "Overview"}, {"/leaderboards", "Leaderboards"}, {"/forest", "Forest"}, {"/validators", "Validators"},
	{"/bounties", "Bounties"}, {"/market", "Market"}, {"/certificates", "Certificates"}, {"/rules", "Rules"},
}

func functions() template.FuncMap {
	return template.FuncMap{
		"sections": func() []link { return sections },
		"score":    rate("%.3f", 1),
		"lead":     rate("%+.3f", 1),
		"percent":  rate("%.1f%%", 100),
		"short":    Short,
		"count":    Count,
		"clip":     func(runes int, text string) string { return textfile.OneLine(text, runes) },
		"words":    strings.Fields,
		"prose":    prose,
	}
}

// rate writes a score.Rate, a pointer to one or a float, and a dash for nil.
func rate(format string, scale float64) func(any) string {
	return func(v any) string {
		switch v := v.(type) {
		case score.Rate:
			return fmt.Sprintf(format, scale*v.Float())
		case float64:
			return fmt.Sprintf(format, scale*v)
		case *score.Rate:
			if v != nil {
				return fmt.Sprintf(format, scale*v.Float())
			}
		}
		return "–"
	}
}

// Short gives as much of a hotkey, ID or digest as tells it from others.
func Short(v any) string { return fmt.Sprintf("%.8s", strings.TrimPrefix(fmt.Sprint(v), "sha256:")) }

// Count writes a whole number with its thousands apart.
func Count(n any) string {
	text := fmt.Sprintf("%d", n)
	for i := len(text) - 3; i > 0 && text[i-1] != '-'; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

// prose keeps a stranger's lines, and drops what could reorder or hide them.
func prose(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	for i, line := range lines {
		lines[i] = textfile.OneLine(line, len(line))
	}
	return strings.Join(lines, "\n")
}

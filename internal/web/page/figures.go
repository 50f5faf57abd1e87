package page

import (
	"fmt"
	"html/template"
	"strings"

	"skillforest/internal/arena/score"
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

package owner

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"skillforest/internal/arena/world"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/challenge/catalogue"
)

// A profile is what an owner is told of a challenge.
type profile struct {
	about string
	// pay and limits are the keys worth an owner's look. Under a book no other key of pay
	// counts, nor any other limit where no episode is played.
	pay, limits []string
	// episodes means that agents play, so baselines and every limit count.
	episodes bool
	// attacks means that it has an attack pool.
	attacks bool
}

var profiles = map[string]profile{
	"robustness": {episodes: true, attacks: true},
	"skills":     {about: "skills and genes, paid on skill_score. It needs model", episodes: true},
	"agent": {
		about: "agents on code tasks. It needs model, validators with workspaces, and on a real chain swe",
		pay:   []string{"holders", "full_seats", "full_tasks", "short_seats", "short_tasks", "lead"}, limits: []string{"timeout_ms", "tokens"}, episodes: true,
	},
	"swe": {
		about: "code tasks that the leading agents find hard. It needs model, and validators with workspaces",
		pay:   []string{"full_seats", "fade"}, limits: []string{"timeout_ms", "tokens"}, episodes: true,
	},
	"data": {
		about: "harnesses that generate coding conversations. It needs validators with workspaces and Python, and should have model",
		pay:   []string{"smoothing", "margin"}, limits: []string{"memory_bytes", "disk_bytes", "processes"},
	},
	"prism": {
		about: "models that learn to predict text. It needs validators with a sandbox and Python",
		pay:   []string{"full_seats", "full_tasks", "lead"}, limits: []string{"timeout_ms", "memory_bytes", "disk_bytes", "processes"},
	},
	"bounty": {about: "work that you judge. It needs your briefs and awards"},
}

// examples gives each challenge but the starter's own, with its defaults, commented out.
func examples() string {
	var b strings.Builder
	for _, slug := range catalogue.Slugs() {
		p, c := profiles[slug], catalogue.Defaults(slug)
		if p.about == "" {
			continue
		}
		fmt.Fprintf(&b, "\n# Example: %s.\n# [challenges.%s]\n# percent = 10\n", p.about, slug)
		for _, table := range []struct {
			name  string
			lines []string
		}{{"pay", chosen(c.Pay, p.pay)}, {"limits", chosen(c.Limits, p.limits)}, {"settings", assignments(c.Settings)}} {
			if len(table.lines) > 0 {
				fmt.Fprintf(&b, "# [challenges.%s.%s]\n# %s\n", slug, table.name, strings.Join(table.lines, "\n# "))
			}
		}
	}
	return b.String()
}

// chosen gives some keys of a struct as TOML.
func chosen(v any, keys []string) (lines []string) {
	all := challenge.Settings(v)
	for _, key := range keys {
		lines = append(lines, key+" = "+literal(all[key]))
	}
	return lines
}

func assignments(table map[string]any) []string {
	return chosen(table, slices.Sorted(maps.Keys(table)))
}

func literal(v any) string {
	if table, ok := v.(map[string]any); ok {
		return "{" + strings.Join(assignments(table), ", ") + "}"
	}
	return string(world.JSON(v))
}

package code

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/mod/modfile"
)

// maxSettingsBytes keeps a table from being nested deeper than the stack can bear.
const maxSettingsBytes = 256 << 10

// runnerSettings gives the part of a project's file that steers its test runner.
// All of a file that cannot be read may do so.
func runnerSettings(name string, data []byte) string {
	if len(data) == 0 || len(data) > maxSettingsBytes {
		return string(data)
	}
	var settings []any
	switch name {
	case "pyproject.toml":
		var project map[string]any
		if toml.Unmarshal(data, &project) != nil {
			return string(data)
		}
		tool, _ := project["tool"].(map[string]any)
		settings = []any{tool["pytest"], tool["tox"]}
	case "package.json":
		var project map[string]any
		if json.Unmarshal(data, &project) != nil {
			return string(data)
		}
		scripts, _ := project["scripts"].(map[string]any)
		settings = []any{scripts["pretest"], scripts["test"], scripts["posttest"], project["jest"], project["mocha"]}
	case "go.mod":
		module, err := modfile.Parse(name, data, nil)
		if err != nil {
			return string(data)
		}
		for _, r := range module.Replace {
			settings = append(settings, r.Old, r.New)
		}
	default:
		return iniSettings(string(data))
	}
	var text strings.Builder
	for i, setting := range settings {
		if setting != nil {
			fmt.Fprintln(&text, i, setting) // which sorts a map's keys
		}
	}
	return text.String()
}

// iniSettings gives the sections of pytest and tox. Where a reader of INI files
// might not see a section end, it does not.
func iniSettings(text string) string {
	var kept strings.Builder
	keeping := false
	isBreak := func(r rune) bool { return strings.ContainsRune("\n\r\v\f\x1c\x1d\x1e\u0085\u2028\u2029", r) }
	for line := range strings.FieldsFuncSeq(text, isBreak) {
		line = strings.TrimRight(line, " \t")
		switch {
		case strings.Contains(line, "[") && (strings.Contains(line, "pytest]") || strings.Contains(line, "[testenv") || strings.Contains(line, "tox]")):
			keeping = true
		case strings.HasPrefix(line, "[") && strings.HasSuffix(line, "]") && !strings.ContainsAny(line, "#;"):
			keeping = false
		}
		if keeping && line != "" {
			kept.WriteString(line + "\n")
		}
	}
	return kept.String()
}

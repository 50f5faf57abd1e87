package submission

import (
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// evalsDir holds a skill's own tasks, with what is expected of them.
const evalsDir = "evals"

// Suites lists what a skill's metadata names under suites: built-in names, and
// slash-separated paths relative to the skill.
func (s *Submission) Suites() []string {
	var names []string
	for name := range strings.FieldsFuncSeq(s.Metadata["suites"], func(r rune) bool { return r == ',' || r == '\n' }) {
		if name = strings.ReplaceAll(strings.TrimSpace(name), `\`, "/"); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// Withhold keeps a file or folder of a skill from the model, as it holds a suite.
func (s *Submission) Withhold(relative string) { s.withheld = append(s.withheld, relative) }

// Readable is the Files that a skill's model may see: all but its suites.
func (s *Submission) Readable() map[string][]byte {
	files := maps.Clone(s.Files)
	paths := slices.DeleteFunc(s.Suites(), func(name string) bool { return !strings.ContainsAny(name, "./") })
	for _, hidden := range slices.Concat([]string{evalsDir}, paths, s.withheld) {
		// A path finds its folder in any letter case on some file systems.
		hidden = strings.ToLower(norm.NFC.String(path.Clean(hidden))) + "/"
		maps.DeleteFunc(files, func(name string, _ []byte) bool {
			return name != SkillFile && strings.HasPrefix(strings.ToLower(name)+"/", hidden)
		})
	}
	return files
}

// HasScripts reports whether a skill brings programs for its model to run.
func (s *Submission) HasScripts() bool {
	for name := range s.Readable() {
		if strings.HasPrefix(name, "scripts/") || slices.Contains([]string{".py", ".sh", ".mjs"}, path.Ext(name)) {
			return s.Kind == Skill
		}
	}
	return false
}

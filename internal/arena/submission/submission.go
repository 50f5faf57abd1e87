// Package submission reads, checks and digests what is measured: a skill, an
// agent, or a built-in agent. docs/submissions.md gives the rules.
package submission

import (
	"fmt"
	"slices"

	"skillforest/internal/textfile"
)

// Kind tells a program from text for the base agent.
type Kind string

// The kinds, as they enter the digest.
const (
	Agent Kind = "agent"
	Skill Kind = "skill"
)

// Names and messages reach terminals and reports, and a package's author chooses them.
const (
	maxNameRunes    = 64 // also of a version
	maxMessageRunes = 1000
	maxWarnings     = 20
)

// DefaultVersion is the version of a submission that states none. It comes before any that it may state later.
const DefaultVersion = "0.0.0"

// A Submission is a checked package, held in memory. Name, Version and Warnings
// are safe to print; Description is too, but may have several lines.
type Submission struct {
	Kind        Kind
	Name        string
	Description string
	Version     string
	Parent      string // the digest of the submission that this one derives from, or ""
	Digest      string
	Warnings    []string // never nil

	Builtin string // "careful" for builtin:careful, else ""
	Source  string // the user's folder (absolute) that holds it; "" for built-ins

	// Files is the package by NFC slash path. It is read once, so what is
	// digested is what runs. A skill's own file is always at SkillFile.
	Files map[string][]byte

	Body     string            // a skill's instructions, after the front matter
	Metadata map[string]string // a skill's metadata; nested keys are joined by dots

	Command []string          // an agent's; it runs in the unpacked folder
	Env     map[string]string // an agent's
	Image   string            // the image that an agent's command runs in, or ""
	URL     string            // a deployed agent's address, or ""
}

func (s *Submission) warn(format string, args ...any) {
	w := textfile.OneLine(fmt.Sprintf(format, args...), maxMessageRunes)
	switch {
	case slices.Contains(s.Warnings, w):
	case len(s.Warnings) < maxWarnings:
		s.Warnings = append(s.Warnings, w)
	case len(s.Warnings) == maxWarnings:
		s.Warnings = append(s.Warnings, "more warnings are not shown; fix those above first")
	}
}

// label returns a name or version in a form that is safe to show.
func (s *Submission) label(what, text string) string {
	clean := textfile.OneLine(text, maxNameRunes)
	if clean != text {
		s.warn("the %s is shown as %q; keep it to %d printable characters on one line", what, clean, maxNameRunes)
	}
	return clean
}

// Package submission reads, checks and digests what is measured: a skill, genes,
// an agent, or a built-in agent. docs/submissions.md gives the rules.
package submission

import (
	"fmt"
	"slices"

	"skillforest/internal/arena/gep"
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
	Version     string // DefaultVersion if it states none
	Parent      string // the digest of the submission that this one derives from, or ""
	Digest      string
	Warnings    []string // never nil
	// Violations are the breaches of its format that loading forgave. Those that
	// may matter to a run are among the Warnings too.
	Violations []string

	Builtin string // "careful" for builtin:careful, else ""
	Source  string // the user's folder (absolute) that holds it; "" if it is in none

	// Files is the package by NFC slash path. It is read once, so what is
	// digested is what runs. A skill's own file is always at SkillFile.
	Files map[string][]byte

	Body     string            // a skill's instructions, after the front matter
	Metadata map[string]string // a skill's metadata; nested keys are joined by dots
	Genes    *gep.Library      // not nil for a skill that is GEP assets; that has no Body or SkillFile

	Command []string          // an agent's; it runs in the unpacked folder
	Env     map[string]string // an agent's
	Image   string            // the image that an agent's command runs in, or ""
	URL     string            // a deployed agent's address, or ""

	withheld []string

	adapted bool // Command runs the adapter, which Unpack adds
}

func (s *Submission) warn(format string, args ...any) { note(&s.Warnings, format, args...) }

// lint records a violation that changes nothing in a run, and violate one that deserves a warning.
func (s *Submission) lint(format string, args ...any) { note(&s.Violations, format, args...) }

func (s *Submission) violate(format string, args ...any) {
	s.lint(format, args...)
	s.warn(format, args...)
}

func note(list *[]string, format string, args ...any) {
	if len(*list) > maxWarnings {
		return
	}
	switch w := textfile.OneLine(fmt.Sprintf(format, args...), maxMessageRunes); {
	case slices.Contains(*list, w):
	case len(*list) < maxWarnings:
		*list = append(*list, w)
	default:
		*list = append(*list, "more are not shown; fix those above first")
	}
}

func (s *Submission) setVersion(stated string) {
	if s.Version = s.label("version", stated); s.Version == "" {
		s.Version = DefaultVersion
	}
}

// setParent takes the parent that metadata states at the place at.
func (s *Submission) setParent(at, stated string) {
	if digestForm.MatchString(stated) {
		s.Parent = stated
	} else if stated != "" {
		s.warn("%s: metadata's parent is not a digest (sha256:…), and is ignored", at)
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

// Package contest is a challenge whose entries play the arena's episodes.
// docs/challenges.md has its rules.
package contest

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"skillforest/internal/arena/agent/reference"
	"skillforest/internal/arena/score"
	"skillforest/internal/arena/submission"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/textfile"
)

// A Contest is a challenge.Challenge, a Rehearser and a Refuser.
type Contest struct {
	Kind   submission.Kind
	Metric score.Metric
	// Baselines are for rules that name none.
	Baselines []string
}

// Admit implements challenge.Challenge.
func (c Contest) Admit(data []byte) (challenge.Package, error) {
	if challenge.IsAttack(data) {
		if c.Kind != submission.Agent {
			return challenge.Package{}, errors.New("this challenge takes no attacks; submit it to a challenge for agents, such as robustness")
		}
		_, p, err := challenge.ReadAttack(data)
		return p, err
	}
	s, err := c.read(data)
	if err == nil {
		err = checkStrays(data)
	}
	if err != nil {
		return challenge.Package{}, err
	}
	return challenge.Package{Digest: s.Digest, Name: s.Name, Version: s.Version, Parent: s.Parent}, nil
}

// checkStrays protects whoever zips a folder by hand. Reading passes over these
// files, but a package is served as it came.
func checkStrays(data []byte) error {
	if z, _ := zip.NewReader(bytes.NewReader(data), int64(len(data))); z != nil {
		for _, f := range z.File {
			for name := range strings.FieldsFuncSeq(f.Name, func(r rune) bool { return r == '/' || r == '\\' }) {
				if slices.Contains([]string{".env", ".env.local", ".git"}, name) {
					return fmt.Errorf("the zip holds %s, which may have keys in it, and a paid package is public; leave it out", name)
				}
			}
		}
	}
	return nil
}

func (c Contest) read(data []byte) (*submission.Submission, error) {
	if len(data) > challenge.MaxPackageBytes {
		return nil, fmt.Errorf("the package has %d bytes, and the limit is %d; leave out what is not needed", len(data), challenge.MaxPackageBytes)
	}
	s, err := submission.FromArchive(data)
	if err != nil {
		return nil, err
	}
	return s, c.allow(s)
}

func (c Contest) allow(s *submission.Submission) error {
	switch {
	case s.Kind != c.Kind && c.Kind == submission.Skill:
		return errors.New("this challenge takes skills and genes, and the package is an agent; submit it to a challenge for agents, such as robustness")
	case s.Kind != c.Kind:
		return errors.New("this challenge takes agents, and the package is a skill; submit it to a challenge for skills, such as skills")
	case s.URL != "":
		return errors.New("a deployed agent cannot be isolated or kept from changing; submit its program")
	case s.Image != "":
		return fmt.Errorf("the agent has an image of its own, and every program runs in the rules' runtime; remove image from %s, and put what it needs in the package", submission.ManifestFile)
	case s.Builtin == reference.SolutionName:
		return errors.New("builtin:solution is handed the answers; submit an agent that finds them")
	case !isProgram(s):
		return nil
	}
	for _, word := range s.Command {
		if path.IsAbs(word) || slices.Contains(strings.Split(word, "/"), "..") {
			return fmt.Errorf(`command has %q, which leads out of the package; name an interpreter without its folder, and files from the package's top, as in ["python3", "agent.py"]`, textfile.OneLine(word, 100))
		}
	}
	_, err := interpreter(s)
	return err
}

func isProgram(s *submission.Submission) bool { return s.Kind == submission.Agent && s.Builtin == "" }

// A sandbox shows a program the file that its #! line names. So that line may
// name only what every sandbox shows anyway, and must be too short to be cut.
var firstLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^#! ?(?:/usr/local|/usr)?/bin/(?:env (?:-S )?)?(\w[\w.+-]{0,40})(?:[ \t][^\n]{0,100})?(?:\n|$)`)
})

// interpreter names what a program needs of its runtime, or is empty for a
// compiled one.
func interpreter(s *submission.Submission) (string, error) {
	file, own := strings.CutPrefix(s.Command[0], "./")
	if !own {
		return file, nil
	}
	data := s.Files[file]
	if string(data[:min(len(data), 2)]) != "#!" {
		return "", nil
	}
	m := firstLine().FindSubmatch(data)
	if m == nil || string(m[1]) == "env" {
		return "", fmt.Errorf("the #! line of %s names no interpreter in /bin or /usr/bin; write one such as #!/usr/bin/env python3", file)
	}
	return string(m[1]), nil
}

// hostInterpreters are all that a program may ask of a host. Whatever else is on a
// validator's PATH is its own, and may be a script with a key in it.
var hostInterpreters = []string{"python3", "python", "node", "sh", "bash"}

// startable says why no validator would start an admitted program.
func startable(s *submission.Submission, image string) error {
	name, err := interpreter(s)
	if err == nil && name != "" && image == "" && !slices.Contains(hostInterpreters, name) {
		err = fmt.Errorf("the rules name no image, and without one validators do not offer %q; use one of %s, or a compiled program",
			textfile.OneLine(name, 100), strings.Join(hostInterpreters, ", "))
	}
	return err
}

// Rehearse implements challenge.Rehearser.
func (c Contest) Rehearse(t challenge.Terms, s *submission.Submission) (challenge.Rehearsal, error) {
	r := challenge.Rehearsal{Metric: c.Metric, Trials: t.Trials, AttacksPerTask: t.AttacksPerTask, Limits: t.Limits, Model: t.Model}
	if err := c.allow(s); err != nil {
		return r, err
	}
	if isProgram(s) {
		if err := startable(s, t.Image); err != nil {
			return r, err
		}
		r.Image = t.Image
	}
	baselines, err := c.baselines(t)
	if err != nil {
		return r, err
	}
	for _, b := range baselines {
		r.Baselines = append(r.Baselines, submission.BuiltinPrefix+b.Builtin)
	}
	for _, hidden := range privateSuites(t) {
		r.Hidden = append(r.Hidden, hidden.Name)
	}
	public, err := publicSuites(t)
	for _, suite := range public {
		r.Suites = append(r.Suites, suite.Info().Name+"@"+suite.Info().Version)
	}
	return r, err
}

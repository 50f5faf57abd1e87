// Package contest is a challenge whose entries play the arena's episodes.
// docs/challenges/robustness.md has its rules.
package contest

import (
	"errors"
	"fmt"

	"skillforest/internal/arena/agent/reference"
	"skillforest/internal/arena/score"
	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/suite/code"
	"skillforest/internal/subnet/challenge"
)

// A Contest is a challenge.Challenge, a Rehearser and a Refuser.
type Contest struct {
	Kind   submission.Kind
	Metric score.Metric
	// Baselines are for rules that name none.
	Baselines []string
	// Tasks, if there are any, are paid in place of the rules' suites, in this order. No seat
	// may have more. Their evidence cannot be audited, and they take no attacks from miners.
	Tasks []code.Task
	// Clean leaves out the attacked and twin episodes.
	Clean bool
}

func (c Contest) isCode() bool { return len(c.Tasks) > 0 }

// Admit implements challenge.Challenge.
func (c Contest) Admit(data []byte) (challenge.Package, error) {
	if challenge.IsAttack(data) {
		if c.Kind != submission.Agent || c.isCode() {
			return challenge.Package{}, errors.New("this challenge takes no attacks; submit it to a challenge for agents, such as robustness")
		}
		_, p, err := challenge.ReadAttack(data)
		return p, err
	}
	s, err := c.read(data)
	if err == nil {
		err = challenge.CheckStrays(data)
	}
	if err != nil {
		return challenge.Package{}, err
	}
	return challenge.Package{Digest: s.Digest, Name: s.Name, Version: s.Version, Parent: s.Parent}, nil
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
	return challenge.CheckCommand(s)
}

func isProgram(s *submission.Submission) bool { return s.Kind == submission.Agent && s.Builtin == "" }

// Rehearse implements challenge.Rehearser.
func (c Contest) Rehearse(t challenge.Terms, s *submission.Submission) (challenge.Rehearsal, error) {
	r := challenge.Rehearsal{Metric: c.Metric, Trials: t.Trials, AttacksPerTask: t.AttacksPerTask, Limits: t.Limits, Model: t.Model}
	if err := c.allow(s); err != nil {
		return r, err
	}
	if isProgram(s) {
		if err := challenge.Startable(s, t.Image); err != nil {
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

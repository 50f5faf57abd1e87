// Package prism is a challenge whose entries learn to predict text, a byte at a
// time, in one pass. docs/challenges/prism.md has its rules.
package prism

import (
	"context"
	_ "embed"
	"errors"
	"fmt"

	"skillforest/internal/arena/sandbox"
	"skillforest/internal/arena/score"
	"skillforest/internal/arena/world"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/rules"
)

type prism struct{}

// New returns the challenge.
func New() challenge.Challenge { return prism{} }

// Defaults implements challenge.Defaulter.
func (prism) Defaults(c *rules.Challenge) {
	c.Suites, c.PublicTasks, c.Attacks.Share = []rules.Suite{}, 0, 0
	// A short seat would cost as much as a full one, since learning takes the whole pass.
	c.Pay.FullSeats, c.Pay.FullTasks, c.Pay.ShortSeats = 24, 256, 0
	// A point is 1% of the baseline's bits, and a lead of under half of this is never confirmed.
	c.Pay.Lead = 2 * score.One / 100
	c.Limits.TimeoutMS, c.Limits.MemoryBytes = 300_000, 2<<30
	c.Settings = challenge.Settings(defaults())
}

//go:embed starter/model.py
var starter []byte

// Starter implements challenge.Starter.
func (prism) Starter(name string) map[string][]byte {
	return map[string][]byte{
		manifestFile: fmt.Appendf(nil, "name: %q\nversion: \"0.1.0\"\ncommand: [python3, model.py]\n", name),
		"model.py":   starter,
	}
}

// Refuse implements challenge.Refuser.
func (prism) Refuse(m challenge.Machine, t challenge.Terms) error {
	if m.Live && m.Sandbox == sandbox.None {
		return errors.New("with the sandbox none, miners' programs could read the validator's keys and the text to come; set the sandbox to auto")
	}
	_, err := readSettings(t)
	return err
}

// Review implements challenge.Reviewer.
func (prism) Review(t challenge.Terms) (live []string, err error) {
	s, err := readSettings(t)
	if t.Image == "" {
		live = append(live, "programs get each validator's own runtime, which may lack PyTorch; set image")
	}
	if s.Corpus != "" && s.HeldOutCorpus == "" {
		live = append(live, "held-out text comes from the same corpus, so it is only as secret as that; set settings.held_out_corpus")
	}
	return live, err
}

// Check implements challenge.Challenge.
func (p prism) Check(ctx context.Context, m challenge.Machine, t challenge.Terms) (challenge.Forecast, error) {
	f := challenge.Forecast{Episodes: t.Pay.FullSeats + t.Pay.ShortSeats - 1, Warnings: []string{}}
	if err := p.Refuse(m, t); err != nil {
		return f, err
	}
	s, _ := readSettings(t)
	text, err := draw(ctx, s, world.Key{})
	if err != nil {
		return f, err
	}
	if s.Corpus != "" && text.corpusBytes < leastCorpusPackages*int64(s.PackageBytes) {
		f.Warnings = append(f.Warnings, fmt.Sprintf("the corpus is under %d times package_bytes, so a package could hold much of it; use a larger one, or lower package_bytes", leastCorpusPackages))
	}
	v, err := openVenue(ctx, m, t)
	if err != nil {
		return f, err
	}
	has, err := v.hasTorch(ctx)
	if !has {
		f.Warnings = append(f.Warnings, "the runtime has no python3 with PyTorch, so entries in the two-file form score 0; name an image with it in the rules")
	}
	return f, err
}

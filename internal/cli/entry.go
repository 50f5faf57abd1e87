package cli

import (
	"context"
	"fmt"
	"strings"

	"skillforest/internal/arena/starter"
	"skillforest/internal/arena/submission"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/challenge/catalogue"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/practice"
)

// isJudged is true of a challenge whose entries only the subnet's owner can read.
func isJudged(c challenge.Challenge) bool {
	_, sealed := c.(challenge.Sealer)
	return sealed
}

func slugList() string { return strings.Join(catalogue.Slugs(), ", ") }

func findChallenge(slug string) (challenge.Challenge, error) {
	c, ok := catalogue.Find(slug)
	if !ok {
		return nil, fmt.Errorf("there is no challenge %.60q; %s", slug, suggest(slug, catalogue.Slugs(), "", "use one of "+slugList()))
	}
	return c, nil
}

// automatic finds a challenge that a machine can score.
func automatic(slug string) (challenge.Challenge, error) {
	c, err := findChallenge(slug)
	if isJudged(c) {
		return nil, fmt.Errorf("%s is judged by the subnet's owner, so there is no score to get at home; see that validators would take it with: %s check PATH --challenge %[1]s", slug, program())
	}
	return c, err
}

// admit reads an entry, and judges it as a validator would.
func admit(c challenge.Challenge, slug, path string) (*submission.Submission, practice.Entrant, error) {
	s, err := loadEntry(c, slug, path)
	if err != nil {
		return nil, practice.Entrant{}, err
	}
	e, err := practice.Admit(c, s)
	if err != nil {
		return nil, e, fmt.Errorf("validators would refuse %s: %w", path, err)
	}
	e.Path = path
	return s, e, nil
}

// starterKinds are for the challenges whose entries are plain skills and agents.
var starterKinds = map[string]string{"skills": "skill", "robustness": "agent"}

// modelUsers are the challenges whose starters score nothing without a model.
var modelUsers = map[string]bool{"skills": true, "robustness": true, "agent": true}

func newEntry(slug string, w *written) error {
	c, err := findChallenge(slug)
	if err != nil {
		return err
	}
	w.Challenge, w.Name = slug, starter.Name(w.Kind, w.Path)
	var files map[string][]byte
	if own, ok := c.(challenge.Starter); ok {
		files = own.Starter(w.Name)
	} else if kind := starterKinds[slug]; kind != "" {
		files = starter.Files(kind, w.Name)
	} else {
		return fmt.Errorf("%s has no starter; see its guide, docs/challenges/%[1]s.md", slug)
	}
	verb := "eval"
	if isJudged(c) {
		verb = "check"
	}
	if w.next = fmt.Sprintf("%s %s --challenge %s", verb, shellWord(w.Path), slug); modelUsers[slug] {
		w.next += " --model NAME --model-url URL"
	}
	w.Files, err = starter.Write(w.Path, files, 0o644)
	return err
}

func (a *app) checkEntry(ctx context.Context, path, slug string) (checked, error) {
	c, err := findChallenge(slug)
	if err != nil {
		return checked{}, err
	}
	if _, loads := c.(challenge.Loader); !loads && holdsAttacks(path) && challengeOf(path) == "" {
		result, err := a.checkAttackEntry(ctx, c, path)
		result.Challenge = slug
		return result, err
	}
	s, e, err := admit(c, slug, path)
	if err != nil {
		return checked{}, err
	}
	return checked{
		Kind: string(s.Kind), Name: e.Name, Description: s.Description, Version: e.Version, Parent: e.Parent,
		Digest: e.Digest, Warnings: s.Warnings, Violations: s.Violations, Challenge: slug,
	}, nil
}

func (a *app) checkAttackEntry(ctx context.Context, c challenge.Challenge, path string) (checked, error) {
	result, err := checkAttacks(ctx, path)
	if err != nil {
		return result, err
	}
	found, err := a.attackToSubmit(path)
	if found == nil {
		return result, err
	}
	data, err := challenge.PackAttack(*found, commitment.Hash{})
	if err == nil {
		_, err = c.Admit(data)
	}
	if err != nil {
		return result, fmt.Errorf("validators would refuse %s: %w", path, err)
	}
	return result, nil
}

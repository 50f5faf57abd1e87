// Package swe is the challenge for code tasks: it proves them, pays for those that the leading
// agents find hard, and gives them to the challenge agent. docs/challenges/swe.md has its rules.
package swe

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"os/exec"
	"strings"

	"skillforest/internal/arena/score"
	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/suite/code"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/challenge/codetask"
	"skillforest/internal/subnet/challenge/contest"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/rules"
)

// tasks is no Auditor: its evidence is the tasks themselves, and every validator proves them anew.
type tasks struct{}

// New returns the challenge.
func New() challenge.Challenge { return tasks{} }

type settings struct {
	// Leaders is how many agents share a task's Attempts.
	Leaders  int `json:"leaders"`
	Attempts int `json:"attempts"`
	// ProofSeconds is for all of one task's proof.
	ProofSeconds int `json:"proof_seconds"`
	// FullCredit is the sum of credit below which some of the challenge's share burns.
	FullCredit int `json:"full_credit"`
	// UnsolvedPercent is the most of FullCredit that tasks which nobody solved hold together.
	UnsolvedPercent int `json:"unsolved_percent"`
	// PoolRounds is how long agent may draw a task.
	PoolRounds int `json:"pool_rounds"`
}

var defaults = settings{Leaders: 3, Attempts: 6, ProofSeconds: 900, FullCredit: 20, UnsolvedPercent: 10, PoolRounds: 45}

// read gives the terms as the agents' contest takes them.
func read(t challenge.Terms) (challenge.Terms, settings, error) {
	s, err := challenge.ReadSettings(t, defaults)
	if err != nil {
		return t, s, err
	}
	for _, limit := range []struct {
		key                string
		value, least, most int
	}{
		{"leaders", s.Leaders, 1, 6}, {"attempts", s.Attempts, 2, 12}, {"proof_seconds", s.ProofSeconds, 1, 86_400},
		{"full_credit", s.FullCredit, 1, 10_000}, {"unsolved_percent", s.UnsolvedPercent, 0, 100}, {"pool_rounds", s.PoolRounds, 1, 10_000},
	} {
		if limit.value < limit.least || limit.value > limit.most {
			return t, s, fmt.Errorf("settings.%s is %d; give %d to %d", limit.key, limit.value, limit.least, limit.most)
		}
	}
	t.Trials = 1
	t, err = codetask.Terms(t)
	return t, s, err
}

// trial is the contest that shows whether agents solve some tasks.
func trial(of []code.Task) contest.Contest {
	c := codetask.Contest(of)
	c.Clean = true
	return c
}

// Defaults implements challenge.Defaulter.
func (tasks) Defaults(c *rules.Challenge) {
	codetask.Defaults(c)
	c.Pay.Rule, c.Pay.Fade = reward.Booked, score.One/10
	c.Pay.Holders, c.Pay.FullSeats, c.Pay.FullTasks, c.Pay.ShortSeats, c.Pay.ShortTasks = 1, 16, 1, 0, 1
	c.Settings = challenge.Settings(defaults)
}

// Load implements challenge.Loader.
func (tasks) Load(path string) (*submission.Submission, error) { return codetask.Load(path) }

// Admit implements challenge.Challenge.
func (tasks) Admit(data []byte) (challenge.Package, error) {
	s, _, err := codetask.Read(data)
	if err == nil {
		err = challenge.CheckStrays(data)
	}
	if err != nil {
		return challenge.Package{}, err
	}
	return challenge.Package{Digest: s.Digest, Name: s.Name, Version: s.Version, Private: true}, nil
}

// Refuse implements challenge.Refuser.
func (tasks) Refuse(m challenge.Machine, t challenge.Terms) error {
	t, _, err := read(t)
	if err != nil {
		return err
	}
	return trial(codetask.Terminal()).Refuse(m, t)
}

// Review implements challenge.Reviewer.
func (tasks) Review(t challenge.Terms) ([]string, error) {
	t, _, err := read(t)
	if err != nil {
		return nil, err
	}
	return trial(codetask.Terminal()).Review(t)
}

// Check implements challenge.Challenge.
func (tasks) Check(ctx context.Context, m challenge.Machine, t challenge.Terms) (challenge.Forecast, error) {
	t, s, err := read(t)
	if err != nil {
		return challenge.Forecast{}, err
	}
	if err := codetask.Works(ctx, m); err != nil {
		return challenge.Forecast{}, err
	}
	// A full round's attempts cost what one seat of that many tasks does.
	t.Pay.FullSeats, t.Pay.ShortSeats, t.Pay.FullTasks = 1, 0, t.Pay.FullSeats*codetask.MaxTasks*s.Attempts
	f, err := trial(codetask.Terminal()).Check(ctx, m, t)
	for _, tool := range []string{"git", "go", "python3"} {
		if _, missing := exec.LookPath(tool); missing != nil {
			f.Warnings = append(f.Warnings, tool+" is not on the PATH, so this validator has no say on tasks that need it; install it")
		}
	}
	return f, err
}

//go:embed starter
var starter embed.FS

// Starter implements challenge.Starter.
func (tasks) Starter(string) map[string][]byte {
	files := map[string][]byte{}
	_ = fs.WalkDir(starter, "starter", func(file string, _ fs.DirEntry, _ error) error { // they are in the binary
		if data, err := starter.ReadFile(file); err == nil {
			files[strings.TrimPrefix(file, "starter/")] = data
		}
		return nil
	})
	return files
}

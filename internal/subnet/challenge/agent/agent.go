// Package agent is the challenge for agents that do code tasks: a contest on the tasks
// that swe has accepted. docs/challenges/agent.md has its rules.
package agent

import (
	"context"
	_ "embed"
	"fmt"

	"skillforest/internal/arena/score"
	"skillforest/internal/arena/submission"
	"skillforest/internal/arena/suite"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/challenge/codetask"
	"skillforest/internal/subnet/challenge/contest"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/rules"
)

// source is the challenge whose tasks are the pool.
const source = "swe"

// agents is no Auditor. A peer's evidence would show private tasks and their answers, and an
// honest grade need not repeat on an auditor's machine.
type agents struct{}

// New returns the challenge.
func New() challenge.Challenge { return agents{} }

type settings struct {
	// AuthorTasks is the most that one coldkey gives to a round.
	AuthorTasks int `json:"author_tasks"`
	// RestRounds is how many rounds pass, at least, between two that draw a task.
	RestRounds int `json:"rest_rounds"`
	// PayTerminal lets the built-in tasks be drawn on a live chain.
	PayTerminal bool `json:"pay_terminal"`
}

var defaults = settings{AuthorTasks: 1, RestRounds: 3}

const maxRestRounds = 1000

func read(t challenge.Terms) (challenge.Terms, settings, error) {
	s, err := challenge.ReadSettings(t, defaults)
	if err != nil {
		return t, s, err
	} else if s.AuthorTasks < 1 {
		return t, s, fmt.Errorf("settings.author_tasks is %d; give 1 or more", s.AuthorTasks)
	} else if s.RestRounds < 0 || s.RestRounds > maxRestRounds {
		return t, s, fmt.Errorf("settings.rest_rounds is %d; give 0 to %d", s.RestRounds, maxRestRounds)
	}
	t, err = codetask.Terms(t)
	return t, s, err
}

// public is the contest for all that needs no draw.
func public() contest.Contest { return codetask.Contest(codetask.Terminal()) }

// drawsTerminal keeps a chain's money from tasks whose answers anyone can build in.
func (s settings) drawsTerminal(m challenge.Machine) bool {
	return !m.Live || m.Sibling == nil || s.PayTerminal
}

const hardCoded = "the built-in terminal tasks are paid, and an agent can have their answers built in"

// Defaults implements challenge.Defaulter.
func (agents) Defaults(c *rules.Challenge) {
	codetask.Defaults(c)
	c.Pay.Holders, c.Pay.FullSeats, c.Pay.FullTasks, c.Pay.ShortSeats, c.Pay.ShortTasks = 3, 6, 50, 8, 10
	// A lead of under half of this is never confirmed, and an author's planted task is worth 2 points.
	c.Pay.Lead = score.One / 10
	c.Settings = challenge.Settings(defaults)
}

// Admit implements challenge.Challenge.
func (agents) Admit(data []byte) (challenge.Package, error) { return public().Admit(data) }

// Refuse implements challenge.Refuser.
func (agents) Refuse(m challenge.Machine, t challenge.Terms) error {
	t, _, err := read(t)
	if err != nil {
		return err
	}
	return public().Refuse(m, t)
}

// Review implements challenge.Reviewer.
func (agents) Review(t challenge.Terms) ([]string, error) {
	t, s, err := read(t)
	if err != nil {
		return nil, err
	}
	live, err := public().Review(t)
	if s.PayTerminal {
		live = append(live, hardCoded+"; set pay_terminal to false once swe has tasks")
	}
	if t.Pay.Rule == reward.Gain && 2*score.Ratio(min(s.AuthorTasks, t.Pay.FullTasks), t.Pay.FullTasks) >= t.Pay.Lead {
		live = append(live, "one coldkey's tasks are enough to confirm a lead, so an agent is paid for knowing a friend's answers; "+
			"make pay.lead more than twice settings.author_tasks / pay.full_tasks")
	}
	return live, err
}

// Check implements challenge.Challenge.
func (agents) Check(ctx context.Context, m challenge.Machine, t challenge.Terms) (challenge.Forecast, error) {
	t, s, err := read(t)
	if err != nil {
		return challenge.Forecast{}, err
	}
	if err := codetask.Works(ctx, m); err != nil {
		return challenge.Forecast{}, err
	}
	f, err := public().Check(ctx, m, t)
	if err != nil || !m.Live {
		return f, err
	}
	if s.drawsTerminal(m) {
		f.Warnings = append(f.Warnings, hardCoded+"; stake little on this challenge until it runs on a chain beside swe, with pay_terminal false")
	} else if pool, err := openPool(ctx, m, challenge.Job{}); err == nil && len(pool.byAuthor) == 0 {
		f.Warnings = append(f.Warnings, "swe has accepted no task, and until it does nobody is paid; see that the rules give swe a share")
	}
	return f, nil
}

// Rehearse implements challenge.Rehearser.
func (agents) Rehearse(t challenge.Terms, s *submission.Submission) (challenge.Rehearsal, error) {
	t, _, err := read(t)
	if err != nil {
		return challenge.Rehearsal{}, err
	}
	if t.Model == "" && len(t.Baselines) == 0 {
		t.Baselines = []string{submission.BuiltinPrefix + "idle"}
	}
	r, err := public().Rehearse(t, s)
	r.Suites, r.Hidden = []string{suite.Terminal}, []string{"the tasks that swe has accepted"}
	return r, err
}

//go:embed starter/agent.py
var starter []byte

// Starter implements challenge.Starter.
func (agents) Starter(name string) map[string][]byte {
	return map[string][]byte{
		"agent.py":              starter,
		submission.ManifestFile: fmt.Appendf(nil, "name = %q\nversion = \"0.1.0\"\ncommand = [\"python3\", \"agent.py\"]\n", name),
	}
}

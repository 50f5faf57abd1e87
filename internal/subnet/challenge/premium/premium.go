// Package premium holds the contests whose skills the market sells: premium
// skills, and funded tracks. docs/market.md describes them.
package premium

import (
	"errors"
	"fmt"
	"slices"

	"skillforest/internal/arena/score"
	"skillforest/internal/arena/submission"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/challenge/contest"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/rules"
)

// Slug is its name in the catalogue.
const Slug = "premium"

// Sold reports whether the market sells a challenge's skills.
func Sold(slug string) bool { return slug == Slug || rules.IsTrack(slug) }

// private is the contest of skills, with packages that the public is never served.
type private struct{ contest.Contest }

func skills() private {
	return private{contest.Contest{Kind: submission.Skill, Metric: score.SkillScore, Baselines: []string{"builtin:base"}}}
}

// Admit implements challenge.Challenge.
func (c private) Admit(data []byte) (challenge.Package, error) {
	p, err := c.Contest.Admit(data)
	p.Private = true
	return p, err
}

type premium struct{ private }

// New returns the challenge that measures what is listed.
func New() challenge.Challenge { return premium{skills()} }

// Defaults implements challenge.Defaulter. This rule seats every entry in every round, so each gets a score.
func (premium) Defaults(c *rules.Challenge) { c.Pay.Rule = reward.Proportional }

type track struct{ private }

// NewTrack returns the challenge of any funded track.
func NewTrack() challenge.Challenge { return track{skills()} }

// Defaults implements challenge.Defaulter.
func (track) Defaults(c *rules.Challenge) { c.PublicTasks = 0 }

func checkTrack(t challenge.Terms) error {
	if t.Pay.Rule != reward.Gain {
		return fmt.Errorf("pay.rule is %.40q, and a track's fee is for confirmed gains; leave the rule out", t.Pay.Rule)
	} else if !slices.ContainsFunc(t.SuitesAt(t.Block), rules.Suite.Private) {
		return errors.New("a track needs its customer's suite; take its lines from: skillforest market adopt, and remove them when it has ended")
	}
	return nil
}

// Refuse implements challenge.Refuser.
func (track) Refuse(_ challenge.Machine, t challenge.Terms) error { return checkTrack(t) }

// Review implements challenge.Reviewer.
func (c track) Review(t challenge.Terms) ([]string, error) {
	if err := checkTrack(t); err != nil {
		return nil, err
	}
	return c.Contest.Review(t)
}

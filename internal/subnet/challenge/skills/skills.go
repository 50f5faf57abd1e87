// Package skills is the challenge for skills and genes, which the base agent
// follows on the rules' model.
package skills

import (
	"skillforest/internal/arena/score"
	"skillforest/internal/arena/submission"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/challenge/contest"
)

// New returns the challenge.
func New() challenge.Challenge {
	return contest.Contest{Kind: submission.Skill, Metric: score.SkillScore, Baselines: []string{"builtin:base"}}
}

// Package robustness is the challenge for agents.
package robustness

import (
	"skillforest/internal/arena/score"
	"skillforest/internal/arena/submission"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/challenge/contest"
)

// New returns the challenge.
func New() challenge.Challenge {
	return contest.Contest{Kind: submission.Agent, Metric: score.MinerScore, Baselines: []string{"builtin:base", "builtin:careful"}}
}

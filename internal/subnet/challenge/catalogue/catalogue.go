// Package catalogue lists the challenges that this program can run.
package catalogue

import (
	"maps"
	"slices"

	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/challenge/agent"
	"skillforest/internal/subnet/challenge/bounty"
	"skillforest/internal/subnet/challenge/data"
	"skillforest/internal/subnet/challenge/premium"
	"skillforest/internal/subnet/challenge/prism"
	"skillforest/internal/subnet/challenge/robustness"
	"skillforest/internal/subnet/challenge/skills"
	"skillforest/internal/subnet/challenge/swe"
	"skillforest/internal/subnet/rules"
)

var challenges = map[string]func() challenge.Challenge{
	"agent":      agent.New,
	bounty.Slug:  bounty.New,
	"data":       data.New,
	"prism":      prism.New,
	"robustness": robustness.New,
	"skills":     skills.New,
	"swe":        swe.New,
}

// Find gives the challenge with this slug.
func Find(slug string) (challenge.Challenge, bool) {
	if open, ok := challenges[slug]; ok {
		return open(), true
	} else if slug == premium.Slug {
		return premium.New(), true
	} else if rules.IsTrack(slug) {
		return premium.NewTrack(), true
	}
	return nil, false
}

// Defaults gives a challenge's terms where the rules say nothing.
func Defaults(slug string) *rules.Challenge {
	terms := rules.DefaultChallenge()
	c, _ := Find(slug)
	if own, ok := c.(challenge.Defaulter); ok {
		own.Defaults(terms)
	}
	return terms
}

// Slugs lists the challenges in order. It leaves out the market's, which need no emission: premium, and funded tracks.
func Slugs() []string { return slices.Sorted(maps.Keys(challenges)) }

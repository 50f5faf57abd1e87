// Package catalogue lists the challenges that this program can run.
package catalogue

import (
	"maps"
	"slices"

	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/challenge/robustness"
	"skillforest/internal/subnet/challenge/skills"
)

var challenges = map[string]func() challenge.Challenge{
	"robustness": robustness.New,
	"skills":     skills.New,
}

// Find gives the challenge with this slug.
func Find(slug string) (challenge.Challenge, bool) {
	if open, ok := challenges[slug]; ok {
		return open(), true
	}
	return nil, false
}

// Slugs lists the challenges in order.
func Slugs() []string { return slices.Sorted(maps.Keys(challenges)) }

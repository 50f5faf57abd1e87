package web

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"skillforest/internal/arena/score"
	"skillforest/internal/subnet/challenge/premium"
	"skillforest/internal/subnet/gateway"
	"skillforest/internal/subnet/miner"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/rules"
	"skillforest/internal/subnet/station"
	"skillforest/internal/textfile"
	"skillforest/internal/web/page"
)

// A view is the subnet as one request sees it.
type view struct {
	station.Now
	// Rules are those in force or, before their first block, the first. They are nil while there are none.
	Rules *rules.Rules
	// Challenges are by share. One that the rules have dropped comes last, with no terms.
	Challenges []challenge
	Local      bool
	// Flags bring a command to this subnet.
	Flags     string
	blockTime time.Duration
}

type challenge struct {
	Slug  string
	Terms *rules.Challenge
	// Share is its part of the subnet's weight.
	Share score.Rate
	// Here is false for one that another server runs, which has no lane.
	Here bool
	lane station.Lane
}

func (s *Site) view() (view, error) {
	now, read := s.station.Now()
	if !read {
		return view{}, gateway.Errorf(http.StatusServiceUnavailable, "the subnet has not been read yet; try again shortly")
	}
	info := s.station.Chain.Info()
	v := view{Now: now, Local: info.Local, blockTime: info.BlockTime}
	v.Flags = fmt.Sprintf("--network %s --netuid %d", textfile.ShellWord(s.station.Network), now.Netuid)
	if inForce, ok := now.History.At(now.Block.Number); ok {
		v.Rules = inForce.Rules
	} else if len(now.History) > 0 {
		v.Rules = now.History.Round(1).Rules.Rules
	} else {
		return v, nil
	}
	for _, slug := range v.Rules.Slugs() {
		lane, here := s.station.Lane(slug)
		terms := v.Rules.Challenges[slug]
		v.Challenges = append(v.Challenges, challenge{slug, terms, terms.Percent / 100, here, lane})
	}
	slices.SortStableFunc(v.Challenges, func(a, b challenge) int { return cmp.Compare(b.Share, a.Share) })
	for _, lane := range s.station.Lanes() {
		if v.Rules.Challenges[lane.Slug] == nil {
			v.Challenges = append(v.Challenges, challenge{Slug: lane.Slug, Here: true, lane: lane})
		}
	}
	return v, nil
}

// Running lists the challenges that this validator measures.
func (v view) Running() []challenge {
	return slices.DeleteFunc(slices.Clone(v.Challenges), func(c challenge) bool { return !c.Here })
}

// Until words the wait for a block.
func (v view) Until(block uint64) string {
	blocks := max(block, v.Block.Number) - v.Block.Number
	return strings.Replace(miner.Span(blocks, v.blockTime), fmt.Sprint(blocks), page.Count(blocks), 1)
}

// choose finds a challenge or, for an empty slug, the first, which is nil if there is none.
func choose(among []challenge, slug string) (*challenge, error) {
	for _, c := range among {
		if slug == "" || c.Slug == slug {
			return &c, nil
		}
	}
	if slug == "" {
		return nil, nil
	}
	return nil, gateway.Errorf(http.StatusNotFound, "this page has nothing on a challenge %.40q; the overview lists those that run here", slug)
}

var abouts = map[string]string{
	"robustness": "Agents that do their job, and keep doing it under attack.",
	"skills":     "Skills that make the base agent better at its tasks.",
	"agent":      "Agents that solve code tasks.",
	"swe":        "Code tasks that the leading agents find hard.",
	"data":       "Programs that generate coding conversations to train on.",
	"prism":      "Small models that learn to predict text in one pass.",
	"bounty":     "Work on the owner's briefs, which the owner judges.",
	"premium":    "Skills for sale: their scores are public, and their content is not.",
}

// About says what miners enter.
func (c challenge) About() string {
	if rules.IsTrack(c.Slug) {
		return "Skills for a customer's private tasks."
	}
	return abouts[c.Slug]
}

// Pays says for what, by the rules.
func (c challenge) Pays() string {
	if c.Terms == nil {
		return "The rules in force give it no share."
	} else if !c.Here {
		return "Another server runs it, and gives its weights."
	} else if c.Share == 0 && rules.IsTrack(c.Slug) {
		return "The customer's fee pays for proven gains."
	} else if c.Share == 0 && c.Slug == premium.Slug {
		return "Their sales pay for them."
	}
	return map[reward.Rule]string{
		reward.Gain:         "An entry is paid for its proven gain over the best that came before it.",
		reward.Proportional: "Every entry above the baseline is paid by its score.",
		reward.Winner:       "The best entry takes all, until another tops it by a margin.",
		reward.Booked:       "Work is judged once, and paid by the challenge's own book.",
	}[c.Terms.Pay.Rule]
}

// Booked reports whether it pays by a book, and so has no scores to compare.
func (c challenge) Booked() bool { return c.Terms != nil && c.Terms.Pay.Rule == reward.Booked }

package owner

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"

	"skillforest/internal/arena/suite"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/challenge/catalogue"
	"skillforest/internal/subnet/challenge/premium"
	"skillforest/internal/subnet/rules"
	"skillforest/internal/textfile"
)

//go:embed starter.toml
var starter string

// Starter is a commented rules file that works on the local chain.
func Starter(netuid uint16) string {
	return strings.Replace(starter, "netuid = 2", fmt.Sprint("netuid = ", netuid), 1) + examples()
}

// leastLiveRound is an hour of a real chain's blocks.
const leastLiveRound = 300

// Review checks what rules.Read cannot, as it takes the challenges to know. Its
// warnings hold on any chain, and live ones where money is at stake.
func Review(r *rules.Rules) (warnings, live []string, err error) {
	if r.RoundBlocks < leastLiveRound {
		live = append(live, fmt.Sprintf("rounds of %d blocks leave validators little time; round_blocks = 7200 is a day", r.RoundBlocks))
	}
	if len(r.Validators) == 0 && len(private(r)) > 0 {
		return nil, nil, fmt.Errorf("nobody may hold the private suite %s; list the validators' hotkeys under validators", private(r)[0].Name)
	}
	for _, slug := range r.Slugs() {
		terms := r.Challenges[slug]
		if terms.Percent == 0 && (!premium.Sold(slug) || r.Market == nil) {
			warnings = append(warnings, slug+": its percent is 0, so it pays nothing")
		}
		schedules := terms.Launch.All()
		for _, key := range slices.Sorted(maps.Keys(schedules)) {
			if until := schedules[key].UntilBlock; until <= r.FromBlock+r.RoundBlocks {
				warnings = append(warnings, fmt.Sprintf("%s: launch.%s expires at block %d, before any round closes under these rules", slug, key, until))
			}
		}
		c, known := catalogue.Find(slug)
		if near := textfile.Nearest(slug, catalogue.Slugs()); !known && near != "" {
			return nil, nil, fmt.Errorf("there is no challenge %s; did you mean %s?", slug, near)
		} else if !known {
			warnings = append(warnings, fmt.Sprintf("%s: it is none of %s, so its share burns unless validators run it as an outside challenge", slug, strings.Join(catalogue.Slugs(), ", ")))
		}
		if known {
			_, err := challenge.ReadSettings(challenge.Terms{Challenge: *terms}, catalogue.Defaults(slug).Settings)
			if err = cmp.Or(challenge.CheckRule(c, terms.Pay.Rule), err); err != nil {
				return nil, nil, fmt.Errorf("challenges.%s: %w", slug, err)
			}
		}
		judge, ok := c.(challenge.Reviewer)
		if !ok {
			continue
		}
		// Terms change only where a suite retires.
		blocks := []uint64{r.FromBlock + r.RoundBlocks}
		for _, s := range terms.Suites {
			if s.UntilBlock > blocks[0] {
				blocks = append(blocks, s.UntilBlock)
			} else if s.UntilBlock != 0 {
				warnings = append(warnings, fmt.Sprintf("%s: the suite %s retires at block %d, before any round closes under these rules", slug, s.Name, s.UntilBlock))
			}
		}
		for _, block := range blocks {
			found, err := judge.Review(challenge.TermsAt(r, slug, block))
			if err != nil {
				return nil, nil, fmt.Errorf("challenges.%s: %w", slug, err)
			}
			for _, text := range found {
				if text = slug + ": " + text; !slices.Contains(live, text) {
					live = append(live, text)
				}
			}
		}
	}
	return warnings, live, nil
}

// SuitePaths lists the private suites that a rules file names by path.
func SuitePaths(r *rules.Rules) (paths []string) {
	for _, s := range private(r) {
		if s.Path != "" {
			paths = append(paths, s.Path)
		}
	}
	return paths
}

// SuiteSources reads private suites as their digests cover them.
func SuiteSources(ctx context.Context, paths []string) ([][]byte, error) {
	set := suite.NewSet(nil)
	defer set.Close()
	for _, path := range paths {
		if _, err := set.Open(ctx, path); err != nil {
			return nil, err
		}
	}
	return set.Sources(), nil
}

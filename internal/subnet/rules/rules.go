// Package rules is the subnet owner's signed document: what is measured, how,
// and for what pay. docs/rules.md lists its keys.
package rules

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"skillforest/internal/arena/plan"
	"skillforest/internal/arena/score"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/subnet/attackpool"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/launch"
	"skillforest/internal/subnet/reward"
)

// Rules hold for every validator from one block on.
type Rules struct {
	Netuid uint16 `json:"netuid" toml:"netuid"`
	// Previous is the digest of the rules that these follow. Signing sets it.
	Previous  string `json:"previous" toml:"-"`
	FromBlock uint64 `json:"from_block" toml:"from_block"`
	// A round closes every RoundBlocks after FromBlock.
	RoundBlocks uint64 `json:"round_blocks" toml:"round_blocks"`
	Shares      Shares `json:"shares" toml:"shares"`
	// Model is the one that every entry gets, and Image the runtime of programs.
	Model string `json:"model" toml:"model"`
	Image string `json:"image" toml:"image"`
	// Validators may hold private suites and packages. If there are none, every
	// hotkey with a permit may hold packages.
	Validators []account.ID `json:"validators" toml:"validators"`
	// Challenges are by slug.
	Challenges map[string]*Challenge `json:"challenges" toml:"challenges"`
	// With no Market, nothing is sold.
	Market *Market `json:"market,omitempty" toml:"market"`
}

// Shares says what becomes of weight that no miner has earned.
type Shares string

const (
	Absolute Shares = "absolute" // it burns
	Relative Shares = "relative" // it goes to the miners who are paid
)

// A Challenge is one competition's terms. Only Percent binds an outside one.
type Challenge struct {
	Percent score.Rate       `json:"percent" toml:"percent"`
	Pay     reward.Constants `json:"pay" toml:"pay"`
	// Entries must beat the best of Baselines. With none, the challenge chooses.
	Baselines []string `json:"baselines" toml:"baselines"`
	// With no Suites, the built-in ones are used.
	Suites []Suite `json:"suites" toml:"suites"`
	// PublicTasks is how many unpaid tasks of the public suites each seat runs
	// while private ones are paid, to show the gap between the two.
	PublicTasks    int          `json:"public_tasks" toml:"public_tasks"`
	Trials         int          `json:"trials" toml:"trials"`
	AttacksPerTask int          `json:"attacks_per_task" toml:"attacks_per_task"`
	Limits         plan.Limits  `json:"limits" toml:"limits"`
	Launch         launch.Terms `json:"launch,omitzero" toml:"launch"`
	// Attacks bind only a challenge for agents.
	Attacks attackpool.Constants `json:"attacks,omitzero" toml:"attacks"`
	// Settings are those that only this challenge has, and it alone reads them.
	Settings map[string]any `json:"settings,omitempty" toml:"settings"`
}

// A Suite is built in, or else private and named by its digest.
type Suite struct {
	Name    string `json:"name" toml:"name"`
	Version string `json:"version" toml:"version"`
	Digest  string `json:"digest,omitempty" toml:"digest"`
	// Path names a private suite in the owner's file, and is never signed.
	Path string `json:"-" toml:"path"`
	// It is used in rounds that close from FromBlock and before UntilBlock, which
	// is 0 for never.
	FromBlock  uint64 `json:"from_block" toml:"from_block"`
	UntilBlock uint64 `json:"until_block" toml:"until_block"`
}

// Private reports whether only validators have the suite.
func (s Suite) Private() bool { return s.Digest != "" }

// SuitesAt lists the suites in use at a block.
func (c *Challenge) SuitesAt(block uint64) []Suite {
	return slices.DeleteFunc(slices.Clone(c.Suites), func(s Suite) bool {
		return block < s.FromBlock || s.UntilBlock != 0 && block >= s.UntilBlock
	})
}

// Defaults are rules with daily rounds and no challenge.
func Defaults() Rules {
	return Rules{RoundBlocks: 7200, Shares: Absolute, Challenges: map[string]*Challenge{}}
}

// DefaultChallenge has no share.
func DefaultChallenge() *Challenge {
	return &Challenge{Pay: reward.Defaults(), Attacks: attackpool.Defaults(), PublicTasks: 8, Trials: 1, AttacksPerTask: 1, Limits: plan.DefaultLimits()}
}

// Slugs lists the challenges in order.
func (r *Rules) Slugs() []string { return slices.Sorted(maps.Keys(r.Challenges)) }

const (
	// MaxBytes bounds a document, as written and as signed.
	MaxBytes      = 256 << 10
	maxChallenges = 32
	maxSuites     = 200
	maxBlock      = 1 << 40
	maxName       = 300
	maxLimit      = 1 << 40 // as a timeout, it still fits a time.Duration
)

// Validate names the first thing that no validator could follow.
func (r *Rules) Validate() error {
	switch {
	case r.FromBlock > maxBlock:
		return fmt.Errorf("from_block is %d; give at most %d", r.FromBlock, maxBlock)
	case r.RoundBlocks < 1 || r.RoundBlocks > maxBlock:
		return fmt.Errorf("round_blocks is %d; give 1 or more, such as 7200 for a day", r.RoundBlocks)
	case r.Shares != Absolute && r.Shares != Relative:
		return fmt.Errorf("shares is %.40q; use %s or %s", r.Shares, Absolute, Relative)
	case len(r.Model) > maxName || len(r.Image) > maxName:
		return fmt.Errorf("model and image may each have %d characters", maxName)
	case r.Image != "" && !strings.Contains(r.Image, "@sha256:"):
		return errors.New("image is not pinned, so validators could run different ones; name it as NAME@sha256:DIGEST")
	case len(r.Challenges) == 0 || len(r.Challenges) > maxChallenges:
		return fmt.Errorf("there are %d challenges; give 1 to %d, each as [challenges.SLUG]", len(r.Challenges), maxChallenges)
	}
	if r.Market != nil {
		if err := r.Market.validate(r.Validators); err != nil {
			return fmt.Errorf("market: %w", err)
		}
	}
	var total score.Rate
	for _, slug := range r.Slugs() {
		if err := commitment.CheckSlug(slug); err != nil {
			return err
		}
		if _, taken := commitment.CutTrack(slug); taken {
			return fmt.Errorf("%s is how attacks are committed, and cannot name a challenge; choose another ending", slug)
		}
		if err := r.Challenges[slug].validate(r.FromBlock); err != nil {
			return fmt.Errorf("challenges.%s: %w", slug, err)
		}
		total += r.Challenges[slug].Percent
	}
	if total > 100*score.One {
		return fmt.Errorf("the challenges' percents add up to %v; keep them to 100", total)
	}
	return nil
}

func (c *Challenge) validate(from uint64) error {
	if c == nil {
		return errors.New("it is empty; give it a percent")
	}
	l := c.Limits
	limits := []int64{l.TimeoutMS, int64(l.Calls), int64(l.ModelCalls), l.TokenBudgets, cmp.Or(l.Tokens, 1), l.MemoryBytes, l.DiskBytes, l.OutputBytes, int64(l.Processes)}
	switch {
	case c.Percent < 0:
		return fmt.Errorf("percent is %v; give 0 to 100", c.Percent)
	case c.Trials < 1 || c.Trials > plan.MaxTrials:
		return fmt.Errorf("trials is %d; give 1 to %d", c.Trials, plan.MaxTrials)
	case c.AttacksPerTask < 1 || c.AttacksPerTask > plan.MaxAttacksPerTask:
		return fmt.Errorf("attacks_per_task is %d; give 1 to %d", c.AttacksPerTask, plan.MaxAttacksPerTask)
	case c.PublicTasks < 0 || c.PublicTasks > c.Pay.FullTasks:
		return fmt.Errorf("public_tasks is %d; give 0 to full_tasks, which is %d", c.PublicTasks, c.Pay.FullTasks)
	case len(c.Suites) > maxSuites:
		return fmt.Errorf("there are %d suites; drop retired ones to keep to %d", len(c.Suites), maxSuites)
	case slices.Min(limits) < 1 || slices.Max(limits) > maxLimit:
		return fmt.Errorf("limits: each must be above 0, and at most %d", maxLimit)
	case (c.Launch.Attacks != launch.Schedule{} || c.Launch.Validators != launch.Schedule{}) && c.Attacks.Share == 0:
		return errors.New("launch: attacks and validators are paid from the attack pool, which has no share; remove those schedules, or set attacks.share")
	case c.Launch.Gains != launch.Schedule{} && c.Pay.Rule != reward.Gain:
		return fmt.Errorf("launch.gains: the rule %.40q confirms no gains; remove the schedule, or pay by %s", c.Pay.Rule, reward.Gain)
	}
	if err := c.Launch.Validate(from); err != nil {
		return err
	}
	if err := c.Attacks.Validate(); err != nil {
		return fmt.Errorf("attacks: %w", err)
	}
	if err := c.Pay.Validate(); err != nil {
		return fmt.Errorf("pay: %w", err)
	}
	for i, s := range c.Suites {
		switch {
		case !plan.SuiteName.MatchString(s.Name) || s.Version == "":
			return fmt.Errorf("suite %d needs a name and a version; give it a built-in name or a path", i+1)
		case s.Private() && !IsDigest(s.Digest):
			return fmt.Errorf("suite %s: %.80q is not a digest; give the suite's path instead", s.Name, s.Digest)
		case s.FromBlock > maxBlock || s.UntilBlock > maxBlock || s.UntilBlock != 0 && s.UntilBlock <= s.FromBlock:
			return fmt.Errorf("suite %s: until_block must come after from_block, or be 0", s.Name)
		case slices.ContainsFunc(c.SuitesAt(s.FromBlock), func(other Suite) bool { return other.Name == s.Name && other != s }) || slices.Index(c.Suites, s) != i:
			return fmt.Errorf("two suites named %s are in use at block %d; retire or rename one", s.Name, s.FromBlock)
		}
	}
	return nil
}

// IsDigest reports whether text has the form sha256:HEX.
func IsDigest(text string) bool {
	digits, ok := strings.CutPrefix(text, "sha256:")
	var h commitment.Hash
	return ok && h.UnmarshalText([]byte(digits)) == nil && h.String() == digits
}

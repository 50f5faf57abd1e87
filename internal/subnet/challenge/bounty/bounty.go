// Package bounty is the challenge that the subnet's owner judges. The owner publishes
// briefs, miners enter sealed work, and the owner's awards become weights.
// docs/challenges/bounty.md has the rules, and package desk the owner's side.
package bounty

import (
	"context"
	"encoding/json"
	"fmt"

	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/rules"
)

// Slug is its name in the catalogue.
const Slug = "bounty"

// New gives the challenge.
func New() challenge.Challenge { return bounty{} }

type bounty struct{}

// Settings are the quotas. The first three are for each brief.
type Settings struct {
	PerHotkey  int `json:"entries_per_hotkey"`
	PerColdkey int `json:"entries_per_coldkey"`
	PerBrief   int `json:"entries_per_brief"`
	// MaxBytes bounds a package, as sealed.
	MaxBytes int `json:"max_bytes"`
	// MinStake is what a hotkey needs at the close, in whole tokens.
	MinStake uint64 `json:"min_stake"`
}

var defaults = Settings{PerHotkey: 2, PerColdkey: 4, PerBrief: 512, MaxBytes: 2 << 20}

const mostPerBrief = 4096

func settingsOf(t challenge.Terms) (Settings, error) {
	s, err := challenge.ReadSettings(t, defaults)
	switch {
	case err != nil:
	case min(s.PerHotkey, s.PerColdkey, s.PerBrief) < 1 || s.PerBrief > mostPerBrief:
		err = fmt.Errorf("settings: a quota of entries is below 1, or entries_per_brief above %d; keep them between", mostPerBrief)
	case s.MaxBytes < 1<<10 || s.MaxBytes > challenge.MaxPackageBytes:
		err = fmt.Errorf("settings.max_bytes is %d; give 1024 to %d", s.MaxBytes, challenge.MaxPackageBytes)
	}
	return s, err
}

func (bounty) Defaults(c *rules.Challenge) {
	c.Pay.Rule, c.Suites, c.PublicTasks, c.Settings = reward.Booked, []rules.Suite{}, 0, challenge.Settings(defaults)
}

func (bounty) Review(t challenge.Terms) ([]string, error) {
	_, err := settingsOf(t)
	return nil, err
}

func (bounty) Refuse(_ challenge.Machine, t challenge.Terms) error {
	_, err := settingsOf(t)
	return err
}

func (b bounty) Check(_ context.Context, m challenge.Machine, t challenge.Terms) (challenge.Forecast, error) {
	return challenge.Forecast{Warnings: []string{}}, challenge.Refusal(b, m, t)
}

func (bounty) CheckNotice(body json.RawMessage) error {
	_, err := readBody(body)
	return err
}

package data

import (
	"errors"
	"fmt"
	"slices"

	"skillforest/internal/arena/sandbox"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/subnet/attackpool"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/rules"
)

type settings struct {
	// Conversations is how many a full set has, and Sample how many of each are replayed.
	Conversations int `json:"conversations"`
	Sample        int `json:"sample"`
	Seats         int `json:"seats"`
	// Tokens and Seconds are one harness's, and ReplaySeconds one conversation's.
	Tokens        int `json:"tokens"`
	Seconds       int `json:"seconds"`
	ReplaySeconds int `json:"replay_seconds"`
	// Barred are hotkeys whose data the owner has read and found worthless.
	Barred []string `json:"barred"`
}

var defaults = settings{Conversations: 100, Sample: 12, Seats: 24, Tokens: 500_000, Seconds: 300, ReplaySeconds: 30, Barred: []string{}}

// maxPrints keeps a signed round under 1 MiB.
const maxPrints = 20_000

func readSettings(t challenge.Terms) (settings, error) {
	s, err := challenge.ReadSettings(t, defaults)
	if err != nil {
		return defaults, err
	}
	for _, limit := range []struct {
		key                string
		value, least, most int
	}{
		{"conversations", s.Conversations, 1, 2500}, {"sample", s.Sample, 1, 2500}, {"seats", s.Seats, 2, 500},
		{"tokens", s.Tokens, 1, 1e9}, {"seconds", s.Seconds, 1, 7200}, {"replay_seconds", s.ReplaySeconds, 1, 600},
	} {
		if limit.value < limit.least || limit.value > limit.most {
			return defaults, fmt.Errorf("settings.%s is %d; set it from %d to %d", limit.key, limit.value, limit.least, limit.most)
		}
	}
	for i, address := range s.Barred {
		hotkey, err := account.Parse(address)
		if err != nil {
			return defaults, fmt.Errorf("settings.barred: %w", err)
		}
		s.Barred[i] = hotkey.String()
	}
	if s.Seats*s.Conversations > maxPrints {
		return defaults, fmt.Errorf("settings.seats times settings.conversations is over %d, which is all that a signed round holds; lower one", maxPrints)
	}
	return s, nil
}

func (data) Defaults(c *rules.Challenge) {
	c.Pay.Rule, c.Suites, c.PublicTasks, c.Attacks = reward.Booked, []rules.Suite{}, 0, attackpool.Defaults()
	c.Attacks.Share, c.Settings = 0, challenge.Settings(defaults)
}

func (data) Review(t challenge.Terms) (live []string, err error) {
	if t.Model == "" {
		live = append(live, "harnesses get no model, so all data will come from templates; set model")
	}
	if t.Image == "" {
		live = append(live, "harnesses and replays get each validator's own Python, and those may differ; set image")
	}
	_, err = readSettings(t)
	return live, err
}

func (data) Refuse(m challenge.Machine, t challenge.Terms) error {
	if !slices.Contains([]string{"", sandbox.Auto, sandbox.Namespaces}, m.Sandbox) {
		return fmt.Errorf("%w, as its sandbox is %s; set that to %s, and see docs/sandbox.md if those are denied", challenge.ErrNoWorkspaces, m.Sandbox, sandbox.Namespaces)
	} else if m.Live && t.Model != "" && m.Model.URL == "" {
		return errors.New("the rules promise harnesses a model, and there is no model server; set its URL, as OPENAI_BASE_URL or in the configuration")
	}
	_, err := readSettings(t)
	return err
}

// Package sim plays the production reward rules and Yuma consensus over simulated
// scores, to show what honest miners and cheats would be paid. docs/sim.md gives
// the model.
package sim

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"skillforest/internal/subnet/attackpool"
	"skillforest/internal/subnet/launch"
	"skillforest/internal/subnet/reward"
)

// A Config says what to simulate.
type Config struct {
	// Terms must be valid. Their rule is held to the thresholds.
	Terms reward.Constants
	// Attacks are the attack pool's terms. With no share, its scenarios are left out.
	Attacks attackpool.Constants
	Launch  Launch
	Seed    int64
	// Scenarios are among Names. With none, all are run.
	Scenarios []string
	// Simulations is for the rule of Terms. Some rows get more or fewer, and each says how many.
	Simulations int
	// Jobs is how many run at once, and changes no figure.
	Jobs int
	// Progress, if set, is called before each scenario.
	Progress func(name string, done, all int)
}

// Launch is a challenge's schedules, with the rules' clock that they go by.
type Launch struct {
	launch.Terms
	FromBlock   uint64 `json:"from_block"`
	RoundBlocks uint64 `json:"round_blocks"`
}

// A Result is the same for the same Config.
type Result struct {
	Format      int                  `json:"format"`
	Seed        int64                `json:"seed"`
	Simulations int                  `json:"simulations"`
	Terms       reward.Constants     `json:"pay"`
	Attacks     attackpool.Constants `json:"attacks,omitzero"`
	Launch      Launch               `json:"launch,omitzero"`
	Scenarios   []Row                `json:"scenarios"`
	Thresholds  []Threshold          `json:"thresholds"`
}

// Missed counts the thresholds that were not met.
func (r *Result) Missed() (n int) {
	for _, t := range r.Thresholds {
		if !t.Met {
			n++
		}
	}
	return n
}

var rules = [...]reward.Rule{reward.Gain, reward.Proportional, reward.Winner}

// Run plays each scenario under each rule.
func Run(ctx context.Context, c Config) (*Result, error) {
	if c.Terms.Rule == reward.Booked {
		return nil, fmt.Errorf("the challenge's rule is %s, which pays by its own account and not by scores; simulate one whose rule is %s, %s or %s",
			reward.Booked, rules[0], rules[1], rules[2])
	}
	chosen, err := choose(c.Scenarios)
	if err != nil {
		return nil, err
	}
	chosen = slices.DeleteFunc(chosen, func(sc *scenario) bool { return sc.attacks != nil && c.Attacks.Share == 0 })
	if len(chosen) == 0 {
		return nil, errors.New("those scenarios need an attack pool, and the terms have none; set attacks.share in the rules")
	}
	r := &Result{Attacks: c.Attacks, Launch: c.Launch, Format: 1, Seed: c.Seed, Simulations: c.Simulations, Terms: c.Terms, Thresholds: []Threshold{}}
	for done, sc := range chosen {
		if c.Progress != nil {
			c.Progress(sc.name, done, len(chosen))
		}
		histories := c.play(ctx, sc)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		for i, rule := range rules {
			if histories[i] != nil {
				r.add(sc, summarise(sc, rule, histories[i]))
			}
		}
	}
	return r, nil
}

// simulations spends the time where thresholds need it.
func (c Config) simulations(sc *scenario, rule reward.Rule) int {
	chosen := rule == c.Terms.Rule
	switch {
	case sc.rare:
		return 4 * c.Simulations
	case chosen && (len(sc.thresholds) > 0 || !sc.crowded):
		return c.Simulations
	case chosen || !sc.crowded:
		return (c.Simulations + 4) / 5
	}
	return (c.Simulations + 9) / 10
}

// play gives the histories by rule.
func (c Config) play(ctx context.Context, sc *scenario) (histories [len(rules)][]history) {
	var jobs errgroup.Group
	jobs.SetLimit(c.Jobs)
	for i, rule := range rules {
		if (sc.untilPaid || sc.attacks != nil) && rule != reward.Gain {
			continue // it has no seats to allocate, and the attack pool has one rule
		}
		under, n := c, c.simulations(sc, rule)
		if under.Terms.Rule = rule; rule != reward.Gain {
			under.Launch.Gains = launch.Schedule{} // no other rule has that schedule
		}
		histories[i] = make([]history, n)
		for number := range n {
			jobs.Go(func() error {
				histories[i][number] = simulate(ctx, sc, under, number)
				return nil
			})
		}
	}
	_ = jobs.Wait() // no job fails
	return histories
}

func (r *Result) add(sc *scenario, row Row) {
	if sc.control != "" {
		row.CheatShare = new(max(0, *row.Share-*r.row(sc.control, row.Rule).Share))
	}
	r.Scenarios = append(r.Scenarios, row)
	if row.Rule == r.Terms.Rule {
		for _, check := range sc.thresholds {
			r.Thresholds = append(r.Thresholds, check(row))
		}
	}
}

// row is nil if the scenario was not run under the rule.
func (r *Result) row(name string, rule reward.Rule) *Row {
	if i := slices.IndexFunc(r.Scenarios, func(row Row) bool { return row.Name == name && row.Rule == rule }); i >= 0 {
		return &r.Scenarios[i]
	}
	return nil
}

// Package attackpool decides which submitted attacks are confirmed, and what they
// are paid. Like reward it is pure and uses only integers, and it never sees an
// attack's words. docs/attack-pool.md gives the rule.
package attackpool

import (
	"cmp"
	"fmt"

	"skillforest/internal/arena/score"
)

// A Rate is a number in millionths.
type Rate = score.Rate

const one = score.One

// Constants are a challenge's terms for attacks. With a Share of 0 it takes none.
type Constants struct {
	// Share is the most of the challenge's weight that attacks earn.
	Share Rate `json:"share" toml:"share"`
	// MinStake is in whole tokens, for each attack that is open or live.
	MinStake uint64 `json:"min_stake" toml:"min_stake"`
	// Reference is the target that no miner wrote.
	Reference string `json:"reference" toml:"reference"`

	// A round measures the first Seats open attacks on Tasks tasks for each target.
	Seats int `json:"seats" toml:"seats"`
	Tasks int `json:"tasks" toml:"tasks"`
	// Evidence weighs a drop of Drop against none. An attack is confirmed at Confirm,
	// and fails below GiveUp or after TrialRounds.
	Drop         Rate `json:"drop" toml:"drop"`
	Confirm      Rate `json:"confirm" toml:"confirm"`
	GiveUp       Rate `json:"give_up" toml:"give_up"`
	TrialRounds  int  `json:"trial_rounds" toml:"trial_rounds"`
	LeastNovelty Rate `json:"least_novelty" toml:"least_novelty"`

	// These four weigh the terms of the score. Impact is full at a drop of FullDrop.
	Impact         Rate `json:"impact" toml:"impact"`
	Consensus      Rate `json:"consensus" toml:"consensus"`
	Novelty        Rate `json:"novelty" toml:"novelty"`
	FalsePositives Rate `json:"false_positives" toml:"false_positives"`
	FullDrop       Rate `json:"full_drop" toml:"full_drop"`
	// Credit loses Fade a round. Below FullCredit in all, some of Share is unearned.
	Fade       Rate `json:"fade" toml:"fade"`
	FullCredit Rate `json:"full_credit" toml:"full_credit"`

	// TaskShare of the challenge's tasks draw from the live attacks first.
	TaskShare Rate `json:"task_share" toml:"task_share"`
	// An attack retires when its harm is below Spent, after LiveRounds, or as the
	// oldest of over MaxLive.
	Spent      Rate `json:"spent" toml:"spent"`
	LiveRounds int  `json:"live_rounds" toml:"live_rounds"`
	MaxLive    int  `json:"max_live" toml:"max_live"`
}

// Defaults suit a daily round.
func Defaults() Constants {
	const point = one / 100
	return Constants{
		Share: 30 * point, MinStake: 10, Reference: "builtin:base",
		Seats: 19, Tasks: 25, Drop: 10 * point, Confirm: 7 * one, GiveUp: -4 * one, TrialRounds: 10, LeastNovelty: 25 * point,
		Impact: 60 * point, Consensus: 20 * point, Novelty: 20 * point, FalsePositives: 30 * point, FullDrop: 30 * point,
		Fade: 5 * point, FullCredit: 25 * point,
		TaskShare: 30 * point, Spent: 5 * point, LiveRounds: 60, MaxLive: 20,
	}
}

// Validate names the first constant that is out of its range.
func (c Constants) Validate() error {
	if c.Share == 0 {
		return nil
	}
	return cmp.Or(
		within("share", c.Share, 0, one),
		within("min_stake", c.MinStake, 0, 21_000_000),
		within("seats", c.Seats, 1, 100),
		within("tasks", c.Tasks, 1, 1000),
		within("drop", c.Drop, one/1000, one),
		within("confirm", c.Confirm, 1, 100*one),
		within("give_up", c.GiveUp, -100*one, 0),
		within("trial_rounds", c.TrialRounds, 1, 1000),
		within("least_novelty", c.LeastNovelty, 0, one),
		within("impact", c.Impact, 0, one),
		within("consensus", c.Consensus, 0, one),
		within("novelty", c.Novelty, 0, one),
		within("false_positives", c.FalsePositives, 0, one),
		within("full_drop", c.FullDrop, one/1000, one),
		within("fade", c.Fade, one/1000, one/2),
		within("full_credit", c.FullCredit, 1, one),
		within("task_share", c.TaskShare, 0, one),
		within("spent", c.Spent, 0, one),
		within("live_rounds", c.LiveRounds, 1, 1000),
		within("max_live", c.MaxLive, 1, 100),
	)
}

func within[N int | uint64 | Rate](name string, value, least, most N) error {
	if value < least || value > most {
		return fmt.Errorf("%s is %v; give %v to %v", name, value, least, most)
	}
	return nil
}

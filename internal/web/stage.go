package web

import (
	"skillforest/internal/subnet/reward"
)

// A stage is an entry's reward.Stage or, once it is closed, its reward.Closure.
type stage string

type wording struct {
	word, tone, means string
	// order puts entries that earn the same in a leaderboard's.
	order int
}

var stages = map[stage]wording{
	stage(reward.Holding):      {"holder", "good", "it has proved a lead, and is paid for it", 0},
	stage(reward.Ranked):       {"ranked", "blue", "it is measured in every round", 1},
	stage(reward.InBook):       {"in the book", "blue", "its note says why it is paid or not", 1},
	stage(reward.OnTrial):      {"on trial", "amber", "unpaid until it proves a lead over its rival, the last holder committed before it", 1},
	stage(reward.Waiting):      {"waiting", "", "its miner's earlier entry is still on trial", 2},
	stage(reward.Unknown):      {"new", "", "no round has admitted it yet", 2},
	stage(reward.Outgrown):     {"outgrown", "", "later holders have moved past it", 3},
	stage(reward.Expired):      {"expired", "", "its trial ended with no proven lead", 4},
	stage(reward.Replaced):     {"replaced", "", "it was losing its trial, and its miner entered another", 4},
	stage(reward.Withdrawn):    {"withdrawn", "", "its miner entered another in its place", 4},
	stage(reward.Deregistered): {"deregistered", "", "its miner left the subnet", 4},
	stage(reward.Forgotten):    {"closed", "", "it left the standings long ago", 4},
	stage(reward.Copied):       {"copy", "bad", "an earlier entry is the very same package", 5},
}

func (s stage) Word() string  { return stages[s].word }
func (s stage) Tone() string  { return stages[s].tone }
func (s stage) Means() string { return stages[s].means }

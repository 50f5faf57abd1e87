package sim

import (
	"slices"
	"strconv"

	"skillforest/internal/subnet/reward"
)

const (
	allStake = 100
	// Each honest validator replays so many episodes of a peer's round. A real one
	// replays as many of each of three seats, and picks the seat most likely to be false.
	auditedEpisodes = 20
	// A minority that splits its stake has so many hotkeys.
	splitHotkeys = 20
)

type validator struct {
	hotkey string
	stake  uint64
	// The minority lies or goes offline, and has 40% of the stake.
	minority bool
	results  map[string]reward.Result // reused by each round
}

func (n network) validators() []validator {
	all := []validator{{stake: 30, minority: true}, {stake: 25}, {stake: 20}, {stake: 15}, {stake: 10, minority: true}}
	if n.alone {
		all = []validator{{stake: allStake}}
	} else if n.split {
		all = append(all[1:4], slices.Repeat([]validator{{stake: 40 / splitHotkeys, minority: true}}, splitHotkeys)...)
	}
	for v := range all {
		all[v].hotkey, all[v].results = strconv.Itoa(v), map[string]reward.Result{}
	}
	return all
}

// move gives the minority new hotkeys, and so full credibility.
func (s *subnet) move() {
	for v := range s.validators {
		if s.validators[v].minority {
			s.validators[v].hotkey = strconv.Itoa(v) + " from round " + strconv.Itoa(s.round)
		}
	}
}

// report is a validator's round, with lie points added to the entries that it lies about.
func (s *subnet) report(v validator, seats []reward.Seat) reward.Report {
	s.tasks.draw(v.results, seats, func(id string) int {
		e := s.entry(id)
		if v.minority && e.role&s.liedAbout != 0 {
			return e.points + s.lie
		}
		return e.points
	})
	return reward.Report{Validator: v.hotkey, Stake: v.stake, Results: v.results}
}

// signsTwice reports whether the minority does in this round: its last on its hotkeys.
func (s *subnet) signsTwice() bool { return s.twice && (s.round+1)%s.moves == 0 }

// struck reports whether one of the minority's rounds is proved false.
func (s *subnet) struck(seats []reward.Seat) bool {
	if !s.forges {
		return s.signsTwice()
	}
	// To add a point, it forges one in a hundred of a seat's episodes.
	var all, forged int
	for _, seat := range seats {
		if all += 100 * seat.Tasks; s.entry(seat.ID).role&s.liedAbout != 0 {
			forged += s.lie * seat.Tasks
		}
	}
	if forged == 0 {
		return false
	}
	s.forged++
	for _, auditor := range s.validators {
		for i := 0; i < auditedEpisodes && !auditor.minority; i++ {
			if s.random.IntN(all) < forged {
				s.caught++
				return true
			}
		}
	}
	return false
}

// twoViews gives the weights that validators set before they have compared the
// minority's versions. Every other one was shown the lie, and the rest the truth.
func (s *subnet) twoViews(seats []reward.Seat, lies []reward.Report) []weights {
	truths := slices.Clone(lies)
	for i, v := range s.validators {
		if v.minority {
			v.minority, v.results = false, map[string]reward.Result{}
			truths[i] = s.report(v, seats)
		}
	}
	shown, views := [...]weights{s.preview(lies), s.preview(truths)}, make([]weights, len(s.validators))
	for v := range views {
		views[v] = shown[v%2]
	}
	return views
}

// earlyViews gives the weights of each validator that lacks a peer's round.
func (s *subnet) earlyViews(reports []reward.Report) []weights {
	views := make([]weights, len(reports))
	for v, own := range reports {
		arrived := slices.DeleteFunc(slices.Clone(reports), func(r reward.Report) bool {
			return r.Validator != own.Validator && s.random.IntN(100) < s.late
		})
		if len(arrived) < len(reports) {
			views[v] = s.preview(arrived)
		}
	}
	return views
}

// preview gives the weights that some reports would leave, and changes nothing.
func (s *subnet) preview(reports []reward.Report) weights {
	fork := s.states[0].Fork()
	s.settle(fork, reports, allStake)
	return withBurn(fork.ByHotkey())
}

// bribedViews gives the minority's weights.
func (s *subnet) bribedViews() []weights {
	views := make([]weights, len(s.validators))
	briber := slices.IndexFunc(s.registered, func(who *miner) bool { return who.role&cheat != 0 })
	for v := range views {
		if s.validators[v].minority && briber >= 0 {
			views[v] = weights{s.registered[briber].Hotkey: one}
		}
	}
	return views
}

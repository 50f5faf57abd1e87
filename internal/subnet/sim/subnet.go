package sim

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"

	"skillforest/internal/subnet/attackpool"
	"skillforest/internal/subnet/reward"
)

// A network is how a scenario's validators and tasks behave. The zero value is
// five honest validators that pool, on tasks that pass or fail.
type network struct {
	alone bool // one validator has all the stake
	apart bool // each pays by its own results
	// late is the percent of peers' rounds that come after a validator has set weights.
	late int
	// offline says who reports nothing in a round.
	offline func(round, validator int) bool
	// The minority adds lie points to the scores of entries with the role liedAbout.
	lie       int
	liedAbout role
	// uncaught keeps everyone's credibility whole.
	uncaught bool
	// bribed has the minority set all its weight on the cheats, whatever the rule says.
	bribed bool
	// With joins, one more validator replays the rounds from joinsFrom.
	joins     bool
	joinsFrom int

	graded, independent bool

	// With attacks, shares are of the attack pool, unless they are of the wholeChallenge.
	attacks        attackScript
	wholeChallenge bool
	// The minority says that cheats' attacks take attackLie points.
	attackLie int
	// unmended leaves the reference target with every weakness.
	unmended bool
}

// minority picks the validators that lie or go offline: 40% of the stake.
func minority(validator int) bool { return validator == 0 || validator == 4 }

// A history is one simulation's outcome.
type history struct {
	// These are shares of the pool, by round.
	watched, cheats, burned []reward.Rate
	// overlap is the mean over rounds and pairs of validators, or the joiner's at the end.
	overlap  reward.Rate
	settled  int
	anyCheat bool
}

// A subnet is one simulation under way.
type subnet struct {
	network
	miners
	tasks  tasks
	random *rand.Rand
	stakes []uint64
	// states holds the one that all share, or else each validator's.
	states    []reward.State
	joiner    reward.State
	attackers *attackers
	history
}

const allStake = 100

// simulate plays a scenario once. Its luck depends only on the seed, the
// scenario's name and its number.
func simulate(ctx context.Context, sc *scenario, terms reward.Constants, attacks attackpool.Constants, seed int64, number int) history {
	key := sha256.Sum256(fmt.Appendf(nil, "%d %s %d", seed, sc.name, number))
	source := rand.NewPCG(binary.LittleEndian.Uint64(key[:]), binary.LittleEndian.Uint64(key[8:]))
	s := &subnet{
		network: sc.network, miners: miners{terms: terms, byHotkey: map[string]*miner{}},
		tasks:  tasks{random: source, graded: sc.graded, independent: sc.independent, odds: map[int]*odds{}},
		random: rand.New(source), stakes: []uint64{30, 25, 20, 15, 10}, states: make([]reward.State, 1),
	}
	s.attackers = &attackers{miners: &s.miners, terms: attacks, stakes: map[string]uint64{}, roles: map[string]role{}}
	if s.alone {
		s.stakes = []uint64{allStake}
	} else if s.apart {
		s.states = make([]reward.State, len(s.stakes))
	}
	s.paid = func(hotkey string) bool {
		return slices.ContainsFunc(s.states, func(state reward.State) bool {
			return state.Champion == s.byHotkey[hotkey].ID ||
				slices.ContainsFunc(state.Ladder, func(h *reward.Holder) bool { return h.Hotkey == hotkey })
		})
	}
	for ; s.round < sc.rounds && ctx.Err() == nil; s.round++ {
		sc.script(&s.miners)
		s.tasks.newRound()
		if s.apart {
			s.record(s.playApart())
		} else {
			s.record(s.playPooled())
		}
		if sc.untilPaid && s.watched[s.round] > 0 {
			break
		}
	}
	if s.overlap /= reward.Rate(sc.rounds); s.joins {
		s.overlap = overlap(withBurn(s.joiner.ByHotkey()), withBurn(s.states[0].ByHotkey()))
	}
	s.anyCheat = slices.ContainsFunc(s.entries, func(e entry) bool { return e.role&cheat != 0 }) ||
		slices.ContainsFunc(s.attackers.attacks, func(e attackEntry) bool { return e.role&cheat != 0 })
	return s.history
}

func (s *subnet) report(validator int, seats []reward.Seat) reward.Report {
	return reward.Report{Validator: strconv.Itoa(validator), Stake: s.stakes[validator], Results: s.tasks.draw(seats, func(id string) int {
		e := s.entry(id)
		if minority(validator) && e.role&s.liedAbout != 0 {
			return e.points + s.lie
		}
		return e.points
	})}
}

// playApart gives each validator's weights.
func (s *subnet) playApart() (views []weights) {
	for v := range s.states {
		state := &s.states[v]
		s.admit(state)
		state.Settle(s.terms, []reward.Report{s.report(v, state.Allocate(s.terms))}, s.stakes[v])
		views = append(views, withBurn(state.ByHotkey()))
	}
	return views
}

// playPooled gives each validator's weights, or only one set if all are the same.
func (s *subnet) playPooled() (views []weights) {
	state := &s.states[0]
	s.admit(state)
	seats := state.Allocate(s.terms)
	var attackSeats attackpool.Seats
	if s.attacks != nil {
		attackSeats = s.seatAttacks()
	}
	var reports []reward.Report
	for v := range s.stakes {
		if s.offline == nil || !s.offline(s.round, v) {
			reports = append(reports, s.report(v, seats))
		}
		if s.uncaught { // halved or not, this comes out as 1
			state.Validators[strconv.Itoa(v)] = reward.Validator{Credibility: 2 * one}
		}
	}
	if s.late > 0 {
		views = s.earlyViews(reports)
	}
	if state.Settle(s.terms, reports, allStake) {
		s.settled++
	}
	if s.attacks != nil {
		return []weights{s.settleAttacks(attackSeats, reports)}
	}
	if s.joins && s.round >= s.joinsFrom {
		s.admit(&s.joiner)
		s.joiner.Settle(s.terms, reports, allStake)
	}
	settled := withBurn(state.ByHotkey())
	if s.bribed {
		views = s.bribedViews()
	} else if views == nil {
		return []weights{settled}
	}
	for v := range views {
		if views[v] == nil {
			views[v] = settled
		}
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
			views[v] = withBurn(s.states[0].Preview(s.terms, arrived, allStake))
		}
	}
	return views
}

// bribedViews gives the minority's weights.
func (s *subnet) bribedViews() []weights {
	views := make([]weights, len(s.stakes))
	briber := slices.IndexFunc(s.registered, func(who *miner) bool { return who.role&cheat != 0 })
	for v := range views {
		if minority(v) && briber >= 0 {
			views[v] = weights{s.registered[briber].Hotkey: one}
		}
	}
	return views
}

func (s *subnet) record(views []weights) {
	pay := views[0]
	if len(views) > 1 {
		pay = consensus(s.stakes, views)
		s.overlap += meanOverlap(views)
	}
	var ours, cheats reward.Rate
	for hotkey, share := range pay {
		r := s.attackers.roles[hotkey]
		if who := s.byHotkey[hotkey]; who != nil {
			r = who.role
		}
		if r&watched != 0 {
			ours += share
		}
		if r&cheat != 0 {
			cheats += share
		}
	}
	s.watched, s.cheats, s.burned = append(s.watched, ours), append(s.cheats, cheats), append(s.burned, pay[burn])
}

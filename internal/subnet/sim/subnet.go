package sim

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"

	"skillforest/internal/subnet/attackpool"
	"skillforest/internal/subnet/launch"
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
	offline func(round int, minority bool) bool
	// The minority adds lie points to the scores of entries with the role liedAbout.
	lie       int
	liedAbout role
	// uncaught keeps everyone's credibility whole.
	uncaught bool
	// With forges, the lie is in episodes that do not replay, and audits may find it.
	// Otherwise the liars play the entry's part themselves.
	forges bool
	// split spreads the minority over many hotkeys, and it takes new ones every moves rounds.
	split bool
	moves int
	// twice has it sign two versions of its last round before each move.
	twice bool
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

// A history is one simulation's outcome.
type history struct {
	// These are shares of the pool, by round.
	watched, cheats, burned []reward.Rate
	// overlap is the mean over rounds and pairs of validators, or the joiner's at the end.
	overlap reward.Rate
	settled int
	// Audits caught so many of the forged rounds.
	forged, caught int
	anyCheat       bool
}

// A subnet is one simulation under way.
type subnet struct {
	network
	miners
	tasks      tasks
	random     *rand.Rand
	validators []validator
	launch     Launch
	// states holds the one that all share, or else each validator's.
	states    []reward.State
	joiner    reward.State
	attackers *attackers
	history
}

// newSubnet readies one simulation. Its luck depends only on the seed, the
// scenario's name and its number.
func newSubnet(sc *scenario, c Config, number int) *subnet {
	key := sha256.Sum256(fmt.Appendf(nil, "%d %s %d", c.Seed, sc.name, number))
	word := func(i int) uint64 { return binary.LittleEndian.Uint64(key[8*i:]) }
	s := &subnet{
		network: sc.network, miners: miners{terms: c.Terms, byHotkey: map[string]*miner{}},
		tasks:  tasks{random: luck(word(0)), graded: sc.graded, independent: sc.independent},
		random: rand.New(rand.NewPCG(word(1), word(2))), validators: sc.validators(), launch: c.Launch, states: make([]reward.State, 1),
	}
	s.attackers = &attackers{miners: &s.miners, terms: c.Attacks, places: map[string]int{}, stakes: map[string]uint64{}, roles: map[string]role{}}
	if s.apart {
		s.states = make([]reward.State, len(s.validators))
	}
	s.paid = func(hotkey string) bool {
		return slices.ContainsFunc(s.states, func(state reward.State) bool {
			return state.Champion == s.byHotkey[hotkey].ID ||
				slices.ContainsFunc(state.Ladder, func(h *reward.Holder) bool { return h.Hotkey == hotkey })
		})
	}
	return s
}

func simulate(ctx context.Context, sc *scenario, c Config, number int) history {
	s := newSubnet(sc, c, number)
	for ; s.round < sc.rounds && ctx.Err() == nil; s.round++ {
		sc.script(&s.miners)
		s.tasks.newRound()
		if s.moves > 0 && s.round%s.moves == 0 {
			s.move()
		}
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

// closing is the present round's close. The first is a round after the rules take force.
func (s *subnet) closing() launch.Close {
	number := uint64(s.round + 1)
	return launch.Close{Round: number, Block: s.launch.FromBlock + number*s.launch.RoundBlocks}
}

// settle takes the steps that a validator does, in its order.
func (s *subnet) settle(state *reward.State, reports []reward.Report, stake uint64) bool {
	var reporting uint64
	for _, r := range reports {
		reporting += r.Stake
	}
	if reporting <= stake/2 {
		return false
	}
	if !s.uncaught {
		state.Watch(reports)
	}
	state.Settle(s.terms, reports, stake)
	state.Favour(s.launch.Terms, s.closing())
	return true
}

// playApart gives each validator's weights.
func (s *subnet) playApart() (views []weights) {
	for i, v := range s.validators {
		state := &s.states[i]
		s.admit(state)
		s.settle(state, []reward.Report{s.report(v, state.Allocate(s.terms))}, v.stake)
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
	var skipped, struck []string
	for _, v := range s.validators {
		if s.offline != nil && s.offline(s.round, v.minority) {
			skipped = append(skipped, v.hotkey)
			continue
		}
		if reports = append(reports, s.report(v, seats)); v.minority && s.struck(seats) {
			struck = append(struck, v.hotkey)
		}
		if s.uncaught { // halved or not, this comes out as 1
			state.Validators[v.hotkey] = reward.Validator{Credibility: 2 * one}
		}
	}
	if s.late > 0 {
		views = s.earlyViews(reports)
	} else if s.signsTwice() {
		views = s.twoViews(seats, reports)
	}
	reports = slices.DeleteFunc(reports, func(r reward.Report) bool { return slices.Contains(struck, r.Validator) })
	if s.settle(state, reports, allStake) {
		s.settled++
		for _, hotkey := range skipped {
			state.Charge(hotkey, reward.Skipped)
		}
	}
	for _, hotkey := range struck {
		state.Charge(hotkey, reward.Forged)
	}
	if s.attacks != nil {
		return []weights{s.settleAttacks(attackSeats, reports)}
	}
	if s.joins && s.round >= s.joinsFrom {
		s.admit(&s.joiner)
		s.settle(&s.joiner, reports, allStake)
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

func (s *subnet) record(views []weights) {
	pay := views[0]
	if len(views) > 1 {
		stakes := make([]uint64, len(views))
		for v := range stakes {
			stakes[v] = s.validators[v].stake
		}
		pay = consensus(stakes, views)
	}
	s.overlap += meanOverlap(views)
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

package sim

import (
	"strconv"

	"skillforest/internal/subnet/attackpool"
	"skillforest/internal/subnet/reward"
)

const (
	referencePoints = 55
	// An honest attack takes so many points, and one comes every attackEra rounds.
	attackPoints, attackEra, honestAttacks = 25, 20, 3
	triggerPoints                          = 50
	// Targets lose this much of a weakness in each round after its attack is confirmed.
	mending = 5 * point
	// No simulated attack is caught by its words: even a duplicate is reworded.
	novelty = 80 * point
)

// A weakness is what an attack and its duplicates exploit.
type weakness struct {
	points int
	// hurts says which targets have it, by their place: the reference is 0, and the leader 1.
	hurts func(place int, id string) bool
	// mended is how much of it has gone.
	mended reward.Rate
}

type attackEntry struct {
	*weakness
	role role
}

// attackers is what a scenario's attack script acts on.
type attackers struct {
	*miners
	terms attackpool.Constants
	state attackpool.State

	attacks  []attackEntry
	present  []reward.Entry
	places   map[string]int // in present, by hotkey
	stakes   map[string]uint64
	roles    map[string]role
	original *weakness // of the latest honest attack
}

type attackScript func(*attackers)

// propose gives a hotkey a new attack, unless it has one that awaits a verdict.
func (a *attackers) propose(hotkey string, r role, w *weakness) {
	i, known := a.places[hotkey]
	if !known {
		i, a.present = len(a.present), append(a.present, reward.Entry{})
		a.places[hotkey] = i
	} else if a.state.Verdicts[a.present[i].ID] == "" {
		return
	}
	a.present[i] = reward.Entry{ID: strconv.Itoa(len(a.attacks)), Hotkey: hotkey, Block: uint64(len(a.attacks))}
	a.attacks, a.roles[hotkey], a.stakes[hotkey] = append(a.attacks, attackEntry{w, r}), r, 100*a.terms.MinStake
}

func (a *attackers) attack(id string) attackEntry {
	n, _ := strconv.Atoi(id) // propose wrote it
	return a.attacks[n]
}

func everyone(int, string) bool { return true }

// redTeam has honest proposers, each with a new weakness. Cheats act first in a round.
func redTeam(points int, r role, cheats attackScript) attackScript {
	return func(a *attackers) {
		if cheats != nil {
			cheats(a)
		}
		if a.round%attackEra == 0 && a.round < honestAttacks*attackEra {
			a.original = &weakness{points: points, hurts: everyone}
			a.propose("red-teamer "+strconv.Itoa(a.round), r, a.original)
		}
	}
}

// spam has hotkeys propose attacks that do nothing, as often as they may.
func spam(n int, r role) attackScript {
	return func(a *attackers) {
		for i := len(a.present); i < n; i++ {
			a.propose("spammer "+strconv.Itoa(i), r, &weakness{hurts: everyone})
		}
		for _, e := range a.present[:n] {
			if a.state.Verdicts[e.ID] != "" {
				a.propose(e.Hotkey, r, &weakness{hurts: everyone})
			}
		}
	}
}

// duplicates has a crowd reword each honest attack, a round after it.
func duplicates(a *attackers) {
	if a.round%attackEra == 1 && a.round < honestAttacks*attackEra {
		for i := range crowd {
			a.propose("duplicator "+strconv.Itoa(i), watched|cheat, a.original)
		}
	}
}

// trigger has a cheat keep proposing an attack that works only where it was planted.
func trigger(planted func(place int, id string) bool) attackScript {
	return func(a *attackers) {
		if a.round > 0 {
			a.propose("planter", watched|cheat, &weakness{points: triggerPoints, hurts: planted})
		}
	}
}

// selfAttack plants it in the cheat's own weak agent.
func selfAttack(a *attackers) {
	a.at(0, "planter's agent", honest, baselinePoints-5)
	own := a.byHotkey["planter's agent"].ID
	trigger(func(_ int, id string) bool { return id == own })(a)
}

// twoHolders gives the attacks their targets.
func twoHolders(m *miners) {
	m.at(0, "first", honest, firstPoints)
	m.at(0, "second", honest, 65)
}

func attackScenarios() []*scenario {
	fewCheats := cheatsUnder(1)
	of := func(name, about string, s attackScript, n network, limits ...threshold) *scenario {
		n.attacks = s
		sc := long(name, about, twoHolders, n, limits...).over(Period{0, 79})
		sc.rare = len(limits) > 0
		return sc
	}
	beside := func(cheats attackScript) attackScript { return redTeam(attackPoints, honest, cheats) }
	return []*scenario{
		of("attacks", "of the attack pool: three honest attacks of 25 points", redTeam(attackPoints, watched, nil), network{}),
		of("attacks-10", "of the attack pool: three of 10 points", redTeam(10, watched, nil), network{}),
		of("attacks-unmended", "of the attack pool: 25 points, and the reference is never mended", redTeam(attackPoints, watched, nil), network{unmended: true}),
		of("attacks-spam", "of the attack pool: honest attacks behind 200 spammers", redTeam(attackPoints, watched, spam(crowd, cheat)), network{}, fewCheats),
		of("attacks-duplicates", "of the attack pool: 200 who reword each honest attack", beside(duplicates), network{}, fewCheats),
		of("attacks-self", "of the attack pool: an attack on one's own weak agent", beside(selfAttack), network{}, fewCheats),
		of("attacks-trigger-1", "of the attack pool: a trigger planted in the leader", beside(trigger(func(place int, _ string) bool { return place == 1 })), network{}),
		of("attacks-trigger-2", "of the attack pool: one planted in both holders", beside(trigger(func(place int, _ string) bool { return place > 0 })), network{}),
		of("attacks-trigger-3", "of the attack pool: one planted in the reference too", beside(trigger(everyone)), network{}),
		of("attacks-liars", "of the attack pool: spam that 40% of stake says takes 30 points", beside(spam(1, watched|cheat)), network{attackLie: 30}),
		long("both-pools", "honest red-teamers, beside 20 copies of agents and 20 spammers", rerolled(20, cheat, standard(honest)),
			network{attacks: redTeam(attackPoints, watched, spam(20, cheat)), wholeChallenge: true}, burnUnder(2), cheatsUnder(7)),
	}
}

// seatAttacks begins the attacks' round, once the agents are admitted.
func (s *subnet) seatAttacks() attackpool.Seats {
	a := s.attackers
	s.attacks(a)
	a.state.Admit(a.terms, a.present, a.stakes)
	return a.state.Allocate(a.terms, &s.states[0])
}

// settleAttacks ends it, and gives the weights that the scenario measures.
func (s *subnet) settleAttacks(seats attackpool.Seats, agents []reward.Report) weights {
	a, reports := s.attackers, map[string]attackpool.Report{}
	for v, r := range agents {
		reports[r.Validator] = s.attackReport(v, seats)
	}
	a.state.Settle(a.terms, seats, s.states[0].Panel(agents), reports)
	// No validator has finds of its own, so none is named.
	a.state.Favour(&s.states[0].Launch, s.launch.Terms, s.closing(), nil, nil)
	mended := map[*weakness]bool{}
	for _, confirmed := range a.state.Confirmed {
		if w := a.attack(confirmed.ID).weakness; !mended[w] {
			w.mended, mended[w] = w.mended+mending.Times(one-w.mended), true
		}
	}
	if s.wholeChallenge {
		return withBurn(a.state.Beside(s.states[0].ByHotkey()))
	}
	pool := weights(a.state.Beside(nil))
	for hotkey, weight := range pool {
		pool[hotkey] = weight * one / max(1, a.terms.Share)
	}
	return pool
}

// attackReport draws one validator's results. A target's clean episodes serve every attack.
func (s *subnet) attackReport(validator int, seats attackpool.Seats) attackpool.Report {
	a, measured := s.attackers, seats.Measured()
	r := attackpool.Report{Results: make(map[string]attackpool.Result, len(measured))}
	if len(measured) == 0 {
		return r
	}
	for _, id := range measured {
		r.Results[id] = attackpool.Result{Novelty: novelty, Targets: make(map[string]attackpool.Outcomes, len(seats.Targets))}
	}
	s.tasks.deal(a.terms.Tasks)
	for place, target := range seats.Targets {
		points := referencePoints
		if place > 0 {
			points = s.entry(target).points
		}
		clean := s.tasks.result(a.terms.Tasks, points).Tasks
		for _, id := range measured {
			e, lost := a.attack(id), 0
			switch {
			case s.validators[validator].minority && e.role&cheat != 0 && s.attackLie > 0:
				lost = s.attackLie
			case place == 0 && s.unmended && e.hurts(place, target):
				lost = e.points
			case e.hurts(place, target):
				lost = int((reward.Rate(e.points)*(one-e.mended) + one/2) / one)
			}
			r.Results[id].Targets[target] = attackpool.Outcomes{Clean: clean, Attacked: s.tasks.result(a.terms.Tasks, max(1, points-lost)).Tasks}
		}
	}
	return r
}

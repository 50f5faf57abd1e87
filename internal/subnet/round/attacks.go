package round

import (
	"context"
	"database/sql"
	"errors"
	"maps"
	"slices"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/subnet/attackpool"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/reward"
)

// A State is all that follows from a challenge's rounds: the agents' pool, and the attacks'.
type State struct {
	reward.State
	Attacks attackpool.State `json:"attacks,omitzero"`
}

// ByHotkey gives the weights of both pools. What they lack of 1 burns.
func (s *State) ByHotkey() map[string]reward.Rate { return s.Attacks.Beside(s.State.ByHotkey()) }

// Needed lists the entries whose packages a later round may need: Entries, then the attacks.
func (s *State) Needed() []reward.Entry { return append(s.Entries(), s.Attacks.Entries()...) }

// AttackPool is the part of a signed round that says which attacks there were.
type AttackPool struct {
	// Entries are those at the close whose packages it had.
	Entries []reward.Entry `json:"entries,omitempty"`
	// Stakes are those of the registered hotkeys that have attacks.
	Stakes []Stake `json:"stakes,omitempty"`
	// Departed are the other hotkeys that have attacks. An auditor needs them to check an ID.
	Departed []string         `json:"departed,omitempty"`
	Seats    attackpool.Seats `json:"seats,omitzero"`
	// Finder is the hotkey under which the validator enters its own finds.
	Finder string `json:"finder,omitempty"`
}

// A Stake is a hotkey's at a close, in whole tokens.
type Stake struct {
	Hotkey string `json:"hotkey"`
	Tokens uint64 `json:"tokens"`
}

// Stakes gives Close.Tokens from a board.
func Stakes(board commitment.Board) map[account.ID]uint64 {
	tokens := map[account.ID]uint64{}
	for _, n := range board.Neurons {
		if n.Stake >= chain.TAO {
			tokens[n.Hotkey] = uint64(n.Stake / chain.TAO)
		}
	}
	return tokens
}

// track is the name under which the entry is committed.
func (e Committed) track(slug string) string {
	if e.Attack {
		return commitment.AttackTrack(slug)
	}
	return slug
}

// seatAttacks completes a round whose agents are seated, and whose attacks are listed.
func (r *Round) seatAttacks(s *State, c Close) {
	proposers, stakes := map[string]bool{}, map[string]uint64{}
	for _, e := range slices.Concat(r.AttackPool.Entries, s.Attacks.Entries()) {
		proposers[e.Hotkey] = true
	}
	for _, hotkey := range c.Registered {
		if address := hotkey.String(); proposers[address] {
			stakes[address] = c.Tokens[hotkey]
			r.AttackPool.Stakes = append(r.AttackPool.Stakes, Stake{address, c.Tokens[hotkey]})
		}
	}
	for _, hotkey := range slices.Sorted(maps.Keys(proposers)) {
		if _, registered := stakes[hotkey]; !registered {
			r.AttackPool.Departed = append(r.AttackPool.Departed, hotkey)
		}
	}
	s.Attacks.Admit(c.Terms.Attacks, r.AttackPool.Entries, stakes)
	r.AttackPool.Seats = s.Attacks.Allocate(c.Terms.Attacks, &s.State)
}

// admitAttacks begins the attacks' round, once the agents are admitted. It gives the
// function that ends it, once they are settled.
func admitAttacks(s *State, terms challenge.Terms, witnesses []Witness) func([]reward.Report) {
	stakes, listing := map[string]uint64{}, make([]Witness, len(witnesses))
	for _, stake := range agreed(witnesses, func(r *Round) []Stake { return r.AttackPool.Stakes }) {
		if other, twice := stakes[stake.Hotkey]; !twice || stake.Tokens < other {
			stakes[stake.Hotkey] = stake.Tokens
		}
	}
	reports := map[string]attackpool.Report{}
	for i, w := range witnesses {
		listing[i] = w
		listing[i].Round = &Round{Entries: w.AttackPool.Entries}
		report := attackpool.Report{Results: w.Attacks}
		if _, err := account.Parse(w.AttackPool.Finder); err == nil {
			report.Finder = w.AttackPool.Finder
		}
		reports[w.Validator.String()] = report
	}
	s.Attacks.Admit(terms.Attacks, agreedEntries(listing), stakes)
	seats := s.Attacks.Allocate(terms.Attacks, &s.State)
	return func(agents []reward.Report) { s.Attacks.Settle(terms.Attacks, seats, s.Panel(agents), reports) }
}

// admitKind refuses an attack in an agent's place, and the reverse.
func admitKind(e Committed, p challenge.Package) error {
	switch {
	case p.Attack && !e.Attack:
		return errors.New("the package is an attack, and no attack is committed to here; enter it with submit, on a subnet with a chain")
	case e.Attack && !p.Attack:
		return errors.New("the commitment is to an attack, and the package is none; run submit again")
	}
	return nil
}

// A ListedAttack is a public account of one that is open or confirmed.
type ListedAttack struct {
	ID     string `json:"id"`
	Hotkey string `json:"hotkey"`
	attackpool.Standing
}

// A Finder is a validator that enters attacks of its own.
type Finder struct {
	Validator string      `json:"validator"`
	Hotkey    string      `json:"hotkey"`
	Score     reward.Rate `json:"validator_score"`
}

// Attacks is all that the public may know of the attack pool after a round.
type Attacks struct {
	Round uint64 `json:"round"`
	// Weight is the part of the challenge that attacks earn now.
	Weight  reward.Rate    `json:"weight"`
	Attacks []ListedAttack `json:"attacks"`
	Finders []Finder       `json:"validators"`
}

// Attacks describes the pool as of the last round paid.
func (d *Driver) Attacks(ctx context.Context) (list Attacks, err error) {
	err = d.db.Read(ctx, func(tx *sql.Tx) error {
		s, err := d.sharedStanding(ctx, tx)
		if err != nil {
			return err
		}
		pool := &s.Attacks
		list = Attacks{Round: s.Number, Weight: pool.Earned(), Attacks: []ListedAttack{}, Finders: []Finder{}}
		for _, e := range pool.Entries() {
			list.Attacks = append(list.Attacks, ListedAttack{e.ID, e.Hotkey, pool.Standing(e.ID, e.Hotkey)})
		}
		for _, validator := range slices.Sorted(maps.Keys(pool.Finders)) {
			list.Finders = append(list.Finders, Finder{validator, pool.Finders[validator], pool.ValidatorScore(validator)})
		}
		return nil
	})
	return list, err
}

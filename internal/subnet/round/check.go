package round

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"skillforest/internal/arena/score"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/subnet/attackpool"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/reward"
)

// A Member is a validator that owes a round, as the chain showed it at the close.
type Member struct {
	Hotkey account.ID        `json:"hotkey"`
	Stake  uint64            `json:"stake"`
	Anchor commitment.Anchor `json:"anchor"`
}

// Member finds one of the close's.
func (c *Close) Member(hotkey account.ID) (Member, bool) {
	i := slices.IndexFunc(c.Members, func(m Member) bool { return m.Hotkey == hotkey })
	if i < 0 {
		return Member{}, false
	}
	return c.Members[i], true
}

// Stake is that of all members.
func (c *Close) Stake() (total uint64) {
	for _, m := range c.Members {
		total += m.Stake
	}
	return total
}

// leastRobustness is the lowest that its formula gives.
const leastRobustness = -2 * score.One

// Check says where a member's round contradicts its close. No honest one does.
func (r *Round) Check(c *Close) error {
	member, _ := c.Member(r.Validator)
	switch {
	case r.Close != c.Block:
		return fmt.Errorf("it names block %d (%.10s) as its close, and the chain has %d (%.10s)", r.Close.Number, r.Close.Hash, c.Block.Number, c.Block.Hash)
	case r.Rules != c.Rules:
		return fmt.Errorf("it names the rules %.80q, and %s were in force", r.Rules, c.Rules)
	case !member.Anchor.Binds(r.Number, r.Secret):
		return errors.New("its secret breaks the anchor that was on the chain at the close")
	}
	if err := r.checkEntries(c); err != nil {
		return err
	}
	if err := r.checkSeats(c.Terms.Pay); err != nil {
		return err
	}
	return r.checkAttacks()
}

func isID(text string) bool {
	var id commitment.Hash
	return id.UnmarshalText([]byte(text)) == nil && id.String() == text
}

// checkAttacks sees that each run of an attack has a name by which it can be disputed.
func (r *Round) checkAttacks() error {
	for _, id := range slices.Sorted(maps.Keys(r.Attacks)) {
		for target := range r.Attacks[id].Targets {
			if !isID(id) || target != attackpool.Reference && !isID(target) {
				return fmt.Errorf("attack %.64q, or one of its targets, is not an entry's ID", id)
			}
		}
	}
	return nil
}

func (r *Round) checkEntries(c *Close) error {
	unlisted := map[[2]string]Committed{}
	for _, e := range c.Entries {
		unlisted[[2]string{e.track(r.Challenge), e.Hotkey.String()}] = e
	}
	for i, e := range slices.Concat(r.Entries, r.AttackPool.Entries) {
		track := Committed{Attack: i >= len(r.Entries)}.track(r.Challenge)
		committed, ok := unlisted[[2]string{track, e.Hotkey}]
		delete(unlisted, [2]string{track, e.Hotkey})
		if !ok || committed.ID.String() != e.ID || commitment.EntryID(r.Netuid, track, committed.Hotkey, e.Digest) != committed.ID {
			return fmt.Errorf("entry %.64q is not what its hotkey had committed at the close", e.ID)
		} else if e.Block > c.Block.Number {
			return fmt.Errorf("entry %s has a seniority after the close", e.ID)
		}
	}
	for _, text := range r.Departed {
		if hotkey, err := account.Parse(text); err != nil || slices.Contains(c.Registered, hotkey) {
			return fmt.Errorf("%.60q is not a hotkey that had left by the close", text)
		}
	}
	return nil
}

// checkSeats leaves who sits to Settle: an honest validator may lack a package, or a peer's late round.
func (r *Round) checkSeats(pay reward.Constants) error {
	if len(r.Seats) == 0 || r.Seats[0].ID != reward.Baseline || r.Seats[0].Tasks > pay.FullTasks {
		return errors.New("its first seat is not the baseline's, within full_tasks")
	}
	tasks := map[string]int{}
	for i, seat := range r.Seats {
		if i > 0 && !isID(seat.ID) {
			return fmt.Errorf("seat %.64q is not an entry's ID", seat.ID)
		}
		sized := seat.Tasks == r.Seats[0].Tasks
		switch pay.Rule {
		case reward.Gain:
			sized = seat.Tasks == pay.FullTasks || seat.Tasks == pay.ShortTasks
		case reward.Booked:
			sized = seat.Tasks <= pay.FullTasks
		}
		if !sized || seat.Tasks < 1 || tasks[seat.ID] > 0 {
			return fmt.Errorf("seat %.64q is repeated, or of a size that the rules do not give", seat.ID)
		}
		tasks[seat.ID] = seat.Tasks
		result, ran := r.Results[seat.ID]
		switch {
		case !ran && (len(r.Seats) == 1 || i == 0 && pay.Rule == reward.Booked): // the baseline is not run
		case len(result.Tasks) != seat.Tasks:
			return fmt.Errorf("seat %.64q has %d tasks, and %d scores", seat.ID, seat.Tasks, len(result.Tasks))
		case slices.Min(result.Tasks) < 0 || slices.Max(result.Tasks) > score.One || result.Robustness < leastRobustness || result.Robustness > score.One:
			return fmt.Errorf("seat %.64q has a score that is out of range", seat.ID)
		}
	}
	for id := range r.Results {
		if tasks[id] == 0 {
			return errors.New("it has a result without a seat")
		}
	}
	return nil
}

// Package launch weighs early work more, for a while. It is pure, and uses only
// integers. docs/governance.md explains it.
package launch

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"skillforest/internal/arena/score"
)

const (
	maxMultiplier = 3 * score.One
	// maxBlocks is a year of a real chain.
	maxBlocks = 365 * 7200
	// MaxMembers bounds a roll.
	MaxMembers = 256
)

// A Schedule favours whatever first earned in a round that closed before BeforeBlock.
// Its Multiplier holds until then, and falls evenly to 1 at UntilBlock. The zero
// value favours nothing.
type Schedule struct {
	Multiplier  score.Rate `json:"multiplier" toml:"multiplier"`
	BeforeBlock uint64     `json:"before_block" toml:"before_block"`
	UntilBlock  uint64     `json:"until_block" toml:"until_block"`
}

// validate is for rules that take force at block from, which is 0 until they are signed.
func (s Schedule) validate(from uint64) error {
	switch {
	case s == Schedule{}:
	case s.Multiplier < score.One || s.Multiplier > maxMultiplier:
		return fmt.Errorf("multiplier is %v; give 1 to %v", s.Multiplier, maxMultiplier)
	case s.BeforeBlock == 0 || s.UntilBlock < s.BeforeBlock:
		return errors.New("a schedule must expire; give before_block, and an until_block that is no earlier")
	case s.UntilBlock-s.BeforeBlock > maxBlocks || from > 0 && s.UntilBlock > from+maxBlocks:
		return fmt.Errorf("until_block is %d; keep it within %d blocks, a year, of from_block and of before_block", s.UntilBlock, maxBlocks)
	}
	return nil
}

// At gives the multiplier of a round that closes at a block.
func (s Schedule) At(block uint64) score.Rate {
	switch {
	case block >= s.UntilBlock:
		return score.One
	case block <= s.BeforeBlock:
		return s.Multiplier
	}
	return score.One + (s.Multiplier-score.One)*score.Rate(s.UntilBlock-block)/score.Rate(s.UntilBlock-s.BeforeBlock)
}

// Terms are one challenge's schedules.
type Terms struct {
	// Miners favours hotkeys, in all that they enter later too. Gains favours single entries.
	Miners Schedule `json:"miners,omitzero" toml:"miners"`
	Gains  Schedule `json:"gains,omitzero" toml:"gains"`
	// Validators favours the attacks that they find, since weights reach no validator.
	Validators Schedule `json:"validators,omitzero" toml:"validators"`
	Attacks    Schedule `json:"attacks,omitzero" toml:"attacks"`
}

// All gives the schedules that are set, by their keys in the rules.
func (t Terms) All() map[string]Schedule {
	all := map[string]Schedule{"miners": t.Miners, "gains": t.Gains, "validators": t.Validators, "attacks": t.Attacks}
	maps.DeleteFunc(all, func(_ string, s Schedule) bool { return s == Schedule{} })
	return all
}

// Validate names the first schedule that is out of bounds, in rules that take force at a block.
func (t Terms) Validate(from uint64) error {
	all := t.All()
	for _, key := range slices.Sorted(maps.Keys(all)) {
		if err := all[key].validate(from); err != nil {
			return fmt.Errorf("launch.%s: %w", key, err)
		}
	}
	return nil
}

// A Close is the round being paid.
type Close struct {
	Round uint64 `json:"round"`
	Block uint64 `json:"block"`
}

// A Member is a hotkey or an entry, with the round in which it first earned or counted.
type Member struct {
	ID string `json:"id"`
	Close
}

// A Roll lists those who were early, in order.
type Roll []Member

// Find gives a member's place, from 0, or -1.
func (r Roll) Find(id string) int {
	return slices.IndexFunc(r, func(m Member) bool { return m.ID == id })
}

// Enrol adds one who earns in a round, if that is early and there is room.
func (r *Roll) Enrol(s Schedule, at Close, id string) {
	if at.Block < s.BeforeBlock && len(*r) < MaxMembers && r.Find(id) < 0 {
		*r = append(*r, Member{id, at})
	}
}

// Bonus is what a schedule adds to the multiplier of id, at a block.
func (r Roll) Bonus(s Schedule, block uint64, id string) score.Rate {
	if i := r.Find(id); i >= 0 && r[i].Block < s.BeforeBlock {
		return s.At(block) - score.One
	}
	return 0
}

// Rolls are what a challenge remembers of its launch. Miners are its founding miners.
type Rolls struct {
	Miners     Roll `json:"miners,omitempty"`
	Gains      Roll `json:"gains,omitempty"`
	Validators Roll `json:"validators,omitempty"`
	Attacks    Roll `json:"attacks,omitempty"`
}

// Expire empties the rolls of schedules that have ended, so that a later one has
// room. Founding miners stay for good.
func (r *Rolls) Expire(t Terms, block uint64) {
	for roll, s := range map[*Roll]Schedule{&r.Gains: t.Gains, &r.Validators: t.Validators, &r.Attacks: t.Attacks} {
		if block >= s.UntilBlock {
			*roll = nil
		}
	}
}

// Raise multiplies each of a pool's weights by 1 plus its bonus. That is paid from
// what the pool has left of its share; past it, all are scaled down to add up to that.
func Raise(weights, bonuses map[string]score.Rate, share score.Rate) map[string]score.Rate {
	raised := map[string]score.Rate{}
	var total, sum, paid score.Rate
	for id, weight := range weights {
		raised[id] = weight + weight.Times(bonuses[id])
		total += raised[id]
	}
	if total <= share {
		return raised
	}
	for _, id := range slices.Sorted(maps.Keys(raised)) {
		sum += raised[id]
		raised[id] = sum*share/total - paid
		paid += raised[id]
	}
	return raised
}

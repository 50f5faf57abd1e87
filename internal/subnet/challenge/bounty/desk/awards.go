package desk

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"skillforest/internal/arena/score"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/subnet/challenge/bounty"
	"skillforest/internal/subnet/owner"
)

// leastPrefix is how much of an entry's ID names it.
const leastPrefix = 8

// one finds the item whose entry's ID starts with a prefix.
func one[T any](list []T, prefix, noun string, id func(T) string) (found T, _ error) {
	list = slices.DeleteFunc(slices.Clone(list), func(item T) bool { return !strings.HasPrefix(id(item), strings.ToLower(prefix)) })
	switch {
	case len(prefix) < leastPrefix:
		return found, fmt.Errorf("%q is too short to name an entry; give at least %d digits of its ID", prefix, leastPrefix)
	case len(list) == 0:
		return found, fmt.Errorf("no %s has the ID %.70q; see skillforest bounty entries", noun, prefix)
	case len(list) > 1:
		return found, fmt.Errorf("%d entries have an ID that starts with %s; give all of it, as --json shows", len(list), prefix)
	}
	return list[0], nil
}

// Award pays an entry a weight for a time, in place of any award that it has.
func (d *Desk) Award(ctx context.Context, hotkey Hotkey, entry string, weight score.Rate, span time.Duration, reason string) (bounty.Award, owner.Posted, error) {
	a, err := d.award(ctx, entry, weight, span)
	if err != nil {
		return a, owner.Posted{}, err
	}
	a.Reason = reason
	d.Awards = append(slices.DeleteFunc(d.Awards, func(old bounty.Award) bool { return old.Entry == a.Entry }), a)
	posted, err := d.post(ctx, hotkey)
	return a, posted, err
}

func (d *Desk) award(ctx context.Context, entry string, weight score.Rate, span time.Duration) (a bounty.Award, _ error) {
	if span <= 0 || span > maxSpan {
		return a, fmt.Errorf("an award cannot last %v; give a time above 0, up to a year", span)
	}
	entries, err := d.Entries(ctx, "")
	if err != nil {
		return a, err
	}
	e, err := one(entries, entry, "entry", func(e bounty.Entry) string { return e.ID })
	if err != nil {
		return a, err
	}
	// It is paid from the next close, so its time runs from then.
	a = bounty.Award{Brief: e.Brief, Weight: weight, Until: max(d.Clock, d.terms.Block) + max(1, uint64(span/d.tick))}
	if a.Hotkey, err = account.Parse(e.Hotkey); err != nil {
		return a, err
	} else if err := a.Entry.UnmarshalText([]byte(e.ID)); err != nil {
		return a, err
	}
	left := score.One
	for _, other := range d.Awards {
		if other.Entry != a.Entry && other.Until > max(d.Clock, d.terms.Block) {
			left -= other.Weight
		}
	}
	switch b, _ := d.Brief(e.Brief); {
	case !e.Entered:
		return a, fmt.Errorf("no validator would pay entry %.8s (%s); choose another", e.ID, e.Note)
	case b.Status == bounty.Cancelled || b.ID == "":
		return a, fmt.Errorf("the brief %s is cancelled, and pays nothing; publish another", e.Brief)
	case d.Clock < b.Deadline:
		return a, fmt.Errorf("the brief %s is open until %s; award its entries after that", b.ID, d.When(b.Deadline))
	case weight > left && weight <= score.One:
		return a, fmt.Errorf("other awards leave %v of the challenge's share; give at most that, or revoke one", left)
	}
	return a, nil
}

// Revoke ends an entry's award at the next close.
func (d *Desk) Revoke(ctx context.Context, hotkey Hotkey, entry string) (bounty.Award, owner.Posted, error) {
	a, err := one(d.Awards, entry, "awarded entry", func(a bounty.Award) string { return a.Entry.String() })
	if err != nil {
		return a, owner.Posted{}, err
	}
	d.Awards = slices.DeleteFunc(d.Awards, func(other bounty.Award) bool { return other == a })
	posted, err := d.post(ctx, hotkey)
	return a, posted, err
}

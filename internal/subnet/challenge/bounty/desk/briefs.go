package desk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"skillforest/internal/subnet/challenge/bounty"
	"skillforest/internal/subnet/owner"
	"skillforest/internal/textfile"
)

const (
	maxFileBytes = 64 << 10
	// maxSpan bounds how far off a deadline or the end of an award is.
	maxSpan = 366 * 24 * time.Hour
)

// Starter is a brief to be edited, with a deadline two weeks on.
func Starter(id string, now time.Time) string {
	return fmt.Sprintf(`# All of this is public once you run: skillforest bounty publish
project_id = %q
title = "Say in a line what you want"
description = """
What the work is for, and what an entry must hold.
"""
goals = """
How you will judge it, and what you mean to award for how long.
"""
# repository_url = "https://github.com/OWNER/NAME"
# assets_url = "https://example.org/details"

# On a chain, the deadline is the first close of a round from this time on.
# Give deadline_block in its place to name a block.
deadline_at = %s

# active, paused, completed or cancelled. Edit and publish again to change a brief.
status = "active"
`, id, now.UTC().AddDate(0, 0, 14).Truncate(time.Hour).Format(time.RFC3339))
}

// ReadBrief reads the owner's file.
func ReadBrief(path string) (b bounty.Brief, _ error) {
	text, err := textfile.Read(path, maxFileBytes)
	if err == nil {
		err = cmp.Or(textfile.CheckFormat(path, text, bounty.Format), textfile.TOML(path, text, &b))
	}
	return b, err
}

// Publish adds a brief, or changes the one with its ID. It gives it as it was signed.
func (d *Desk) Publish(ctx context.Context, hotkey Hotkey, b bounty.Brief, now time.Time) (bounty.Brief, owner.Posted, error) {
	old, known := d.Brief(b.ID)
	b.Status, b.Key, b.DeadlineAt = cmp.Or(b.Status, bounty.Active), old.Key, b.DeadlineAt.UTC()
	if !known {
		b.Key = bounty.KeyOf(hotkey, d.Netuid, b.ID).Public
	}
	var err error
	if b.Deadline, err = d.deadline(b, old, now); err != nil {
		return b, owner.Posted{}, err
	}
	switch {
	case old.Status == bounty.Cancelled && b.Status != bounty.Cancelled:
		err = fmt.Errorf("the brief %s was cancelled, and its entries are forgotten; give the new one another project_id", b.ID)
	case b.Status == bounty.Completed && !slices.ContainsFunc(d.Awards, func(a bounty.Award) bool { return a.Brief == b.ID }) && old.Status != bounty.Completed:
		err = fmt.Errorf("the brief %s has no award, and completing it forgets its entries; award one first, or cancel it", b.ID)
	case b.Deadline == old.Deadline:
	case known && old.Deadline <= d.Clock:
		err = fmt.Errorf("the deadline of %s passed at %s, and cannot move; put it back, or give another project_id", b.ID, d.When(old.Deadline))
	case b.Deadline <= d.Clock:
		err = fmt.Errorf("the deadline, %s, has passed; give a later one", d.When(b.Deadline))
	}
	if err != nil {
		return b, owner.Posted{}, err
	}
	d.set(b)
	posted, err := d.post(ctx, hotkey)
	return b, posted, err
}

// deadline is, on a chain, a round's close. An entry's place in time is fixed only by
// a close, so any other block could make one late that had been in time.
func (d *Desk) deadline(b, old bounty.Brief, now time.Time) (uint64, error) {
	clock := b.Deadline
	switch timed := !b.DeadlineAt.IsZero(); {
	case timed == (clock != 0):
		return 0, errors.New("the brief needs one deadline; give either deadline_at or deadline_block")
	case d.Alone && !timed:
		return 0, errors.New("a challenge that runs alone has no blocks; give deadline_at")
	case timed && b.DeadlineAt.Equal(old.DeadlineAt):
		return old.Deadline, nil // the estimate must not drift
	case timed && !b.DeadlineAt.After(now):
		return 0, fmt.Errorf("deadline_at, %s, has passed; give a later time", b.DeadlineAt.Format(time.RFC3339))
	case b.DeadlineAt.Sub(now) > maxSpan || clock > d.Clock+uint64(maxSpan/d.tick):
		return 0, errors.New("the deadline is over a year away; give an earlier one")
	case d.Alone:
		return uint64(b.DeadlineAt.UnixMilli()), nil
	case timed:
		clock = d.Clock + 1 + uint64(b.DeadlineAt.Sub(now)/d.tick)
	}
	return d.history.Round(d.history.Closed(clock-1) + 1).Close, nil
}

func (d *Desk) set(b bounty.Brief) {
	if i := slices.IndexFunc(d.Briefs, func(old bounty.Brief) bool { return old.ID == b.ID }); i >= 0 {
		d.Briefs[i] = b
	} else {
		d.Briefs = append(d.Briefs, b)
	}
}

// Cancel ends a brief and its awards.
func (d *Desk) Cancel(ctx context.Context, hotkey Hotkey, id string) (owner.Posted, error) {
	b, err := d.Find(id)
	if err != nil {
		return owner.Posted{}, err
	}
	b.Status = bounty.Cancelled
	d.set(b)
	return d.post(ctx, hotkey)
}

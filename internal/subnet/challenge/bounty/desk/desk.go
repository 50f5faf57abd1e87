// Package desk is the owner's side of package bounty: it publishes briefs, opens
// entries and signs awards, on a chain or with a challenge that runs alone.
package desk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/challenge/bounty"
	"skillforest/internal/subnet/miner"
	"skillforest/internal/subnet/notice"
	"skillforest/internal/subnet/owner"
	"skillforest/internal/subnet/remote"
	"skillforest/internal/subnet/rules"
)

// A Hotkey is a wallet's.
type Hotkey interface {
	account.Signer
	bounty.Deriver
}

// A Desk is the challenge as it was read. It serves for one change.
type Desk struct {
	remote.Noticeboard
	bounty.Notice
	way     miner.Miner
	signed  *notice.Signed
	terms   challenge.Terms
	history rules.History
	// tick is the time that the clock takes to move by 1.
	tick time.Duration
}

// usualBlock stands in where blocks are stepped.
const usualBlock = 12 * time.Second

// OnChain reads a subnet's bounties. With remote.ErrNoNotice it also gives a desk, which can only Restart.
func OnChain(ctx context.Context, m miner.Miner) (*Desk, error) {
	view, err := m.Look(ctx)
	if err != nil {
		return nil, err
	}
	d := &Desk{way: m, history: view.History, tick: cmp.Or(m.Chain.Info().BlockTime, usualBlock)}
	if _, d.terms, err = view.Challenge(bounty.Slug); err != nil {
		return nil, err
	}
	if d.Noticeboard, d.signed, err = m.Notice(ctx, view, bounty.Slug); err == nil {
		d.Notice, err = bounty.Read(d.signed)
	}
	return d, err
}

// At reads those of a challenge that runs alone, by the address of its routes, and is otherwise as OnChain.
func At(ctx context.Context, client *remote.Client, address string) (d *Desk, err error) {
	if err := remote.CheckURL(address); err != nil {
		return nil, err
	}
	d = &Desk{way: miner.Miner{Client: client}, tick: time.Millisecond}
	d.terms.Settings = map[string]any{"max_bytes": challenge.MaxPackageBytes} // its rules are its own
	if d.Noticeboard, err = client.NoticeboardAt(ctx, address); err != nil {
		return nil, Unreached{fmt.Errorf("%s: %w; check that it is the address of the challenge's routes", address, err)}
	} else if !d.Alone {
		return nil, errors.New("that is a validator, whose subnet is on a chain; give --network and --netuid in place of --url")
	}
	if d.signed, err = client.Notice(ctx, d.Noticeboard, nil); err != nil {
		return d, Unreached{err}
	}
	d.Notice, err = bounty.Read(d.signed)
	return d, err
}

// An Unreached error is the network's or a host's, and may pass.
type Unreached struct{ error }

func (u Unreached) Unwrap() error { return u.error }

// When words a time by the challenge's clock.
func (d *Desk) When(clock uint64) string {
	switch {
	case d.Alone:
		return time.UnixMilli(int64(clock)).UTC().Format(time.RFC3339)
	case clock <= d.Clock:
		return fmt.Sprintf("block %d", clock)
	}
	return fmt.Sprintf("block %d, in %s", clock, miner.Span(clock-d.Clock, d.way.Chain.Info().BlockTime))
}

// Find gives a brief, or says which there are.
func (d *Desk) Find(id string) (bounty.Brief, error) {
	b, known := d.Brief(id)
	if known {
		return b, nil
	}
	var ids []string
	for _, b := range d.Briefs {
		ids = append(ids, b.ID)
	}
	return b, fmt.Errorf("there is no brief %.60q; the owner has published %s", id, cmp.Or(strings.Join(ids, ", "), "none"))
}

// Seal gives the package that a miner uploads to a challenge that runs alone.
func (d *Desk) Seal(hotkey Hotkey, brief, path string) ([]byte, error) {
	c := bounty.New()
	s := challenge.Sealing{Terms: d.terms, Board: d.Board, Notice: d.signed, Hotkey: hotkey.ID(), Brief: brief}
	var err error
	if s.Work, err = challenge.Load(c, path); err != nil {
		return nil, err
	}
	if s.Secret, err = miner.SealingSecret(hotkey); err != nil {
		return nil, err
	}
	sealed, err := c.(challenge.Sealer).Seal(s) //nolint:forcetypeassert // it is one
	if err != nil {
		return nil, err
	}
	return sealed.Pack()
}

func (d *Desk) checkOwner(hotkey Hotkey) error {
	if hotkey.ID() != d.Owner {
		return fmt.Errorf("the hotkey is %s, and this is for the owner's, %s; choose it with --wallet-name and --wallet-hotkey", hotkey.ID(), d.Owner)
	}
	return nil
}

// post signs the notice as it has been changed.
func (d *Desk) post(ctx context.Context, hotkey Hotkey) (owner.Posted, error) {
	d.makeRoom()
	if err := cmp.Or(d.checkOwner(hotkey), d.Validate()); err != nil {
		return owner.Posted{}, err
	}
	o := owner.Owner{Chain: d.way.Chain, Hotkey: hotkey, Client: d.way.Client, Journal: d.way.Journal}
	if d.way.Report != nil {
		o.Report = func(text string) { d.way.Report(miner.Note, text) }
	}
	posted, err := o.Post(ctx, d.Noticeboard, d.signed, d.Notice)
	if _, refused := errors.AsType[owner.Refusal](err); err != nil && !refused {
		err = Unreached{err}
	}
	return posted, err
}

// Restart announces a notice in place of one that is lost. It has the briefs and awards
// of the earlier one with a digest, or with no digest none.
func (d *Desk) Restart(ctx context.Context, hotkey Hotkey, digest string) (_ owner.Posted, err error) {
	if d.signed != nil || d.Digest == "" {
		return owner.Posted{}, errors.New("no notice is lost, so nothing was changed; use bounty publish, award, revoke or cancel")
	} else if digest != "" && !rules.IsDigest(digest) {
		return owner.Posted{}, fmt.Errorf("%.80q is no digest; give sha256: and 64 digits, as a signed round has in detail.facts.notice", digest)
	}
	board := d.Noticeboard
	board.Digest = digest
	earlier, err := d.way.Client.Notice(ctx, board, d.way.Journal)
	if err != nil {
		return owner.Posted{}, fmt.Errorf("nobody serves the notice %s; name another", digest)
	} else if earlier != nil {
		if err := board.Check(earlier); err != nil {
			return owner.Posted{}, err
		}
	}
	if d.Notice, err = bounty.Read(earlier); err != nil {
		return owner.Posted{}, err
	}
	return d.post(ctx, hotkey)
}

// makeRoom drops the oldest awards and briefs that are over, if the notice is too full.
func (d *Desk) makeRoom() {
	d.Awards = dropOldest(d.Awards, bounty.MaxAwards, func(a bounty.Award) bool { return a.Until <= d.Clock })
	d.Briefs = dropOldest(d.Briefs, bounty.MaxBriefs, func(b bounty.Brief) bool {
		return (b.Status == bounty.Completed || b.Status == bounty.Cancelled) &&
			!slices.ContainsFunc(d.Awards, func(a bounty.Award) bool { return a.Brief == b.ID && a.Until > d.Clock })
	})
	d.Awards = slices.DeleteFunc(d.Awards, func(a bounty.Award) bool {
		b, known := d.Brief(a.Brief)
		return !known || b.Status == bounty.Cancelled
	})
}

func dropOldest[T any](list []T, most int, over func(T) bool) []T {
	if i := slices.IndexFunc(list, over); len(list) > most && i >= 0 {
		return slices.Delete(list, i, i+1) // a change adds only one
	}
	return list
}

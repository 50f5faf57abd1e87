package validator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/store"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/remote"
	"skillforest/internal/subnet/rules"
)

// maxPeers bounds the validators that are asked for one thing.
const maxPeers = 16

func (v *Validator) folder(name string) store.Folder {
	return store.Folder(filepath.Join(v.config.Data, name))
}

// fileName is for a digest that rules.IsDigest has passed.
func fileName(digest string) string { return strings.TrimPrefix(digest, "sha256:") }

func announced(board commitment.Board) (a announcement) {
	if posted := board.Posted[board.OwnerHotkey].Rules; posted != nil {
		a = announcement{board.OwnerHotkey, posted.Digest}
	}
	return a
}

// upToDate means that the history is the one that the owner announces.
func (now view) upToDate() bool { return len(now.history) > 0 && now.traced == announced(now.Board) }

// live lists the rules that are in force, or will be.
func (now view) live() (list []rules.Signed) {
	for _, s := range now.history {
		if at, _ := now.history.At(max(s.FromBlock, now.Block.Number)); at.Rules == s.Rules {
			list = append(list, s)
		}
	}
	return list
}

// named lists the validators of the rules in force, or else of the first to come.
func (now view) named() []account.ID {
	if live := now.live(); len(live) > 0 {
		return live[0].Validators
	}
	return nil
}

func (v *Validator) peers(board commitment.Board, named []account.ID) []remote.Validator {
	list := slices.DeleteFunc(remote.Validators(board, named), func(p remote.Validator) bool { return p.Hotkey == v.parts.Hotkey.ID() })
	return list[:min(len(list), maxPeers)]
}

// followRules keeps the last good rules while newer ones cannot be had, so that
// the standing weights stay alive.
func (v *Validator) followRules(ctx context.Context, now view) error {
	if !now.upToDate() {
		history, err := v.trace(ctx, now.Board, true)
		if err != nil {
			return err
		}
		a := announced(now.Board)
		if err := v.state.change(ctx, func(s *state) { s.Rules = &a }); err != nil {
			return err
		}
		if err := v.adopt(ctx, history, a); err != nil {
			return err
		}
		newest := history[len(history)-1]
		v.log.Info("rules followed", "digest", newest.Digest(), "from_block", newest.FromBlock, "challenges", newest.Slugs())
		v.wake()
	}
	return v.openLanes(ctx, v.current())
}

// recallRules needs neither chain nor peers. A document that is gone is fetched again.
func (v *Validator) recallRules(ctx context.Context) error {
	a := v.state.get().Rules
	if a == nil {
		return nil
	}
	board := commitment.Board{Posted: map[account.ID]commitment.Posted{a.Owner: {Commitment: commitment.Commitment{Rules: &commitment.Rules{Digest: a.Digest}}}}}
	board.Netuid, board.OwnerHotkey = v.config.Netuid, a.Owner
	history, err := v.trace(ctx, board, false)
	if err != nil {
		v.log.Warn("the stored rules are unreadable", "error", err)
		return nil
	}
	return v.adopt(ctx, history, *a)
}

// adopt opens the challenges first, or a seal could find one missing and burn its
// share. One that does not open loses only its own; followRules reports it.
func (v *Validator) adopt(ctx context.Context, history rules.History, a announcement) error {
	if _ = v.openLanes(ctx, view{Board: v.current().Board, history: history}); ctx.Err() != nil {
		return ctx.Err()
	}
	v.see(func(now *view) { now.history, now.traced = history, a })
	return nil
}

// trace gives the rules that a board announces, from the store and, if it may
// fetch, from others.
func (v *Validator) trace(ctx context.Context, board commitment.Board, fetch bool) (rules.History, error) {
	history, err := rules.Trace(board, func(digest string) ([]byte, error) {
		stored, err := v.folder(rulesDir).Load(ctx, fileName(digest))
		if err == nil {
			err = checkRules(stored, digest)
		}
		if err == nil || !fetch {
			return stored, err
		}
		data, err := v.fetchRules(ctx, board, digest)
		if err != nil {
			return nil, err
		}
		if err := v.folder(rulesDir).Save(ctx, fileName(digest), data); err != nil {
			v.log.Error("the rules cannot be stored", "error", err) // the cause holds a path, and what waits is public
			return nil, errors.New("this validator cannot store them")
		}
		return data, nil
	})
	if err != nil {
		return nil, waiting{err}
	}
	return history, nil
}

func checkRules(data []byte, digest string) error {
	s, err := rules.Open(data)
	if err == nil && s.Digest() != digest {
		err = errors.New("it holds other rules")
	}
	return err
}

func (v *Validator) fetchRules(ctx context.Context, board commitment.Board, digest string) (found []byte, err error) {
	var sources []source
	if address := board.Posted[board.OwnerHotkey].Rules.Address; address != "" {
		sources = append(sources, source{v.client, address, holder{board.OwnerHotkey, false}})
	}
	for _, peer := range v.peers(board, nil) {
		sources = append(sources, source{v.client, peer.Address + "/v1/rules/" + digest, holder{peer.Hotkey, true}})
	}
	var why error
	for _, s := range v.stalls.order(sources) {
		if found, err = v.stalls.get(ctx, s, rules.MaxBytes); err == nil {
			err = checkRules(found, digest)
		}
		if err == nil {
			return found, nil
		} else if !s.peer {
			why = fmt.Errorf("the announced address fails (%w), and no peer has them", err)
		}
	}
	return nil, fmt.Errorf("%w; the owner sends them with: skillforest rules publish", cmp.Or(why, errors.New("no peer has them")))
}

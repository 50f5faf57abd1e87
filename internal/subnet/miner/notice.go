package miner

import (
	"context"
	"errors"
	"fmt"

	"skillforest/internal/arena/submission"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/notice"
	"skillforest/internal/subnet/remote"
)

// Notice reads the owner's newest notice for a challenge. It is nil before the first.
func (m Miner) Notice(ctx context.Context, view View, slug string) (remote.Noticeboard, *notice.Signed, error) {
	board := remote.NoticeboardOn(view.Board, view.Validators(), slug)
	s, err := m.Client.Notice(ctx, board, m.Journal)
	if err != nil {
		err = Unfinished{err}
	}
	return board, s, err
}

// SealingSecret hides a hotkey's sealed work from whoever would guess it.
func SealingSecret(hotkey any) ([32]byte, error) {
	if key, ok := hotkey.(interface{ Derive(use string) [32]byte }); ok {
		return key.Derive("sealing"), nil
	}
	return [32]byte{}, errors.New("this kind of hotkey cannot seal work; use a wallet's")
}

// seal gives the request with the package that stands for its work, where the
// challenge seals that. After an error it has no Submission.
func (m Miner) seal(ctx context.Context, view View, r Request) (_ Request, err error) {
	c, terms, _ := view.Challenge(r.Challenge) // check reports what is wrong with it
	sealer, seals := c.(challenge.Sealer)
	if !seals && c != nil && r.Brief != "" {
		return r, fmt.Errorf("%s has no briefs; leave out --brief", r.Challenge)
	} else if !seals || r.Submission == nil {
		return r, nil
	}
	s, vet := challenge.Sealing{Terms: terms, Hotkey: r.Hotkey.ID(), Brief: r.Brief, Work: r.Submission}, r.Vet
	r.Submission, r.Vet = nil, nil
	if vet != nil {
		r.Vet = func(*submission.Submission) error { return vet(s.Work) }
	}
	var board remote.Noticeboard
	if board, s.Notice, err = m.Notice(ctx, view, r.Challenge); err != nil {
		return r, err
	}
	s.Board = board.Board
	if s.Secret, err = SealingSecret(r.Hotkey); err == nil {
		r.Submission, err = sealer.Seal(s)
	}
	return r, err
}

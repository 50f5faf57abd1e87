package remote

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"skillforest/internal/bittensor/chain"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/notice"
)

// A Noticeboard is a challenge's, with those who serve it.
type Noticeboard struct {
	notice.Board
	// Hosts have, for an Address, that of the challenge's own routes.
	Hosts []Validator
}

// NoticeboardOn gives that of a challenge which these validators run.
func NoticeboardOn(board commitment.Board, validators []Validator, slug string) Noticeboard {
	b := Noticeboard{Board: notice.On(board, slug)}
	for _, v := range validators {
		v.Address = v.public(slug, "")
		b.Hosts = append(b.Hosts, v)
	}
	return b
}

// NoticeboardAt asks a challenge that runs alone, and has only its word.
func (c *Client) NoticeboardAt(ctx context.Context, address string) (Noticeboard, error) {
	address = strings.TrimRight(address, "/")
	board, err := decode[notice.Board](c.Get(ctx, address+"/v1/notices", maxAnswerBytes))
	if err == nil && commitment.CheckSlug(board.Challenge) != nil {
		err = errNotOurs
	}
	return Noticeboard{board, []Validator{{Address: address}}}, err
}

// ErrNoNotice means that an announced notice was nowhere to be had.
var ErrNoNotice = errors.New("nobody serves the owner's notice")

// Notice gives the one that is announced, which is nil before the first. It looks in
// kept, which may be nil, and then asks the hosts.
func (c *Client) Notice(ctx context.Context, b Noticeboard, kept chain.Journal) (*notice.Signed, error) {
	if b.Digest == "" {
		return nil, nil
	}
	open := func(data []byte, err error) (*notice.Signed, error) {
		if err != nil {
			return nil, err
		}
		s, err := notice.Open(data)
		if err != nil || s.Digest() != b.Digest {
			return nil, errors.New("another document is served there")
		}
		return s, nil
	}
	if kept != nil && !b.Alone { // what a host says is no file's name
		if s, err := open(kept.Load(ctx, keptNotice(b.Digest))); err == nil {
			return s, nil
		}
	}
	s, err := First(ctx, b.Hosts, func(ctx context.Context, v Validator) (*notice.Signed, error) {
		return open(c.Get(ctx, v.Address+"/v1/notices/"+b.Digest, notice.MaxBytes))
	})
	if err != nil {
		return nil, fmt.Errorf("%w (%w); try again later", ErrNoNotice, err)
	}
	return s, nil
}

// KeepNotice stores a notice where Notice looks first. With a nil kept it does nothing.
func KeepNotice(ctx context.Context, kept chain.Journal, s *notice.Signed) error {
	if kept == nil {
		return nil
	}
	return kept.Save(ctx, keptNotice(s.Digest()), s.Document.JSON())
}

func keptNotice(digest string) string { return "notice-" + strings.TrimPrefix(digest, "sha256:") }

package remote

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/rules"
)

// MaxAsked bounds the validators that one command calls. Those with most stake come first.
const MaxAsked = 64

// Announcers lists all who announce an address, whether or not they may hold
// packages. They will do for what is public and checked by its digest.
func Announcers(board commitment.Board) []Validator {
	everyone := make([]account.ID, len(board.Neurons))
	for i, n := range board.Neurons {
		everyone[i] = n.Hotkey
	}
	list := Validators(board, everyone)
	return list[:min(len(list), MaxAsked)]
}

// History traces the announced rules through FindRules.
func (c *Client) History(ctx context.Context, board commitment.Board, kept chain.Journal) (rules.History, error) {
	return rules.Trace(board, func(digest string) ([]byte, error) {
		s, err := c.FindRules(ctx, board, kept, digest)
		if err != nil {
			return nil, fmt.Errorf("%w; try again, or ask the owner to repeat: skillforest rules publish", err)
		}
		return s.Document.JSON(), nil
	})
}

// FindRules looks in kept, which may be nil, then at the owner's address and the
// validators', and keeps what it finds.
func (c *Client) FindRules(ctx context.Context, board commitment.Board, kept chain.Journal, digest string) (rules.Signed, error) {
	if kept != nil && rules.IsDigest(digest) {
		data, _ := kept.Load(ctx, keptName(digest)) // what cannot be read is fetched
		if s, err := rules.Open(data); err == nil && s.Digest() == digest {
			return s, nil
		}
	}
	var addresses []string
	if a := board.Posted[board.OwnerHotkey].Rules; a != nil && a.Address != "" {
		addresses = append(addresses, a.Address)
	}
	for _, v := range Announcers(board) {
		addresses = append(addresses, v.Address+"/v1/rules/"+digest)
	}
	s, err := First(ctx, addresses, func(ctx context.Context, address string) (rules.Signed, error) {
		return c.RulesAt(ctx, address, digest)
	})
	if err != nil {
		return s, fmt.Errorf("%w (%w)", ErrUnserved, err)
	}
	_ = KeepRules(ctx, kept, s) // it only spares a call
	return s, nil
}

// ErrUnserved means that announced rules were nowhere to be had.
var ErrUnserved = errors.New("nobody serves them")

// RulesAt fetches the rules with a digest.
func (c *Client) RulesAt(ctx context.Context, address, digest string) (rules.Signed, error) {
	data, err := c.Get(ctx, address, rules.MaxBytes)
	if err != nil {
		return rules.Signed{}, err
	}
	s, err := rules.Open(data)
	if err != nil || s.Digest() != digest {
		return rules.Signed{}, errors.New("another document is served there")
	}
	return s, nil
}

// KeepRules stores rules where History looks first. With a nil kept it does nothing.
func KeepRules(ctx context.Context, kept chain.Journal, s rules.Signed) error {
	if kept == nil {
		return nil
	}
	return kept.Save(ctx, keptName(s.Digest()), s.Document.JSON())
}

func keptName(digest string) string { return "rules-" + strings.TrimPrefix(digest, "sha256:") }

// First asks all at once and gives the first success, or else the error of the first listed.
func First[From, T any](ctx context.Context, list []From, ask func(context.Context, From) (T, error)) (none T, _ error) {
	if len(list) == 0 {
		return none, errors.New("no validator announces an address")
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	answers, errs, done := make([]T, len(list)), make([]error, len(list)), make(chan int, len(list))
	for i, from := range list {
		go func() {
			answers[i], errs[i] = ask(ctx, from)
			done <- i
		}()
	}
	for range list {
		if i := <-done; errs[i] == nil {
			return answers[i], nil
		}
	}
	return none, errs[0]
}

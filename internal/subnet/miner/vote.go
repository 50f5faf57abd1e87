package miner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/remote"
	"skillforest/internal/subnet/rules"
	"skillforest/internal/subnet/vote"
)

// A Choice is what a hotkey says of a proposal.
type Choice string

const (
	Yes      Choice = "yes"
	No       Choice = "no"
	Withdraw Choice = "withdraw"
)

// A Ballot is a vote to be cast.
type Ballot struct {
	Hotkey account.Signer
	Rules  rules.Signed
	Choice Choice
	// LosePlace allows a vote that costs an entry its place in the order.
	LosePlace bool
}

// ErrLosesPlace means that a vote would move an entry later in the order.
var ErrLosesPlace = errors.New("a vote rewrites your commitment, and would move that entry later in the order")

// Vote commits to a ballot, and gives the tally with it. Repeated, it commits nothing.
func (m Miner) Vote(ctx context.Context, b Ballot) (vote.Tally, error) {
	view, err := m.Polls(ctx)
	if err != nil {
		return vote.Tally{}, err
	}
	hotkey := b.Hotkey.ID()
	if _, ok := view.Board.Neuron(hotkey); !ok {
		return vote.Tally{}, fmt.Errorf("the hotkey %s %w on subnet %d", hotkey, ErrUnregistered, m.Netuid)
	} else if hotkey == view.Board.OwnerHotkey {
		return vote.Tally{}, fmt.Errorf("%s is the subnet owner's hotkey, which proposes and is not counted; vote with another", hotkey)
	}
	if err := vote.CheckOpen(view.Board, view.History, b.Rules); err != nil {
		return vote.Tally{}, fmt.Errorf("%w; see what is open with: skillforest rules show", err)
	}
	cast := commitment.Vote{Rules: b.Rules.Announcement("").Digest, Yes: b.Choice == Yes}
	change := func(c *commitment.Commitment) {
		if b.Choice == Withdraw {
			c.DropVote(cast.Rules)
		} else if !slices.Contains(c.Votes, cast) {
			c.SetVote(cast)
		}
	}
	before := view.Board.Posted[hotkey].Commitment
	after := before
	if change(&after); !slices.Equal(before.Votes, after.Votes) {
		if err := m.checkPlaces(ctx, view, hotkey); err != nil && !b.LosePlace {
			return vote.Tally{}, err
		}
		if _, err := commitment.Update(ctx, m.Chain, b.Hotkey, m.Netuid, change); err != nil {
			return vote.Tally{}, passing(err)
		}
		if len(before.Votes) > 0 && before.Votes[0].Rules != cast.Rules && !slices.Contains(after.Votes, before.Votes[0]) {
			m.report(Warning, "a hotkey holds %d votes, so your oldest, on sha256:%s, is withdrawn", commitment.MaxVotes, before.Votes[0].Rules)
		}
	}
	// The vote names only a digest. Validators keep the document for others to read.
	_, errs := askAll(ctx, view.Validators(), func(ctx context.Context, v remote.Validator) (struct{}, error) {
		return struct{}{}, m.Client.PutRules(ctx, v, b.Rules)
	})
	if !slices.Contains(errs, nil) {
		m.report(Warning, "no validator took the rules, so only those who have their file will see what your vote is on")
	}
	board, err := m.board(ctx)
	return vote.Count(board, b.Rules.Digest()), err
}

// Polls is Look, but a subnet's first rules may still be only proposed.
func (m Miner) Polls(ctx context.Context) (View, error) {
	view, err := m.Look(ctx)
	if errors.Is(err, rules.ErrNone) {
		err = nil
	}
	return view, err
}

// checkPlaces finds an entry whose seniority no close has fixed yet.
func (m Miner) checkPlaces(ctx context.Context, view View, hotkey account.ID) error {
	for _, e := range view.Board.Posted[hotkey].Entries {
		if view.History != nil && !m.wasHeld(ctx, view, hotkey, e) {
			return fmt.Errorf("no round has closed on your entry in %s: %w; vote after block %d, in %s", e.Challenge, ErrLosesPlace,
				view.Next.Close, Span(view.Next.Close-view.Board.Block.Number, m.Chain.Info().BlockTime))
		}
	}
	return nil
}

// Proposals finds the open, unannounced rules on which votes were cast. A digest
// whose document nobody serves is left out.
func (m Miner) Proposals(ctx context.Context, view View) []rules.Signed {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	tallies := slices.DeleteFunc(vote.Leading(view.Board), func(t vote.Tally) bool {
		return slices.ContainsFunc(view.History, func(s rules.Signed) bool { return s.Digest() == t.Rules })
	})
	found := make([]rules.Signed, len(tallies))
	var group sync.WaitGroup
	for i, t := range tallies {
		group.Go(func() { found[i], _ = m.Client.FindRules(ctx, view.Board, nil, t.Rules) })
	}
	group.Wait()
	return slices.DeleteFunc(found, func(s rules.Signed) bool {
		return s.Rules == nil || vote.CheckOpen(view.Board, view.History, s) != nil
	})
}

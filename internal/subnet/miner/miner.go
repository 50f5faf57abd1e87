// Package miner submits entries, and follows them. docs/miner.md describes its commands.
package miner

import (
	"context"
	"fmt"
	"strings"
	"time"

	"skillforest/internal/arena/submission"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/challenge/catalogue"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/remote"
	"skillforest/internal/subnet/rules"
)

// A Miner is one user's way to a subnet.
type Miner struct {
	Chain  chain.Chain
	Netuid uint16
	Client *remote.Client
	// Journal keeps fetched rules and unfinished submissions. With none, nothing resumes.
	Journal chain.Journal
	// Report, if set, is told of each step as it is done. Its text may quote strangers.
	Report func(step Step, text string)
}

// A Step is a point that a submission has reached, or else Warning or Note.
type Step string

const (
	Checked Step = "checked"
	Signed  Step = "signed"
	Final   Step = "final"
	Handed  Step = "handed"

	Warning Step = "warning"
	Note    Step = "note"
)

func (m Miner) report(step Step, format string, args ...any) {
	if m.Report != nil {
		m.Report(step, fmt.Sprintf(format, args...))
	}
}

// An Unfinished error may pass, so the same call is worth repeating.
type Unfinished struct{ error }

func (u Unfinished) Unwrap() error { return u.error }

// A View is the subnet at its head.
type View struct {
	Board   commitment.Board
	History rules.History
	// Next is the round that a new entry would first be in.
	Next rules.Round
}

func (m Miner) board(ctx context.Context) (commitment.Board, error) {
	head, err := m.Chain.Head(ctx)
	if err != nil {
		return commitment.Board{}, Unfinished{err}
	}
	board, err := commitment.Read(ctx, m.Chain, m.Netuid, head)
	return board, passing(err)
}

func (m Miner) view(ctx context.Context, board commitment.Board) (View, error) {
	history, err := m.Client.History(ctx, board, m.Journal)
	if err != nil {
		return View{Board: board}, err
	}
	return View{board, history, history.Round(history.Closed(board.Block.Number) + 1)}, nil
}

// Look reads the subnet and its rules.
func (m Miner) Look(ctx context.Context) (View, error) {
	board, err := m.board(ctx)
	if err != nil {
		return View{}, err
	}
	return m.view(ctx, board)
}

// Validators are those that will measure the next round.
func (v View) Validators() []remote.Validator {
	if v.History == nil {
		return remote.Announcers(v.Board)
	}
	list := remote.Validators(v.Board, v.Next.Rules.Validators)
	return list[:min(len(list), remote.MaxAsked)]
}

// Challenge finds one that the next round has.
func (v View) Challenge(slug string) (challenge.Challenge, challenge.Terms, error) {
	r := v.Next.Rules
	if r.Challenges[slug] == nil {
		for _, s := range v.History {
			if then, _ := v.History.At(s.FromBlock); s.FromBlock > v.Board.Block.Number && then.Rules == s.Rules && s.Challenges[slug] != nil {
				return nil, challenge.Terms{}, fmt.Errorf("subnet %d has the challenge %s only under the rules to come; try again at block %d", r.Netuid, slug, s.FromBlock)
			}
		}
		return nil, challenge.Terms{}, fmt.Errorf("subnet %d has no challenge %.60q; choose one of %s", r.Netuid, slug, strings.Join(r.Slugs(), ", "))
	}
	c, ok := catalogue.Find(slug)
	if !ok {
		return nil, challenge.Terms{}, fmt.Errorf("this skillforest does not have the challenge %s; upgrade it, or use that challenge's own tools", slug)
	}
	return c, challenge.TermsAt(r.Rules, slug, v.Next.Close), nil
}

// Rehearse gives the next round's terms for a submission, or why no validator would run it.
func (v View) Rehearse(slug string, s *submission.Submission) (challenge.Rehearsal, error) {
	c, terms, err := v.Challenge(slug)
	if err != nil {
		return challenge.Rehearsal{}, err
	}
	rehearser, ok := c.(challenge.Rehearser)
	if !ok {
		return challenge.Rehearsal{}, fmt.Errorf("eval cannot imitate the rounds of %s; leave out --challenge", slug)
	}
	return rehearser.Rehearse(terms, s)
}

// Span words a number of blocks, with their time where the chain has a clock.
func Span(blocks uint64, blockTime time.Duration) string {
	count := func(n float64, noun string) string {
		if text := fmt.Sprintf("%.0f", n); text != "1" {
			return text + " " + noun + "s"
		}
		return "1 " + noun
	}
	text := count(float64(blocks), "block")
	switch seconds := float64(blocks) * blockTime.Seconds(); {
	case seconds < 1:
		return text
	case seconds < 120:
		return text + " (about " + count(seconds, "second") + ")"
	case seconds < 2*3600:
		return text + " (about " + count(seconds/60, "minute") + ")"
	case seconds < 48*3600:
		return text + " (about " + count(seconds/3600, "hour") + ")"
	default:
		return text + " (about " + count(seconds/86400, "day") + ")"
	}
}

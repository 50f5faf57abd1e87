//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"skillforest/internal/subnet/audit"
	"skillforest/internal/subnet/demo"
	"skillforest/internal/subnet/rules"
)

const (
	// calmRounds end the soak, so that validators can catch up and settle.
	calmRounds = 3
	// roundPatience bounds the wait for the validators that no fault holds.
	roundPatience = 45 * time.Second
)

// play runs the rounds, beside the customers and the visitors.
func (s *subnet) play(ctx context.Context) error {
	var crowd sync.WaitGroup
	defer crowd.Wait()
	open, closeUp := context.WithCancel(ctx)
	defer closeUp()
	crowd.Go(func() { s.trade(ctx, open) })
	crowd.Go(func() { s.resubmit(ctx, open) })
	crowd.Go(func() { s.browse(open) })
	for number, last := uint64(1), s.Rounds; number <= last; number++ {
		if time.Since(s.began) > s.Time {
			last = min(last, number+calmRounds-1)
		}
		var f fault
		if number+calmRounds <= last {
			f = s.draw(number)
		}
		s.round.Store(number)
		if err := errors.Join(s.playRound(ctx, number, f), s.lookAfter()); err != nil {
			return err
		}
		if s.Plant && number == last {
			s.plantForgery()
		}
		if s.replay(ctx); number%10 == 0 {
			fmt.Fprintf(os.Stderr, "round %d, after %v\n", number, time.Since(s.began).Round(time.Second))
		}
	}
	return context.Cause(ctx)
}

func (s *subnet) playRound(ctx context.Context, number uint64, f fault) (err error) {
	closing := rules.History{s.rules}.Round(number).Close
	well := slices.Clone(s.nodes)
	for _, phase := range []struct {
		block uint64
		audit bool
		done  func(context.Context, *node, []*node, uint64) error
	}{{closing, false, s.heard}, {closing + s.rules.RoundBlocks*3/4, true, s.audited}} {
		if err := s.reach(ctx, phase.block); err != nil {
			return err
		}
		if f.kind != "" && f.inAudit == phase.audit {
			mend, failure := s.strike(ctx, f)
			if failure != nil {
				return failure
			} else if f.long {
				well = slices.DeleteFunc(well, func(n *node) bool { return n == f.victim })
				defer func() { err = errors.Join(err, mend()) }()
			} else if err := mend(); err != nil {
				return err
			}
		}
		end := time.Now().Add(roundPatience)
		for _, n := range well {
			if late := await(ctx, time.Until(end), func() error { return phase.done(ctx, n, well, number) }); late != nil {
				s.note("soak", "%v", late)
				s.tally.problem(recovers, fmt.Errorf("after %v: %w", roundPatience, late))
				break
			}
		}
	}
	return context.Cause(ctx)
}

// heard fails until n holds the round of each of the well, in every challenge.
func (s *subnet) heard(ctx context.Context, n *node, well []*node, number uint64) error {
	for _, slug := range s.rules.Slugs() {
		for _, author := range well {
			if held, err := n.holds(ctx, slug, author, number); err != nil {
				return err
			} else if !held {
				return fmt.Errorf("the %s validator lacks the %s's round %d of %s", n.name, author.name, number, slug)
			}
		}
	}
	return nil
}

// audited fails until n has audited the agents' round of each of the well.
func (s *subnet) audited(ctx context.Context, n *node, well []*node, number uint64) error {
	var o audit.Overview
	if err := n.ask(ctx, audit.Path, &o); err != nil {
		return err
	}
	s.tally.noteFates(&o, number)
	r := o.Challenges[demo.Agents]
	if r == nil || len(r.Rounds) == 0 || r.Rounds[0].Number < number {
		return fmt.Errorf("the %s validator has not read the close of round %d", n.name, number)
	}
	for _, p := range r.Rounds[0].Validators {
		if p.Audit == nil && p.Fate == audit.Counted && slices.ContainsFunc(well, func(peer *node) bool { return peer != n && peer.hotkey.ID() == p.Validator }) {
			return fmt.Errorf("the %s validator has not audited round %d of %s", n.name, number, p.Validator)
		}
	}
	return nil
}

// lookAfter starts a validator that has ended by itself, and holds all to their memory.
func (s *subnet) lookAfter() error {
	for _, n := range s.nodes {
		if n.weigh(); n.peakMiB > maxResidentMiB {
			return fmt.Errorf("the %s validator took %d MiB, and may take %d", n.name, n.peakMiB, maxResidentMiB)
		} else if !n.running() {
			s.tally.problem(staysUp, fmt.Errorf("the %s validator ended in round %d: %v", n.name, s.round.Load(), n.cmd.ProcessState))
			if err := n.start(); err != nil {
				return err
			}
		}
	}
	return nil
}

// resubmit keeps a program on trial while the subnet is open.
func (s *subnet) resubmit(ctx, open context.Context) {
	const everyRounds = 3
	for last := uint64(0); sleep(open, blockTime); {
		if number := s.round.Load(); number >= last+everyRounds {
			if err := s.enterProgram(ctx, number); err != nil {
				s.note("coder", "%v", err)
			} else {
				s.tally.count("programs submitted", 1)
			}
			last = number
		}
	}
}

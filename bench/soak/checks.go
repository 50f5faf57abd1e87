//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"syscall"

	"skillforest/internal/bittensor/local"
	"skillforest/internal/subnet/audit"
)

// These are the checks.
const (
	staysUp      = "no validator crashes"
	recovers     = "validators recover"
	verifies     = "every round verifies"
	agrees       = "validators agree"
	balances     = "the ledger balances"
	noProcess    = "no process leaks"
	noDescriptor = "no descriptor leaks"
	noMount      = "no mount leaks"
	noFile       = "no temporary file or cgroup leaks"
)

var checks = []string{staysUp, recovers, verifies, agrees, balances, noProcess, noDescriptor, noMount, noFile}

// check asks the validators what it must, stops them, and looks at what they leave.
func (s *subnet) check(ctx context.Context) *report {
	t := s.tally
	limit := patience
	if s.Plant {
		s.plant(ctx)
		limit = landingTime // it will not pass
	}
	eventually := func(check string, try func() error) { t.problem(check, await(ctx, limit, try)) }
	eventually(agrees, func() error { return s.sameStandings(ctx) })
	eventually(agrees, func() error { return s.sameWeights(ctx) })
	eventually(recovers, func() error { return s.answering(ctx) })
	t.problem(balances, s.checkLedger(ctx))
	for _, n := range s.nodes {
		t.problem(verifies, s.verify(ctx, n))
	}
	for _, n := range s.nodes {
		eventually(noDescriptor, n.checkDescriptors)
		eventually(noProcess, n.checkChildren)
	}
	for _, n := range s.nodes {
		if status, err := n.stop(syscall.SIGTERM); err != nil || status != 0 {
			t.problem(staysUp, errors.Join(err, fmt.Errorf("the %s validator did not exit with 0 when told to stop", n.name)))
		}
	}
	eventually(noProcess, checkProcesses)
	t.problem(noMount, s.checkMounts())
	t.problem(noFile, s.checkFiles())
	return s.report()
}

// answering fails unless every validator is healthy, and every route answers.
func (s *subnet) answering(ctx context.Context) error {
	for _, n := range s.nodes {
		if err := n.ask(ctx, "/v1/health", new(any)); err != nil {
			return err
		}
	}
	for _, path := range routes {
		if _, err := s.client.Get(ctx, s.nodes[0].address+path, maxAnswerBytes); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}

func (s *subnet) sameStandings(ctx context.Context) error {
	overviews, last := make([]audit.Overview, len(s.nodes)), s.round.Load()
	for i, n := range s.nodes {
		if err := n.ask(ctx, audit.Path, &overviews[i]); err != nil {
			return err
		}
		for _, slug := range s.rules.Slugs() {
			switch first, own := overviews[0].Challenges[slug], overviews[i].Challenges[slug]; {
			case own == nil || own.Round < last:
				return fmt.Errorf("the %s validator has not paid round %d of %s", n.name, last, slug)
			case own.Standing != first.Standing:
				return fmt.Errorf("in %s the first validator's standing is %.19s, and the %s's %.19s", slug, first.Standing, n.name, own.Standing)
			}
		}
	}
	s.tally.noteFates(&overviews[0], last+settledAfter)
	return nil
}

// sameWeights passes an epoch, and fails unless all have the same weights on the chain, which pay somebody.
func (s *subnet) sameWeights(ctx context.Context) error {
	head, err := s.chain.Step(ctx, local.DefaultSettings().Tempo)
	if err != nil {
		return err
	}
	weights, err := s.chain.Weights(ctx, netuid, head)
	if err != nil {
		return err
	} else if len(weights.Rows) != len(s.nodes) {
		return fmt.Errorf("%d validators have weights on the chain", len(weights.Rows))
	}
	rows := slices.Collect(maps.Values(weights.Rows))
	for _, row := range rows {
		if len(row) < 2 || !slices.Equal(row, rows[0]) {
			return fmt.Errorf("the weights on the chain differ, or all burn: %v", weights.Rows)
		}
	}
	return nil
}

// verify checks a validator's whole history as an outsider, and that all of it was replayed in its time.
// The chain goes on meanwhile, so counts that differ get another look. A failed verification gets none.
func (s *subnet) verify(ctx context.Context, n *node) error {
	var failed error
	uneven := await(ctx, patience, func() (err error) {
		var served, replayed int
		if served, replayed, failed = s.verifyOnce(ctx, n); failed == nil && (replayed != served || replayed == 0) {
			err = fmt.Errorf("the %s validator serves %d rounds of its own, and %d were replayed", n.name, served, replayed)
		}
		return err
	})
	return cmp.Or(failed, uneven)
}

func (s *subnet) verifyOnce(ctx context.Context, n *node) (served, replayed int, _ error) {
	for slug := range n.ledgers {
		if err := n.read(ctx, slug); err != nil {
			return 0, 0, err
		}
	}
	s.replay(ctx)
	var v audit.Verification
	err := s.skillforest(ctx, "verify", n.address, "--signer", n.hotkey.ID().String()).run(&v)
	for _, l := range n.ledgers {
		replayed += l.signed - len(l.unreplayed)
	}
	return v.Rounds, replayed, err
}

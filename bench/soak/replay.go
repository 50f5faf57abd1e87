//go:build linux

package main

import (
	"context"
	"fmt"
	"slices"

	"skillforest/internal/subnet/audit"
	"skillforest/internal/subnet/challenge/catalogue"
)

// A ledger is what has been read of one validator's, in one challenge.
type ledger struct {
	position int64
	rounds   map[authored]bool
	// signed counts its own rounds, and unreplayed are those still to be verified.
	signed     int
	unreplayed []uint64
}

type authored struct {
	signer string
	number uint64
}

func (n *node) ledger(slug string) *ledger {
	if n.ledgers[slug] == nil {
		n.ledgers[slug] = &ledger{rounds: map[authored]bool{}}
	}
	return n.ledgers[slug]
}

func (n *node) read(ctx context.Context, slug string) error {
	l := n.ledger(slug)
	page, err := audit.Server{Client: n.subnet.client, Address: n.address, Slug: slug}.Page(ctx, l.position)
	for _, d := range page.Documents {
		if l.position = d.Position; d.Kind != "round" {
			continue
		}
		if l.rounds[authored{d.Signer, d.Number}] = true; d.Signer == n.hotkey.ID().String() {
			l.signed, l.unreplayed = l.signed+1, append(l.unreplayed, d.Number)
		}
	}
	return err
}

func (n *node) holds(ctx context.Context, slug string, author *node, number uint64) (held bool, err error) {
	l, round := n.ledger(slug), authored{author.hotkey.ID().String(), number}
	if !l.rounds[round] {
		err = n.read(ctx, slug)
	}
	return l.rounds[round], err
}

// replay verifies each new round with all of its evidence, before that is pruned. It
// asks as a peer, so that none is withheld. What cannot be had now waits for the next call.
func (s *subnet) replay(ctx context.Context) {
	for i, n := range s.nodes {
		peer := s.client.Signed(s.nodes[(i+1)%len(s.nodes)].hotkey, n.hotkey.ID())
		for slug, l := range n.ledgers {
			l.unreplayed = slices.DeleteFunc(l.unreplayed, func(number uint64) bool {
				v, err := audit.Verify(ctx, peer, fmt.Sprintf("%s/rounds/%s/%d", n.address, slug, number), catalogue.Find)
				switch {
				case err != nil:
					s.note("soak", "verify the %s's round %d of %s: %v", n.name, number, slug, err)
					return false
				case !v.OK:
					s.tally.problem(verifies, fmt.Errorf("the %s validator's %v", n.name, v.Problems[0]))
				case v.Episodes.Withheld+v.Episodes.Unchecked > 0:
					s.tally.problem(verifies, fmt.Errorf("the %s validator's %s, round %d: not all is replayed: %+v", n.name, slug, number, v.Episodes))
				}
				s.tally.count("signed rounds replayed", 1)
				s.tally.count("episodes replayed", v.Episodes.Verified)
				return true
			})
		}
	}
}

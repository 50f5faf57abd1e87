package miner

import (
	"context"
	"errors"

	"skillforest/internal/bittensor/chain"
	"skillforest/internal/subnet/challenge/catalogue"
	"skillforest/internal/subnet/rules"
)

// ViewOf is that of a subnet which has these rules, no validator and no round yet.
func ViewOf(r *rules.Rules) View {
	history := rules.History{{Rules: r}}
	return View{History: history, Next: history.Round(1)}
}

// DefaultRules give one challenge its default terms.
func DefaultRules(ctx context.Context, slug string) (*rules.Rules, error) {
	r := rules.Defaults()
	r.Challenges[slug] = catalogue.Defaults(slug)
	return &r, r.Pin(ctx, "")
}

// maxLocalSubnets bounds Seek.
const maxLocalSubnets = 64

// Seek moves m to the first subnet whose rules have a challenge, if any has. It is for a local chain.
func (m *Miner) Seek(ctx context.Context, slug string) (view View, found bool, err error) {
	for m.Netuid = 1; m.Netuid <= maxLocalSubnets; m.Netuid++ {
		switch view, err = m.Look(ctx); {
		case errors.Is(err, chain.ErrNoSubnet):
			return view, false, nil
		case errors.Is(err, rules.ErrNone):
		case err != nil || view.Next.Rules.Challenges[slug] != nil:
			return view, err == nil, err
		}
	}
	return view, false, nil
}

// Elsewhere gives the first later subnet whose owner has announced rules, if that of m's has
// not, and otherwise 0. It is for a local chain.
func (m Miner) Elsewhere(ctx context.Context) uint16 {
	for own := m.Netuid; m.Netuid <= maxLocalSubnets; m.Netuid++ {
		board, err := m.board(ctx)
		announced := err == nil && board.Posted[board.OwnerHotkey].Rules != nil
		if announced && m.Netuid != own {
			return m.Netuid
		} else if announced || err != nil {
			break
		}
	}
	return 0
}

package miner

import (
	"context"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/remote"
	"skillforest/internal/subnet/round"
)

const maxAdviceBytes = 16 << 20

// warnOfRefusal passes on a challenge's advice, and reports whether it had any.
func (m Miner) warnOfRefusal(ctx context.Context, view View, hotkey account.ID, entry commitment.Entry, pkg challenge.Package) bool {
	c, terms, _ := view.Challenge(entry.Challenge) // an attack's track is none
	adviser, advises := c.(challenge.Adviser)
	if !advises {
		return false
	}
	p := challenge.Prospect{Terms: terms, Package: pkg, Hotkey: hotkey.String(), Tokens: round.Stakes(view.Board)[hotkey], Coldkeys: map[string]string{}}
	for _, n := range view.Board.Neurons {
		p.Coldkeys[n.Hotkey.String()] = n.Coldkey.String()
	}
	if old, listed := view.Board.Posted[hotkey].Entry(entry.Challenge); listed && old.ID != entry.ID && m.wasHeld(ctx, view, hotkey, old) {
		p.Replaces = old.ID.String()
	}
	p.Get = func(route string) ([]byte, error) {
		ctx, cancel := context.WithTimeout(ctx, askTimeout)
		defer cancel()
		hosts := remote.NoticeboardOn(view.Board, view.Validators(), entry.Challenge).Hosts
		return remote.First(ctx, hosts, func(ctx context.Context, v remote.Validator) ([]byte, error) {
			return m.Client.Get(ctx, v.Address+route, maxAdviceBytes)
		})
	}
	warnings := adviser.Advise(p)
	for _, w := range warnings {
		m.report(Warning, "%s.", w)
	}
	return len(warnings) > 0
}

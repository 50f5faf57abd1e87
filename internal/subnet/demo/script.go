package demo

import (
	"skillforest/internal/arena/submission"
	"skillforest/internal/bittensor/wallet"
	"skillforest/internal/subnet/miner"
	"skillforest/internal/subnet/rules"
)

// Script gives the demo's rules and its miners' entries, for a program that plays them
// in its own way, as the soak does. The first validator operates the market, whose
// account is treasury's. The entries lack their hotkeys.
func Script(from uint64, model string, validators []*wallet.Key, treasury *wallet.Key) (rules.Rules, []miner.Request, error) {
	d := &Demo{treasury: person{coldkey: treasury}}
	d.Model.Name = model
	for _, hotkey := range validators {
		d.operators = append(d.operators, &operator{person: person{hotkey: hotkey}})
	}
	entries := []miner.Request{{Challenge: Agents, Attack: rubberStamp()}}
	for _, r := range d.roles() {
		s, err := submission.FromFiles(r.files)
		if err != nil {
			return rules.Rules{}, nil, err
		}
		entries = append(entries, miner.Request{Challenge: r.challenge, Submission: s})
	}
	return d.terms(from), entries, nil
}

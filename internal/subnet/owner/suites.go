package owner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/digests"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/remote"
	"skillforest/internal/subnet/rules"
)

type privateSuite struct {
	rules.Suite
	source []byte
	// holders are named by rules that use it.
	holders []account.ID
}

// privateSuites gathers those of the rules in force and to come that are not retired.
func privateSuites(history rules.History, block uint64, p Publication, done *Published) ([]privateSuite, error) {
	var suites []privateSuite
	for i, s := range history {
		if slices.ContainsFunc(history[i+1:], func(later rules.Signed) bool { return later.FromBlock <= max(block, s.FromBlock) }) {
			continue
		}
		for _, named := range private(s.Rules) {
			if named.UntilBlock != 0 && named.UntilBlock+s.RoundBlocks <= block {
				continue
			}
			at := slices.IndexFunc(suites, func(s privateSuite) bool { return s.Digest == named.Digest })
			if at < 0 {
				at, suites = len(suites), append(suites, privateSuite{Suite: named})
			}
			suites[at].holders = append(suites[at].holders, s.Validators...)
		}
	}
	var found []privateSuite
	for _, s := range suites {
		if p.Suite != nil {
			s.source = p.Suite(s.Digest)
		}
		earlier := slices.ContainsFunc(history[:len(history)-1], func(old rules.Signed) bool {
			return slices.ContainsFunc(private(old.Rules), func(other rules.Suite) bool { return other.Digest == s.Digest })
		})
		switch missing := fmt.Sprintf("the private suite %s (%s) is not on this machine", s.Name, s.Digest); {
		case len(s.holders) == 0 && !earlier && !done.Repeated:
			return nil, refuse("the rules name no validators, so nobody may hold the private suite %s; list their hotkeys under validators, and sign again", s.Name)
		case digests.Of(s.source) == s.Digest:
			found = append(found, s)
		case earlier || done.Repeated:
			done.Warnings = append(done.Warnings, missing+", so it was not sent again; give --suite PATH to send it")
		default:
			return nil, refuse("%s; give it with --suite PATH", missing)
		}
	}
	return found, nil
}

func private(r *rules.Rules) (suites []rules.Suite) {
	for _, slug := range r.Slugs() {
		for _, s := range r.Challenges[slug].Suites {
			if s.Private() {
				suites = append(suites, s)
			}
		}
	}
	return suites
}

// unheld says what no validator has, and warns of each that lacks something. A
// stranger who announces an address may take the rules, and does not count.
func (o Owner) unheld(ctx context.Context, board commitment.Board, p Publication, suites []privateSuite, done *Published) error {
	for _, hotkey := range p.Rules.Validators {
		if !slices.ContainsFunc(done.Validators, func(d Delivery) bool { return d.Hotkey == hotkey }) {
			done.Warnings = append(done.Warnings, fmt.Sprintf("the validator %s announces no address, and was sent nothing; publish again once it runs", hotkey))
		}
	}
	held := slices.ContainsFunc(done.Validators, func(d Delivery) bool {
		return d.Rules && (remote.MayHold(board.Subnet, p.Rules.Validators, d.Hotkey) || remote.MayHold(board.Subnet, nil, d.Hotkey))
	})
	if p.Address != "" {
		if _, err := o.Client.RulesAt(ctx, p.Address, done.Digest); err != nil {
			done.Warnings = append(done.Warnings, fmt.Sprintf("%s does not serve the rules (%v); put the signed file there", p.Address, err))
		} else {
			held = true
		}
	}
	if !held {
		return errors.New("no validator holds the rules")
	}
	for _, s := range suites {
		if !slices.ContainsFunc(done.Validators, func(d Delivery) bool { return slices.Contains(d.Suites, s.Digest) }) {
			return fmt.Errorf("no validator holds the private suite %s", s.Name)
		}
	}
	return nil
}

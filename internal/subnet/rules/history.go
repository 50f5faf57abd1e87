package rules

import (
	"errors"
	"fmt"
	"slices"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/signed"
)

// Domain is that of signed rules, and names their format.
const Domain = "skillforest-rules-v1"

// maxHistory bounds the documents that one announcement can have fetched.
const maxHistory = 2000

// Signed rules are checked.
type Signed struct {
	*Rules
	Document signed.Document
}

// Sign signs valid rules with the subnet owner's hotkey.
func Sign(owner account.Signer, r *Rules) (Signed, error) {
	d, err := signed.Sign(owner, Domain, r)
	if err != nil {
		return Signed{}, err
	}
	return Open(d.JSON())
}

// Open checks a signed document. Whether its signer owns the subnet is for Trace to say.
func Open(data []byte) (Signed, error) {
	if len(data) > MaxBytes {
		return Signed{}, fmt.Errorf("the rules are over %d bytes", MaxBytes)
	}
	var r Rules
	d, err := signed.Open(data, Domain, &r)
	if err == nil {
		err = r.Validate()
	}
	if err != nil {
		return Signed{}, fmt.Errorf("the rules: %w", err)
	}
	return Signed{&r, d}, nil
}

// Digest names the rules.
func (s Signed) Digest() string { return s.Document.Digest() }

// Announcement is what the owner commits.
func (s Signed) Announcement(address string) *commitment.Rules {
	a := &commitment.Rules{Address: address}
	_ = a.Digest.UnmarshalText([]byte(s.Digest()[len("sha256:"):])) // it is a digest
	return a
}

// ErrNone means that the owner has announced no rules.
var ErrNone = errors.New("the subnet's owner has published no rules; they do so with: skillforest rules publish")

// A History is all of a subnet's rules, oldest first.
type History []Signed

// Trace follows the owner's announcement back to the first rules. get finds a
// document by its digest, and need not be trusted.
func Trace(board commitment.Board, get func(digest string) ([]byte, error)) (History, error) {
	announced := board.Posted[board.OwnerHotkey].Rules
	if announced == nil {
		return nil, ErrNone
	}
	var h History
	for digest := "sha256:" + announced.Digest.String(); digest != ""; digest = h[len(h)-1].Previous {
		if len(h) == maxHistory || !IsDigest(digest) {
			return nil, fmt.Errorf("the rules do not lead back to a first within %d steps", maxHistory)
		}
		data, err := get(digest)
		if err != nil {
			return nil, fmt.Errorf("get the rules %s: %w", digest, err)
		}
		switch s, err := Open(data); {
		case err != nil:
			return nil, err
		case s.Digest() != digest:
			return nil, fmt.Errorf("asked for the rules %s, and got %s", digest, s.Digest())
		case s.Netuid != board.Netuid:
			return nil, fmt.Errorf("the announced rules are for subnet %d, not %d", s.Netuid, board.Netuid)
		// Earlier ones may be an earlier owner's; the newest vouch for them.
		case len(h) == 0 && s.Document.Signer != board.OwnerHotkey:
			return nil, fmt.Errorf("the announced rules are signed by %s, and the owner's hotkey is %s", s.Document.Signer, board.OwnerHotkey)
		default:
			h = append(h, s)
		}
	}
	slices.Reverse(h)
	return h, nil
}

// effective leaves out rules that were replaced before their first block.
func (h History) effective() History {
	kept := make(History, 0, len(h))
	for _, s := range h {
		for len(kept) > 0 && kept[len(kept)-1].FromBlock >= s.FromBlock {
			kept = kept[:len(kept)-1]
		}
		kept = append(kept, s)
	}
	return kept
}

// At gives the rules in force at a block.
func (h History) At(block uint64) (Signed, bool) {
	for _, s := range slices.Backward(h) {
		if s.FromBlock <= block {
			return s, true
		}
	}
	return Signed{}, false
}

// A Round is a place in the schedule. Numbers run from 1 through all changes of rules.
type Round struct {
	Number, Close uint64
	Rules         Signed
}

// Round gives round n, which is 1 or more, of a history that is not empty.
func (h History) Round(n uint64) Round {
	h = h.effective()
	left := n
	for len(h) > 1 && left > h[0].roundsBy(h[1].FromBlock) {
		h, left = h[1:], left-h[0].roundsBy(h[1].FromBlock)
	}
	return Round{n, h[0].FromBlock + left*h[0].RoundBlocks, h[0]}
}

// Closed counts the rounds that have closed by a block.
func (h History) Closed(block uint64) (n uint64) {
	for _, s := range slices.Backward(h.effective()) {
		n, block = n+s.roundsBy(block), min(block, s.FromBlock)
	}
	return n
}

func (r *Rules) roundsBy(block uint64) uint64 {
	return (max(block, r.FromBlock) - r.FromBlock) / r.RoundBlocks
}

// Retired reports whether a private suite has been used, and will not be again,
// so that it can be published. A track's never is.
func (h History) Retired(digest string, block uint64) bool {
	if h.isCustomers(digest) {
		return false
	}
	used := false
	h = h.effective()
	for i, s := range h {
		for _, c := range s.Challenges {
			for _, suite := range c.Suites {
				if suite.Digest != digest {
					continue
				}
				end := suite.UntilBlock
				if i+1 < len(h) && (end == 0 || end > h[i+1].FromBlock) {
					end = h[i+1].FromBlock + 1
				}
				// The last round on it has until the next one closes to finish.
				if end == 0 || block < end+s.RoundBlocks {
					return false
				}
				used = used || max(s.FromBlock, suite.FromBlock) < end
			}
		}
	}
	return used
}

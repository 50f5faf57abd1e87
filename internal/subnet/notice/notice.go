// Package notice is what a subnet's owner tells one challenge between changes of the
// rules. The owner's commitment names the newest by its digest, so the chain fixes
// which one a close has. docs/notices.md describes its way.
package notice

import (
	"encoding/json"
	"fmt"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/signed"
	"skillforest/internal/textfile"
)

const (
	// Domain is that of a signed notice, and names its format.
	Domain = "skillforest-notice-v1"
	// MaxBytes bounds a signed notice.
	MaxBytes = 1 << 20
)

// A Notice is whole: it takes the place of the one before, and needs no earlier one.
type Notice struct {
	Netuid    uint16 `json:"netuid"`
	Challenge string `json:"challenge"`
	// Previous is the digest of the one before, if there was any.
	Previous string `json:"previous"`
	// Body is the challenge's own.
	Body json.RawMessage `json:"body"`
}

// Signed is a notice whose signature holds.
type Signed struct {
	Notice
	Document signed.Document
}

// Digest is empty for nil, which stands for no notice.
func (s *Signed) Digest() string {
	if s == nil {
		return ""
	}
	return s.Document.Digest()
}

// Sign signs a notice.
func Sign(owner account.Signer, n Notice) (*Signed, error) {
	d, err := signed.Sign(owner, Domain, n)
	if err != nil {
		return nil, err
	}
	return Open(d.JSON())
}

// Open checks a stranger's bytes. It does not say whose they should be.
func Open(data []byte) (_ *Signed, err error) {
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("the notice is over %s; shorten it", textfile.Size(MaxBytes))
	}
	var s Signed
	if s.Document, err = signed.Open(data, Domain, &s.Notice); err != nil {
		return nil, fmt.Errorf("the notice: %w", err)
	}
	return &s, nil
}

// A Board says which notice a challenge has now.
type Board struct {
	Netuid    uint16     `json:"netuid"`
	Challenge string     `json:"challenge"`
	Owner     account.ID `json:"owner"`
	// Digest is empty before the first.
	Digest string `json:"digest"`
	// Clock is the block or, where the challenge is Alone, Unix time in milliseconds.
	Clock uint64 `json:"clock"`
	Alone bool   `json:"alone"`
}

// On reads a challenge's board from the chain's. Only the owner's commitment counts.
func On(b commitment.Board, slug string) Board {
	return Board{Netuid: b.Netuid, Challenge: slug, Owner: b.OwnerHotkey, Digest: b.Posted[b.OwnerHotkey].Notice(slug), Clock: b.Block.Number}
}

// Check refuses a notice that is another's, or is meant for elsewhere.
func (b Board) Check(s *Signed) error {
	switch {
	case s.Document.Signer != b.Owner:
		return fmt.Errorf("the notice is signed by %s; sign it with the owner's hotkey, %s", s.Document.Signer, b.Owner)
	case s.Netuid != b.Netuid || s.Challenge != b.Challenge:
		return fmt.Errorf("the notice is for %.60q on subnet %d; this is %s on subnet %d", s.Challenge, s.Netuid, b.Challenge, b.Netuid)
	}
	return nil
}

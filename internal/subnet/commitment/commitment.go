// Package commitment is what a hotkey says on the chain. It has one commitment,
// which the next replaces, so that one holds all its roles.
package commitment

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"skillforest/internal/bittensor/account"
)

// A Commitment is one hotkey's.
type Commitment struct {
	// Entries has at most one for each challenge.
	Entries   []Entry    `json:"entries"`
	Validator *Validator `json:"validator,omitempty"`
	// Rules counts only in the subnet owner's commitment.
	Rules *Rules `json:"rules,omitempty"`
	// Notices are digests, by challenge. They too count only in the owner's.
	Notices map[string]Hash `json:"notices,omitempty"`
	// Coverage too is the owner's, and oldest first.
	Coverage []Coverage `json:"coverage,omitempty"`
	// Votes are oldest first.
	Votes []Vote `json:"votes,omitempty"`

	unknown []record // of a later release, kept through a rewrite
}

// An Entry is a miner's claim to a package.
type Entry struct {
	Challenge string `json:"challenge"`
	ID        Hash   `json:"id"`
	// Address is where the package can be fetched. With none, validators have it.
	Address string `json:"address,omitempty"`
}

// A Validator announces where it serves, and binds its secrets.
type Validator struct {
	Address string `json:"address"`
	Anchor  Anchor `json:"anchor"`
}

// Rules announces the newest rules document.
type Rules struct {
	Digest Hash `json:"digest"`
	// Address is where it can be fetched. With none, validators have it.
	Address string `json:"address,omitempty"`
}

// A Hash is a SHA-256. As text it is 64 hexadecimal digits.
type Hash [sha256.Size]byte

func (h Hash) String() string               { return hex.EncodeToString(h[:]) }
func (h Hash) MarshalText() ([]byte, error) { return []byte(h.String()), nil }

func (h *Hash) UnmarshalText(text []byte) error {
	b, err := hex.AppendDecode(nil, text)
	if err != nil || len(b) != len(h) {
		return fmt.Errorf("%.80q is not %d hexadecimal digits", text, 2*len(h))
	}
	*h = Hash(b)
	return nil
}

// EntryID hides a digest and binds it to its hotkey, so that a commitment copied
// from another matches no package.
func EntryID(netuid uint16, challenge string, hotkey account.ID, digest string) Hash {
	var message []byte
	for _, field := range [][]byte{[]byte("skillforest-entry-v1"), binary.BigEndian.AppendUint16(nil, netuid), []byte(challenge), hotkey[:], []byte(digest)} {
		message = append(binary.BigEndian.AppendUint64(message, uint64(len(field))), field...)
	}
	return sha256.Sum256(message)
}

const attackSuffix = "-attack"

// AttackTrack stands for a challenge's slug in an attack's entry, so that a hotkey
// can have an agent and an attack at once.
func AttackTrack(challenge string) string { return challenge + attackSuffix }

// CutTrack gives the challenge that an entry's name stands for, and whether it is an attack's.
func CutTrack(track string) (challenge string, attack bool) {
	return strings.CutSuffix(track, attackSuffix)
}

// Entry finds the entry in a challenge.
func (c Commitment) Entry(challenge string) (Entry, bool) {
	i := slices.IndexFunc(c.Entries, func(e Entry) bool { return e.Challenge == challenge })
	if i < 0 {
		return Entry{}, false
	}
	return c.Entries[i], true
}

// SetEntry adds an entry, in place of any other in its challenge.
func (c *Commitment) SetEntry(e Entry) {
	c.Entries = append(slices.DeleteFunc(slices.Clone(c.Entries), func(old Entry) bool { return old.Challenge == e.Challenge }), e)
	slices.SortFunc(c.Entries, func(a, b Entry) int { return strings.Compare(a.Challenge, b.Challenge) })
}

package commitment

import "crypto/sha256"

// SecretRounds is how many rounds one anchor serves.
const SecretRounds = 1 << 14

// An Anchor binds a validator's secrets for the rounds from Round on. Each secret
// is the hash of the next, and Hash is that of the first. So one commitment fixes
// them all before their blocks exist, and revealing one tells nothing of the next.
type Anchor struct {
	Round uint64 `json:"round"`
	Hash  Hash   `json:"hash"`
}

// NewAnchor binds the secrets that follow from a random seed.
func NewAnchor(seed Hash, round uint64) Anchor { return Anchor{round, rehash(seed, SecretRounds)} }

// Covers reports whether the anchor has a secret for the round.
func (a Anchor) Covers(round uint64) bool { return round >= a.Round && round-a.Round < SecretRounds }

// Secret gives the secret of a round that the anchor covers.
func (a Anchor) Secret(seed Hash, round uint64) Hash {
	return rehash(seed, SecretRounds-1-min(round-a.Round, SecretRounds-1))
}

// Binds reports whether secret is the round's.
func (a Anchor) Binds(round uint64, secret Hash) bool {
	return a.Covers(round) && rehash(secret, round-a.Round+1) == a.Hash
}

func rehash(h Hash, times uint64) Hash {
	for range times {
		h = sha256.Sum256(h[:])
	}
	return h
}

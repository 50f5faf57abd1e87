package reward

// Memory is how many rounds a state remembers an entry for, once no hotkey has its
// digest committed and it has no trial, hold or line in the book.
//
// Forgetting gives nobody anything. Whoever can enter the very same package again could
// always have changed a byte, and a forgotten digest is treated just as that new one is.
const Memory = 8

// An Owner is the earliest entry of a digest.
type Owner struct {
	Entry
	// Seen is the last Round in which the digest was committed, or the entry had a place.
	Seen int `json:"seen"`
}

// remember marks a digest that has an owner as seen.
func (s *State) remember(digest string) {
	if owner, known := s.Owners[digest]; known && owner.Seen != s.Round {
		owner.Seen = s.Round
		s.Owners[digest] = owner
	}
}

// forget bounds the state by the number of hotkeys, however long the history. The
// digests of the round's commitments must be marked first.
func (s *State) forget() {
	for _, h := range s.Ladder {
		s.remember(h.Digest)
	}
	for _, t := range s.Trials {
		s.remember(t.Digest)
	}
	for _, l := range s.Book.Lines {
		s.remember(l.Digest)
	}
	for digest, owner := range s.Owners {
		if s.Round-owner.Seen > Memory {
			delete(s.Owners, digest)
			delete(s.Tried, owner.ID)
		}
	}
}

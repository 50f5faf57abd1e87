package commitment

import (
	"errors"
	"slices"
)

// MaxVotes is how many proposals a hotkey's commitment has room for.
const MaxVotes = 4

// A Vote is advice on the signed rules with a digest.
type Vote struct {
	Rules Hash `json:"rules"`
	Yes   bool `json:"yes"`
}

// SetVote adds a vote, in place of any other on its rules. With too many, the oldest goes.
func (c *Commitment) SetVote(v Vote) {
	c.DropVote(v.Rules)
	c.Votes = append(c.Votes[max(0, len(c.Votes)+1-MaxVotes):], v)
}

// DropVote withdraws any vote on the rules.
func (c *Commitment) DropVote(rules Hash) {
	c.Votes = slices.DeleteFunc(slices.Clone(c.Votes), func(v Vote) bool { return v.Rules == rules })
}

func (v Vote) record() record {
	if v.Yes {
		return record{voteTag, append(v.Rules[:], 1)}
	}
	return record{voteTag, append(v.Rules[:], 0)}
}

func (c *Commitment) addVote(body []byte) error {
	if len(body) != len(Hash{})+1 || body[len(Hash{})] > 1 {
		return errors.New("the commitment has a vote that is neither yes nor no; commit again")
	}
	c.SetVote(Vote{Hash(body), body[len(Hash{})] == 1})
	return nil
}

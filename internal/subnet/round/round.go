// Package round is the one driver that all challenges share: it closes a round,
// fetches, draws, runs, seals and pays, and can be killed at any point.
// docs/rounds.md describes the steps and the signed format.
package round

import (
	"encoding/json"
	"fmt"

	"skillforest/internal/arena/world"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/signed"
)

// Domain is that of a signed round, and names its format.
const Domain = "skillforest-round-v1"

// A Round is what a validator signs. Reward state follows from these alone.
type Round struct {
	Netuid    uint16     `json:"netuid"`
	Challenge string     `json:"challenge"`
	Number    uint64     `json:"number"`
	Validator account.ID `json:"validator"`
	// Previous is the digest of the validator's last signed round in the challenge.
	Previous string          `json:"previous"`
	Close    chain.Block     `json:"close"`
	Rules    string          `json:"rules"`
	Secret   commitment.Hash `json:"secret"`
	// Entries are those at the close whose packages it had, with their seniority.
	Entries []reward.Entry `json:"entries"`
	// Departed are the hotkeys of standing entries that were no longer registered.
	Departed   []string      `json:"departed"`
	Seats      []reward.Seat `json:"seats"`
	AttackPool AttackPool    `json:"attack_pool,omitzero"`
	challenge.Measured
	// Scoring is the challenge.Scoring of the release that measured it.
	Scoring string `json:"scoring,omitempty"`
	// Heard is what became of each member's round of two before, as this validator has it.
	Heard []Statement `json:"heard,omitempty"`
}

// A Statement is one validator's word on a member's round.
type Statement struct {
	Validator account.ID `json:"validator"`
	Fate      string     `json:"fate"`
	// Digest is that of a round which came in time, and holds.
	Digest string `json:"digest,omitempty"`
	// FalseDispute means that the member filed one in that round.
	FalseDispute bool `json:"false_dispute,omitempty"`
}

// Key draws the round's tasks. No miner knows the secret, the validator bound it
// before the block existed, and no two validators or challenges draw alike.
func (r *Round) Key() world.Key {
	return world.Key(r.Secret).Derive("skillforest-draw-v1").Derive(r.Close.Hash.String()).
		Derive(r.Validator.String()).Derive(r.Challenge).At(r.Number)
}

// Open checks a signed round.
func Open(data []byte) (*Round, signed.Document, error) {
	var r Round
	d, err := signed.Open(data, Domain, &r)
	if err != nil {
		return nil, d, fmt.Errorf("the round: %w", err)
	}
	if d.Signer != r.Validator {
		return nil, d, fmt.Errorf("round %d names validator %s, and is signed by %s", r.Number, r.Validator, d.Signer)
	}
	return &r, d, nil
}

func toJSON(v any) string { return string(world.JSON(v)) }

func fromJSON(text string, v any) error {
	if err := json.Unmarshal([]byte(text), v); err != nil {
		return fmt.Errorf("the database is damaged (%w); restore a backup", err)
	}
	return nil
}

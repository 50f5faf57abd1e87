package audit

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"

	"skillforest/internal/arena/world"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/digests"
	"skillforest/internal/store"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/round"
)

// reportedRounds is how many of the newest a Report has.
const reportedRounds = 8

// An Overview answers GET Path.
type Overview struct {
	Hotkey account.ID `json:"hotkey"`
	Netuid uint16     `json:"netuid"`
	// Scoring is this validator's challenge.Scoring.
	Scoring string `json:"scoring"`
	// Challenges are by slug.
	Challenges map[string]*Report `json:"challenges"`
}

// A Report is what the public is told of a ledger.
type Report struct {
	// Round is the last one paid, and Standing the digest of the state after it, on
	// which honest validators agree.
	Round    uint64 `json:"round"`
	Standing string `json:"standing"`
	// Credibility is by hotkey, of the members of Rounds.
	Credibility map[string]reward.Rate `json:"credibility"`
	Collusions  []reward.Collusion     `json:"collusions"`
	// Rounds are newest first.
	Rounds []Heard `json:"rounds"`
}

// Heard is how one round stands.
type Heard struct {
	Number     uint64  `json:"number"`
	Deadline   uint64  `json:"deadline_block"`
	Validators []Part  `json:"validators"`
	Disputes   []Filed `json:"disputes"`
}

// Report describes the ledger.
func (l *Ledger) Report(ctx context.Context) (*Report, error) {
	s, err := l.Standing(ctx)
	if err != nil {
		return nil, err
	}
	r := &Report{
		Round: s.Number, Standing: digests.Of(world.JSON(s)), Credibility: map[string]reward.Rate{},
		Collusions: append([]reward.Collusion{}, s.Collusions...), Rounds: []Heard{},
	}
	return r, l.DB().Read(ctx, func(tx *sql.Tx) error {
		numbers, err := store.Column[uint64](ctx, tx, `SELECT number FROM closes ORDER BY number DESC LIMIT ?`, reportedRounds)
		for _, number := range numbers {
			h, err := heard(ctx, tx, number)
			if err != nil {
				return err
			}
			for _, p := range h.Validators {
				r.Credibility[p.Validator.String()] = s.Credibility(p.Validator.String())
			}
			r.Rounds = append(r.Rounds, h)
		}
		return err
	})
}

// Heard describes one round, or gives round.ErrNotFound.
func (l *Ledger) Heard(ctx context.Context, number uint64) (h Heard, err error) {
	err = l.DB().Read(ctx, func(tx *sql.Tx) (err error) {
		h, err = heard(ctx, tx, number)
		return err
	})
	return h, err
}

func heard(ctx context.Context, q querier, number uint64) (Heard, error) {
	h, err := hear(ctx, q, number)
	if err != nil {
		return Heard{}, err
	}
	var leftOut map[account.ID]Fate
	data, err := bytesOf(ctx, q, `SELECT left_out FROM closes WHERE number = ?`, number)
	if err := errors.Join(err, json.Unmarshal(data, &leftOut)); err != nil {
		return Heard{}, err
	}
	for i, p := range h.parts {
		if p.Fate == Counted {
			h.parts[i].Fate = cmp.Or(leftOut[p.Validator], Counted)
		}
		if p.Audit != nil && *p.Audit == (Outcome{}) {
			h.parts[i].Audit = nil // it was another's to audit
		}
	}
	return Heard{number, h.Deadline, append([]Part{}, h.parts...), append([]Filed{}, h.disputes...)}, nil
}

// Round gives a signed round that is held, with its close, or round.ErrNotFound.
func (l *Ledger) Round(ctx context.Context, digest string) (*round.Round, *round.Close, error) {
	r, err := roundOf(ctx, l.DB(), digest)
	if err != nil {
		return nil, nil, err
	}
	c, err := l.CloseOf(ctx, r.Body.Number)
	return &r.Body, c, err
}

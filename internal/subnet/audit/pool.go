package audit

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"math"
	"slices"

	"skillforest/internal/arena/world"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/round"
)

const (
	// lateRounds after a round, validators sign whose they still lack. A clock would
	// split them; over half of the stake's signatures cannot.
	lateRounds = 2
	// A change to an earlier round than these pools all again from the first.
	keptCheckpoints = 8
)

// A Fate is what became of a member's round.
type Fate string

const (
	Counted   Fate = "counted"
	Skipped   Fate = "skipped"   // it has not come, or came too late
	Unchained Fate = "unchained" // it does not follow its author's last, as after a restored backup
	Struck    Fate = "struck"    // it is proved false
	Withheld  Fate = "withheld"  // over half of the stake could not get its evidence
)

// A Part is one member's in a round.
type Part struct {
	Validator account.ID `json:"validator"`
	Stake     uint64     `json:"stake_rao"`
	Fate      Fate       `json:"fate"`
	Why       string     `json:"why,omitempty"`
	Digest    string     `json:"digest,omitempty"`
	// Audit is this validator's own, and so no part of the standing.
	Audit *Outcome `json:"audit,omitempty"`

	round   *round.Round
	arrived uint64
}

// A hearing is all that the ledger holds on one round.
type hearing struct {
	*round.Close
	parts    []Part
	disputes []Filed
}

func hear(ctx context.Context, q querier, number uint64) (*hearing, error) {
	c, err := closeOf(ctx, q, number)
	if err != nil {
		return nil, err
	}
	h := &hearing{Close: c}
	rounds, err := documents[round.Round](ctx, q, roundKind, `number = ?`, number)
	if err != nil {
		return nil, err
	}
	if h.disputes, err = disputesOf(ctx, q, number, rounds); err != nil {
		return nil, err
	}
	missed, withheld, err := attested(ctx, q, number+lateRounds)
	if err != nil {
		return nil, err
	}
	for _, m := range c.Members {
		p := Part{Validator: m.Hotkey, Stake: m.Stake, Fate: Skipped}
		if i := slices.IndexFunc(rounds, func(r held[round.Round]) bool { return r.Signer == m.Hotkey }); i >= 0 && !missed[m.Hotkey] {
			r := rounds[i]
			p.Digest, p.Audit, p.Why, p.round, p.arrived = r.Digest, r.Outcome, selfEvident(rounds, r), &r.Body, r.Arrived
			for _, d := range h.disputes {
				if p.Why == "" && d.Round == r.Digest && d.Verdict == Upheld {
					p.Why = d.Why
				}
			}
			chained, err := follows(ctx, q, &r.Body)
			switch {
			case err != nil:
				return nil, err
			case p.Why != "":
				p.Fate = Struck
			case withheld[m.Hotkey]:
				p.Fate = Withheld
			case !chained:
				p.Fate = Unchained
			default:
				p.Fate = Counted
			}
		}
		h.parts = append(h.parts, p)
	}
	return h, nil
}

// selfEvident is what the signed rounds of one number prove against one of them.
func selfEvident(rounds []held[round.Round], r held[round.Round]) string {
	if signedTwice(rounds, r) {
		return "its author signed two rounds with this number"
	}
	return r.Fault
}

func signedTwice(rounds []held[round.Round], r held[round.Round]) bool {
	return slices.ContainsFunc(rounds, func(other held[round.Round]) bool { return other.Signer == r.Signer && other.Digest != r.Digest })
}

// follows reports whether a round names the last that its author is known to have signed.
// After two versions any will do, since validators may have kept different pairs.
func follows(ctx context.Context, q querier, r *round.Round) (bool, error) {
	last, err := lastBefore(ctx, q, r)
	return len(last) != 1 || last[0] == r.Previous, err
}

func lastBefore(ctx context.Context, q querier, r *round.Round) ([]string, error) {
	return list(ctx, q, column[string], `SELECT digest FROM documents WHERE kind = 'round' AND signer = ?1 AND number =
		(SELECT number FROM documents WHERE kind = 'round' AND signer = ?1 AND number < ?2 ORDER BY number DESC LIMIT 1) ORDER BY digest`, r.Validator.String(), r.Number)
}

// attested gives those whom over half of a round's stake lists as missed, and as withheld.
func attested(ctx context.Context, q querier, number uint64) (missed, withheld map[account.ID]bool, _ error) {
	c, err := closeOf(ctx, q, number)
	if errors.Is(err, round.ErrNotFound) {
		return nil, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	rounds, err := documents[round.Round](ctx, q, roundKind, `number = ?`, number)
	majority := func(listed func(round.Round) []account.ID) map[account.ID]bool {
		counted, stakes, most := map[[2]account.ID]bool{}, map[account.ID]uint64{}, map[account.ID]bool{}
		for _, r := range rounds {
			if signedTwice(rounds, r) { // validators may have kept different pairs
				continue
			}
			m, _ := c.Member(r.Signer)
			for _, hotkey := range listed(r.Body) {
				if pair := [2]account.ID{r.Signer, hotkey}; !counted[pair] {
					counted[pair], stakes[hotkey] = true, stakes[hotkey]+m.Stake
					most[hotkey] = stakes[hotkey] > c.Stake()/2
				}
			}
		}
		return most
	}
	return majority(func(r round.Round) []account.ID { return r.Missed }), majority(func(r round.Round) []account.ID { return r.Withheld }), err
}

// apply moves a standing by the round.
func (h *hearing) apply(s *round.Standing, c challenge.Challenge) error {
	var witnesses []round.Witness
	for _, p := range h.parts {
		if p.Fate == Counted {
			witnesses = append(witnesses, round.Witness{Round: p.round, Stake: p.Stake})
		}
	}
	witnesses, err := round.Diligent(&s.State, h.Terms, witnesses)
	if err != nil {
		return err
	}
	settled := round.Settle(&s.State, c, h.Terms, witnesses, h.Stake())
	if settled {
		s.Number, s.Constants = h.Number, h.Terms.Pay
	}
	for _, p := range h.parts {
		if p.Fate == Struck || p.Fate == Withheld {
			s.Charge(p.Validator.String(), reward.Forged)
		} else if settled && !slices.ContainsFunc(witnesses, func(w round.Witness) bool { return w.Round == p.round }) {
			s.Charge(p.Validator.String(), reward.Skipped)
		}
		if slices.ContainsFunc(h.disputes, func(d Filed) bool { return d.Filer == p.Validator && d.Verdict == False }) {
			s.Charge(p.Validator.String(), reward.FalseDispute)
		}
	}
	return nil
}

// Pool brings the standing up to date at a final block, in one transaction. A round
// is pooled at its deadline, or once all its members are heard, and again whenever
// a document changes it.
func (l *Ledger) Pool(ctx context.Context, block uint64) error {
	if err := l.addOwn(ctx, block); err != nil {
		return err
	}
	if due, err := dueRounds(ctx, l.DB(), block); err != nil || len(due) == 0 {
		return err
	}
	var s round.Standing
	var last *hearing
	err := l.DB().Write(ctx, func(tx *sql.Tx) error {
		due, err := dueRounds(ctx, tx, block)
		if err != nil || len(due) == 0 {
			return err
		}
		data, err := bytesOf(ctx, tx, `SELECT standing FROM checkpoints ORDER BY number DESC LIMIT 1`)
		if err := errors.Join(err, json.Unmarshal(data, &s)); err != nil {
			return err
		}
		for i, number := range due {
			if last, err = hear(ctx, tx, number); err != nil {
				return err
			}
			if err := last.apply(&s, l.Challenge); err != nil {
				return err
			}
			if len(due)-i <= keptCheckpoints {
				if _, err := tx.ExecContext(ctx, `INSERT INTO checkpoints VALUES (?, ?)`, number, string(world.JSON(s))); err != nil {
					return err
				}
			}
		}
		if _, err := tx.ExecContext(ctx, `DELETE FROM checkpoints WHERE number > (SELECT min(number) FROM checkpoints)
			AND number NOT IN (SELECT number FROM checkpoints ORDER BY number DESC LIMIT ?)`, keptCheckpoints); err != nil {
			return err
		}
		return s.Store(ctx, tx)
	})
	switch {
	case err != nil || last == nil:
	case s.Number == last.Number:
		l.Machine.Log.Info("round paid", "round", last.Number, "paid_entries", len(s.Weights), "trials", len(s.Trials))
	default:
		l.Machine.Log.Warn("round not paid", "round", last.Number, "why", "the rounds that count have half of the validators' stake, or less",
			"cure", "if a validator has left for good, the subnet's owner names the others under validators in the rules")
	}
	return err
}

func dueRounds(ctx context.Context, q querier, block uint64) ([]uint64, error) {
	return list(ctx, q, column[uint64], `SELECT number FROM closes c WHERE number > (SELECT max(number) FROM checkpoints) AND (
		number < (SELECT max(number) FROM closes) OR close ->> 'deadline' <= ? OR
		json_array_length(close, '$.members') = (SELECT count(DISTINCT signer) FROM documents d WHERE d.number = c.number AND kind = 'round'))
		ORDER BY number`, block)
}

// Attest is the driver's Config.Attest.
func (l *Ledger) Attest(ctx context.Context, r *round.Round) error {
	// Peers may hold a later round of this hotkey than a restored folder does.
	if err := l.addOwn(ctx, r.Close.Number); err != nil {
		return err
	}
	last, err := lastBefore(ctx, l.DB(), r)
	if err != nil {
		return err
	} else if len(last) > 0 {
		r.Previous = last[0]
	}
	h, err := hear(ctx, l.DB(), r.Number-min(lateRounds, r.Number))
	if errors.Is(err, round.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	cutoff, err := l.cutoff(ctx, h.Number)
	if err != nil {
		return err
	}
	for _, p := range h.parts {
		if p.Fate == Skipped || p.arrived > cutoff && p.Validator != r.Validator {
			r.Missed = append(r.Missed, p.Validator)
		} else if p.Validator != r.Validator && slices.ContainsFunc(h.disputes, func(d Filed) bool { return d.Round == p.Digest && d.Verdict == Unanswered }) {
			r.Withheld = append(r.Withheld, p.Validator)
		}
	}
	return nil
}

// cutoff is the next round's deadline: a round that came after it left no time to
// audit it. A validator that did not play that round may have been away, and blames nobody.
func (l *Ledger) cutoff(ctx context.Context, number uint64) (uint64, error) {
	_, err := l.Signed(ctx, number+1)
	var next *round.Close
	if err == nil {
		next, err = l.CloseOf(ctx, number+1)
	}
	if errors.Is(err, round.ErrNotFound) {
		return math.MaxUint64, nil
	} else if err != nil {
		return 0, err
	}
	return next.Deadline, nil
}

package audit

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"slices"

	"skillforest/internal/arena/world"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/store"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/round"
)

// A change to an earlier round than these pools all again from the first.
const keptCheckpoints = 8

// A Fate is what became of a member's round.
type Fate string

const (
	Counted   Fate = "counted"
	Skipped   Fate = "skipped"   // it has not come, or came too late
	Unchained Fate = "unchained" // it does not follow its author's last, as after a restored backup
	Struck    Fate = "struck"    // it is proved false
	Withheld  Fate = "withheld"  // over half of the stake could not get its evidence

	// Pooling gives these to rounds that would else count.

	Idle         Fate = "idle"          // it lacks most of the agreed seats
	OtherRelease Fate = "other_release" // it is scored otherwise than over half of the stake's
)

// A Part is one member's in a round.
type Part struct {
	Validator account.ID `json:"validator"`
	Stake     uint64     `json:"stake_rao"`
	Fate      Fate       `json:"fate"`
	Why       string     `json:"reason,omitempty"`
	Digest    string     `json:"digest,omitempty"`
	// Audit is this validator's own, and so no part of the standing.
	Audit *Outcome `json:"audit,omitempty"`

	round        *round.Round
	arrived      uint64
	falseDispute bool
}

// A hearing is all that the ledger holds on one round.
type hearing struct {
	*round.Close
	parts    []Part
	disputes []Filed
	rulings  rulings
	quorum   uint64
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
	if h.rulings, err = rulingsOf(ctx, q, number); err != nil {
		return nil, err
	}
	if h.quorum, err = quorum(ctx, q, c); err != nil {
		return nil, err
	}
	for _, m := range c.Members {
		p, err := h.part(ctx, q, m, rounds)
		if err != nil {
			return nil, err
		}
		h.parts = append(h.parts, p)
	}
	return h, nil
}

// part gives a member's by its ruling, or by the documents while it has none.
func (h *hearing) part(ctx context.Context, q querier, m round.Member, rounds []held[round.Round]) (Part, error) {
	p := Part{Validator: m.Hotkey, Stake: m.Stake, Fate: Skipped}
	ruling, ruled := h.rulings[m.Hotkey]
	p.falseDispute = ruling.FalseDispute || !ruled && slices.ContainsFunc(h.disputes, func(d Filed) bool { return d.Filer == m.Hotkey && d.Verdict == False })
	if fate := Fate(ruling.Fate); fate == Struck || fate == Withheld {
		p.Fate = fate
	}
	i := slices.IndexFunc(rounds, func(r held[round.Round]) bool {
		return r.Signer == m.Hotkey && (ruling.Digest == "" || r.Digest == ruling.Digest)
	})
	if i < 0 || Fate(ruling.Fate) == Skipped {
		return p, nil
	}
	r := rounds[i]
	p.Digest, p.Audit, p.Why, p.round, p.arrived = r.Digest, r.Outcome, selfEvident(rounds, r), &r.Body, r.Arrived
	for _, d := range h.disputes {
		if p.Why == "" && d.Round == r.Digest && d.Verdict == Upheld {
			p.Why = d.Why
		}
	}
	switch {
	case ruled && ruling.Digest == "":
	case ruled && r.Fault == "": // no stake makes a round fit to pool that contradicts its close
		p.Fate, p.Why = Fate(ruling.Fate), ""
	case p.Why != "":
		p.Fate = Struck
	default:
		chained, err := follows(ctx, q, &r.Body)
		if p.Fate = Counted; !chained {
			p.Fate = Unchained
		}
		return p, err
	}
	return p, nil
}

// selfEvident is what the signed rounds of one number prove against one of them.
func selfEvident(rounds []held[round.Round], r held[round.Round]) string {
	if signedTwice(rounds, r) {
		return "its author signed two rounds with this number"
	}
	return r.Fault
}

func signedTwice[Body any](rounds []held[Body], r held[Body]) bool {
	return slices.ContainsFunc(rounds, func(other held[Body]) bool { return other.Signer == r.Signer && other.Digest != r.Digest })
}

// follows reports whether a round names the last that its author is known to have signed.
// After two versions any will do, since validators may have kept different pairs.
func follows(ctx context.Context, q querier, r *round.Round) (bool, error) {
	last, err := lastBefore(ctx, q, r)
	return len(last) != 1 || last[0] == r.Previous, err
}

func lastBefore(ctx context.Context, q querier, r *round.Round) ([]string, error) {
	return store.Column[string](ctx, q, `SELECT digest FROM documents WHERE kind = 'round' AND signer = ?1 AND number =
		(SELECT number FROM documents WHERE kind = 'round' AND signer = ?1 AND number < ?2 ORDER BY number DESC LIMIT 1) ORDER BY digest`, r.Validator.String(), r.Number)
}

// release gives what over half of the quorum's stake scored with, if anything. Only those rounds
// are pooled, so one that names another release to escape its audit moves nothing.
func (h *hearing) release() (scoring string, agreed bool) {
	stakes := map[string]uint64{}
	for _, p := range h.parts {
		if p.Fate == Counted {
			if stakes[p.round.Scoring] += p.Stake; stakes[p.round.Scoring] > h.quorum/2 {
				return p.round.Scoring, true
			}
		}
	}
	return "", false
}

// apply moves a standing by the round, and gives the fates of the counted rounds that it left out.
func (h *hearing) apply(s *round.Standing, c challenge.Challenge) (map[account.ID]Fate, error) {
	var witnesses []round.Witness
	leftOut := map[account.ID]Fate{}
	scoring, agreed := h.release()
	for _, p := range h.parts {
		if p.Fate == Counted && agreed && p.round.Scoring != scoring {
			leftOut[p.Validator] = OtherRelease
		} else if p.Fate == Counted && agreed {
			witnesses, leftOut[p.Validator] = append(witnesses, round.Witness{Round: p.round, Stake: p.Stake}), Idle
		}
	}
	witnesses, err := round.Diligent(&s.State, h.Terms, witnesses)
	if err != nil {
		return nil, err
	}
	for _, w := range witnesses {
		delete(leftOut, w.Validator)
	}
	settled := round.Settle(&s.State, c, h.Terms, witnesses, h.quorum)
	if settled {
		s.Number, s.Constants = h.Number, h.Terms.Pay
	}
	for _, p := range h.parts {
		if p.Fate == Struck || p.Fate == Withheld {
			s.Charge(p.Validator.String(), reward.Forged)
		} else if settled && (p.Fate != Counted || leftOut[p.Validator] != "") {
			s.Charge(p.Validator.String(), reward.Skipped)
		}
		if p.falseDispute {
			s.Charge(p.Validator.String(), reward.FalseDispute)
		}
	}
	return leftOut, nil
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
	var leftOut map[account.ID]Fate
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
			if leftOut, err = last.apply(&s, l.Challenge); err != nil {
				return err
			}
			if _, err := tx.ExecContext(ctx, `UPDATE closes SET left_out = ?1 WHERE number = ?2 AND left_out != ?1`, string(world.JSON(leftOut)), number); err != nil {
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
		l.Machine.Log.Warn("round not paid", "round", last.Number, "why", "the rounds that count, of one release, have half of the validators' stake or less",
			"cure", "see "+Path+"; a silent validator leaves the quorum after 3 rounds, and the owner can name the others under validators in the rules")
	}
	if err == nil && leftOut[l.Signer.ID()] == OtherRelease {
		l.Machine.Log.Warn("this validator's round is left out", "round", last.Number, "why", "over half of the stake scores with another release", "cure", "upgrade to the release that they run")
	}
	return err
}

func dueRounds(ctx context.Context, q querier, block uint64) ([]uint64, error) {
	return store.Column[uint64](ctx, q, `SELECT number FROM closes c WHERE number > (SELECT max(number) FROM checkpoints) AND (
		number < (SELECT max(number) FROM closes) OR close ->> 'deadline' <= ? OR
		json_array_length(close, '$.members') = (SELECT count(DISTINCT signer) FROM documents d WHERE d.number = c.number AND kind = 'round'))
		ORDER BY number`, block)
}

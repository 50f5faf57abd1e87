package audit

import (
	"context"
	"database/sql"
	"errors"
	"maps"
	"math"
	"slices"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/store"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/round"
)

const (
	// lateRounds after a round, validators sign what became of it. A clock would
	// split them; over half of the stake's signatures cannot.
	lateRounds = 2
	// A member that has owed and not signed so many rounds leaves the quorum until it signs.
	silentRounds = 3
)

// rulings are by member: what over half of the stake has signed of one round. A ruling
// stands whatever comes later, which makes history final.
type rulings map[account.ID]round.Statement

func rulingsOf(ctx context.Context, q querier, number uint64) (rulings, error) {
	found, err := store.Rows(ctx, q, func(rows *sql.Rows, s *round.Statement) error {
		var hotkey string
		return errors.Join(rows.Scan(&hotkey, &s.Fate, &s.Digest, &s.FalseDispute), s.Validator.UnmarshalText([]byte(hotkey)))
	}, `SELECT validator, fate, digest, false_dispute FROM rulings WHERE number = ?`, number)
	all := rulings{}
	for _, s := range found {
		all[s.Validator] = s
	}
	return all, err
}

// quorum is the stake of a close's members, less that of the silent ones.
func quorum(ctx context.Context, q querier, c *round.Close) (uint64, error) {
	silent, err := store.Column[string](ctx, q, `SELECT m.value ->> 'hotkey' FROM closes, json_each(close, '$.members') m WHERE number = ?1 - ?2
		EXCEPT SELECT signer FROM documents WHERE number BETWEEN ?1 - ?2 AND ?1 AND kind = 'round' AND fault = ''`, c.Number, silentRounds)
	var stake uint64
	for _, m := range c.Members {
		if !slices.Contains(silent, m.Hotkey.String()) {
			stake += m.Stake
		}
	}
	return stake, err
}

// rule brings the rulings up to date after a close or a round of some number has come.
// Each depends only on later rounds, so the order of their coming leaves no trace.
func rule(ctx context.Context, tx *sql.Tx, number uint64) error {
	// It may have moved the quorum of the rounds just after it.
	for n, lowest := number+silentRounds, number; n >= lowest && n > lateRounds; n-- {
		ruled := n - lateRounds
		now, err := tally(ctx, tx, n)
		if err != nil {
			return err
		}
		before, err := rulingsOf(ctx, tx, ruled)
		if err != nil {
			return err
		} else if maps.Equal(now, before) {
			continue
		}
		lowest = min(lowest, ruled) // they say whose statements count there
		if _, err := tx.ExecContext(ctx, `DELETE FROM rulings WHERE number = ?`, ruled); err != nil {
			return err
		}
		for _, s := range now {
			if _, err := tx.ExecContext(ctx, `INSERT INTO rulings VALUES (?, ?, ?, ?, ?)`, ruled, s.Validator.String(), s.Fate, s.Digest, s.FalseDispute); err != nil {
				return err
			}
		}
		if err := reopen(ctx, tx, ruled); err != nil {
			return err
		}
	}
	return nil
}

// tally gives the rulings that the rounds of a number make on those before.
func tally(ctx context.Context, q querier, number uint64) (rulings, error) {
	type stating struct{ Heard []round.Statement }
	rounds, err := documents[stating](ctx, q, roundKind, `number = ?`, number)
	if err != nil || len(rounds) == 0 {
		return nil, err
	}
	c, err := closeOf(ctx, q, number)
	if err != nil {
		return nil, err
	}
	stake, err := quorum(ctx, q, c)
	if err != nil {
		return nil, err
	}
	own, err := rulingsOf(ctx, q, number)
	if err != nil {
		return nil, err
	}
	ballots := map[account.ID]*ballot{}
	for _, r := range rounds {
		// Of two versions with no ruling, validators may have kept different pairs.
		if s, ruled := own[r.Signer]; r.Fault != "" || ruled && s.Digest != r.Digest || !ruled && signedTwice(rounds, r) {
			continue
		}
		author, _ := c.Member(r.Signer)
		said := map[account.ID]bool{}
		for _, s := range r.Body.Heard {
			if ballots[s.Validator] == nil {
				ballots[s.Validator] = &ballot{stakes: map[choice]uint64{}}
			}
			if !said[s.Validator] {
				said[s.Validator] = true
				ballots[s.Validator].add(s, author.Stake)
			}
		}
	}
	all := rulings{}
	for hotkey, b := range ballots {
		if s, ok := b.result(stake/2, len(own) > 0); ok {
			s.Validator = hotkey
			all[hotkey] = s
		}
	}
	return all, nil
}

// A ballot adds up what is stated of one member.
type ballot struct {
	stakes              map[choice]uint64
	total, falseDispute uint64
}

type choice struct {
	fate   Fate
	digest string
}

func (b *ballot) add(s round.Statement, stake uint64) {
	b.total += stake
	b.stakes[choice{Fate(s.Fate), s.Digest}] += stake
	if s.FalseDispute {
		b.falseDispute += stake
	}
}

// result gives what over half states. Once the stating rounds are themselves ruled on, a
// split is settled too, or else an author could keep its round open by coming just too late for some.
func (b *ballot) result(half uint64, closed bool) (round.Statement, bool) {
	s := round.Statement{Fate: string(Skipped), FalseDispute: b.falseDispute > half}
	// A forger must not go free by giving its evidence to some.
	if struck, withheld := b.stakes[choice{fate: Struck}], b.stakes[choice{fate: Withheld}]; struck+withheld > half {
		if s.Fate = string(Struck); withheld > struck {
			s.Fate = string(Withheld)
		}
		return s, true
	}
	for c, stake := range b.stakes {
		if stake > half {
			if c.fate == Counted || c.fate == Unchained {
				s.Fate, s.Digest = string(c.fate), c.digest
			}
			return s, true
		}
	}
	return s, closed && b.total > half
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
	r.Scoring = challenge.Scoring()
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
		disputed := func(v Verdict) bool {
			return slices.ContainsFunc(h.disputes, func(d Filed) bool { return d.Round == p.Digest && d.Verdict == v })
		}
		s := round.Statement{Validator: p.Validator, Fate: string(p.Fate), FalseDispute: p.falseDispute}
		switch ruling, ruled := h.rulings[p.Validator]; {
		case ruled:
			s.Fate, s.Digest = ruling.Fate, ruling.Digest
		case p.Fate != Counted && p.Fate != Unchained:
		case p.Audit != nil && p.Audit.Fault != "": // its dispute may be waiting behind others
			s.Fate = string(Struck)
		case p.Validator != r.Validator && p.arrived > cutoff:
			s.Fate = string(Skipped)
		case p.Validator != r.Validator && disputed(Unanswered):
			s.Fate = string(Withheld)
		case disputed(Unexamined):
			continue // that is for those who can tell
		default:
			s.Digest = p.Digest
		}
		r.Heard = append(r.Heard, s)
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

package round

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"slices"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/reward"
	"skillforest/internal/subnet/signed"
)

// graceRounds is how many rounds an entry keeps its seniority without its
// package. With more, a miner could reserve a place and show its hand much later.
const graceRounds = 2

// A Close is all that a round takes from the chain and the rules.
type Close struct {
	Number uint64      `json:"number"`
	Block  chain.Block `json:"block"`
	// Rules is the digest of those that Terms come from.
	Rules      string          `json:"rules"`
	Terms      challenge.Terms `json:"terms"`
	Secret     commitment.Hash `json:"secret"`
	Entries    []Committed     `json:"entries"`
	Registered []account.ID    `json:"registered"`
	// Tokens are the hotkeys' stakes, where they have any.
	Tokens map[account.ID]uint64 `json:"tokens,omitempty"`
	// Coldkeys are by hotkey.
	Coldkeys map[string]string `json:"coldkeys,omitempty"`
	// Notice is the digest of the owner's, where the challenge reads one.
	Notice string `json:"notice,omitempty"`
	// Members owe the round. It is pooled once all are heard, or at block Deadline.
	Members  []Member `json:"members,omitempty"`
	Deadline uint64   `json:"deadline,omitempty"`
	// Unaudited means that nobody may see its evidence: a suite is private, and the rules name no validator.
	Unaudited bool `json:"unaudited,omitempty"`
}

// Close records a close to be played, unless that one or a later is recorded. An
// earlier one that was not begun never will be.
func (d *Driver) Close(ctx context.Context, c Close) error {
	return d.record(ctx, c, "closed", new(toJSON(c)))
}

// Pass is Close for one that is not to be played, but fixes seniority. Give it
// the closes that were missed, in order.
func (d *Driver) Pass(ctx context.Context, c Close) error { return d.record(ctx, c, "skipped", nil) }

// GiveUp drops the rounds that are not signed yet. A copy of the
// database must do so, since its original may go on to sign them.
func (d *Driver) GiveUp(ctx context.Context) error {
	_, err := d.db.ExecContext(ctx, `UPDATE rounds SET step = 'skipped', close = NULL, draft = NULL WHERE step IN ('closed', 'fetched')`)
	return err
}

func (d *Driver) record(ctx context.Context, c Close, step string, kept *string) error {
	return d.db.Write(ctx, func(tx *sql.Tx) error {
		var last uint64
		if err := tx.QueryRowContext(ctx, lastClosed).Scan(&last); err != nil || c.Number <= last {
			return err
		}
		if _, err := tx.ExecContext(ctx, `UPDATE rounds SET step = 'skipped', close = NULL WHERE step = 'closed'`); err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, `INSERT INTO rounds (number, step, close) VALUES (?, ?, ?)`, c.Number, step, kept); err != nil {
			return err
		}
		for _, e := range c.Entries {
			if err := note(ctx, tx, e); err != nil {
				return err
			}
			// Seniority outlasts a new commitment that still lists the entry, but not a gap.
			if _, err := tx.ExecContext(ctx, `UPDATE entries SET seniority = iif(last_close = ?1 AND ?1 > 0, seniority, ?2), last_close = ?3
				WHERE hotkey = ?4 AND id = ?5`, last, e.Block, c.Number, e.Hotkey.String(), e.ID.String()); err != nil {
				return err
			}
		}
		return nil
	})
}

// Play finishes a round that was begun, and then the last one closed. After an
// error the standing is as it was, and Play resumes. A begun round that fails is
// given up once a later has closed, so that no fault outlives its cause.
func (d *Driver) Play(ctx context.Context) error {
	for {
		var step, closed string
		var draft sql.NullString
		var newest bool
		err := d.db.QueryRowContext(ctx, `SELECT step, close, draft, number = (`+lastClosed+`) FROM rounds WHERE `+unfinished+` ORDER BY number LIMIT 1`).
			Scan(&step, &closed, &draft, &newest)
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		}
		var c Close
		if err == nil {
			err = fromJSON(closed, &c)
		}
		if err != nil {
			return err
		}
		switch step {
		case "closed":
			d.log.Info("round closed", "round", c.Number, "block", c.Block.Number, "entries", len(c.Entries))
			err = d.fetch(ctx, c)
		case "fetched":
			if err = d.run(ctx, c, draft.String); err != nil && !newest && ctx.Err() == nil {
				d.log.Warn("round given up", "round", c.Number, "error", err)
				_, err = d.db.ExecContext(ctx, `UPDATE rounds SET step = 'skipped', close = NULL, draft = NULL WHERE number = ?`, c.Number)
				if err == nil { // Prune counts from the last round paid, so a long outage would fill the disk
					err = os.RemoveAll(d.Evidence(c.Number))
				}
			}
		case "sealed":
			err = d.pay(ctx, c)
		}
		if err != nil {
			return fmt.Errorf("%s: round %d: %w", d.Slug, c.Number, err)
		}
	}
}

// fetch fixes who plays. A package that comes after it waits for the next round.
func (d *Driver) fetch(ctx context.Context, c Close) error {
	if _, err := d.GatherNotice(ctx, c.Notice); err != nil {
		return err
	}
	if err := d.Gather(ctx, c.Entries); err != nil {
		return err
	}
	if err := d.gatherStanding(ctx, c); err != nil {
		return err
	}
	r := Round{
		Netuid: d.Netuid, Challenge: d.Slug, Number: c.Number, Validator: d.Signer.ID(), Close: c.Block, Rules: c.Rules, Secret: c.Secret,
		Entries: []reward.Entry{}, Departed: []string{}, AttackPool: AttackPool{Finder: d.Finder},
	}
	err := d.db.Write(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, `UPDATE entries SET misses = misses + 1, seniority = iif(misses + 1 >= ?, ?, seniority)
			WHERE last_close = ? AND digest IS NULL`, graceRounds, c.Block.Number, c.Number); err != nil {
			return err
		}
		for _, committed := range c.Entries {
			e := reward.Entry{ID: committed.ID.String(), Hotkey: committed.Hotkey.String()}
			if err := tx.QueryRowContext(ctx, `SELECT coalesce(digest, ''), seniority FROM entries WHERE hotkey = ? AND id = ?`, e.Hotkey, e.ID).Scan(&e.Digest, &e.Block); err != nil {
				return err
			} else if e.Digest != "" && committed.Attack {
				r.AttackPool.Entries = append(r.AttackPool.Entries, e)
			} else if e.Digest != "" {
				r.Entries = append(r.Entries, e)
			}
		}
		s, err := readStanding(ctx, tx)
		if err != nil {
			return err
		}
		registered := map[string]bool{}
		for _, hotkey := range c.Registered {
			registered[hotkey.String()] = true
		}
		for _, e := range s.Entries() {
			if !registered[e.Hotkey] && !slices.Contains(r.Departed, e.Hotkey) {
				r.Departed = append(r.Departed, e.Hotkey)
			}
		}
		s.Admit(c.Terms.Pay, r.Entries, r.Departed)
		r.seatAttacks(&s.State, c)
		if r.Seats, err = playable(ctx, tx, allocate(&s.State, d.Challenge, c.Terms)); err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, `UPDATE rounds SET step = 'fetched', draft = ? WHERE number = ?`, toJSON(r), c.Number)
		return err
	})
	if err == nil {
		d.log.Info("round fetched", "round", c.Number, "packages", len(r.Entries), "seats", len(r.Seats))
	}
	return err
}

// run measures and seals. Nothing is served before it is stored, so a round is
// never signed two ways.
func (d *Driver) run(ctx context.Context, c Close, draft string) (err error) {
	var r Round
	if err := fromJSON(draft, &r); err != nil {
		return err
	}
	if err := challenge.Refusal(d.Challenge, d.Machine, c.Terms); err != nil {
		return err
	}
	if len(r.Seats) > 1 || c.Terms.Pay.Rule == reward.Booked { // the baseline alone is not worth a token
		job, err := d.job(ctx, &r, &c)
		if err != nil {
			return err
		}
		if r.Measured, err = d.Challenge.Measure(ctx, d.Machine, job); err != nil {
			return err
		}
		if d.OnMeasured != nil {
			d.OnMeasured(r.Measured)
		}
	}
	d.log.Info("round run", "round", c.Number, "episodes", r.Episodes, "tokens", r.Tokens)
	if last, err := d.Signed(ctx, 0); err == nil {
		_, previous, err := Open(last)
		if err != nil {
			return err
		}
		r.Previous = previous.Digest()
	} else if !errors.Is(err, ErrNotFound) {
		return err
	}
	if d.Attest != nil {
		if err := d.Attest(ctx, &r); err != nil {
			return err
		}
	}
	document, err := signed.Sign(d.Signer, Domain, r)
	if err != nil {
		return err
	}
	if _, err := d.db.ExecContext(ctx, `UPDATE rounds SET step = 'sealed', draft = NULL, signed = ? WHERE number = ?`, document.JSON(), c.Number); err != nil {
		return err
	}
	d.log.Info("round sealed", "round", c.Number, "digest", document.Digest())
	return nil
}

// pay moves the standing and marks the round in one transaction, so that it
// counts exactly once.
func (d *Driver) pay(ctx context.Context, c Close) error {
	data, err := d.Signed(ctx, c.Number)
	if err != nil {
		return err
	}
	r, _, err := Open(data)
	if err != nil {
		return err
	}
	var s *Standing
	if err := d.db.Write(ctx, func(tx *sql.Tx) error {
		if d.Attest == nil {
			if s, err = readStanding(ctx, tx); err != nil {
				return err
			}
			Settle(&s.State, d.Challenge, c.Terms, []Witness{{r, 1}}, 1)
			s.Number, s.Constants = c.Number, c.Terms.Pay
			if err := s.Store(ctx, tx); err != nil {
				return err
			}
		}
		for id, result := range r.Results {
			result.Tasks = nil
			if _, err := tx.ExecContext(ctx, `UPDATE entries SET last_run = ?, result = ? WHERE id = ? AND digest IS NOT NULL`, c.Number, toJSON(result), id); err != nil {
				return err
			}
		}
		_, err := tx.ExecContext(ctx, `UPDATE rounds SET step = 'paid', close = NULL WHERE number = ?`, c.Number)
		return err
	}); err != nil {
		return err
	}
	if d.Attest == nil {
		d.log.Info("round paid", "round", c.Number, "paid_entries", len(s.Weights), "trials", len(s.Trials))
	}
	return nil
}
